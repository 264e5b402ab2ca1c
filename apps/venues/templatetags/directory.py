from django import template

from apps.venues.directory import category_names

register = template.Library()
register.simple_tag(category_names)
