from django import template

from apps.datasets import tombstones
from apps.datasets.models import Person

register = template.Library()


@register.filter
def opt_out_key(person: Person) -> int:
    """Tell which opt-out a page is showing, so that its form cannot undo a later one."""
    return tombstones.opt_out_key(person.dataset.name, person.external_id)
