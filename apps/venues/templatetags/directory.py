from django import template

from apps.accounts.models import User
from apps.datasets.models import Dataset
from apps.venues.directory import Directory

register = template.Library()


@register.simple_tag
def category_names(user: User, dataset: Dataset) -> list[str]:
    """List the categories that a user may choose from."""
    return Directory(dataset, for_owner=not user.is_analyst).category_names()
