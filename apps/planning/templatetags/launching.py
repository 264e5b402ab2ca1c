from django import template

from apps.planning.launch import fingerprint

register = template.Library()
register.filter(fingerprint)
