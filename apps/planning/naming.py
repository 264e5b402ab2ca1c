"""What a plan's reader calls its people: pseudonyms for owners, and the data's own ids for the operator."""

import numpy as np

from apps.datasets import rows
from apps.datasets.models import KEY_SPAN, Person, Venue
from apps.venues.models import Pseudonym
from apps.venues.pseudonyms import pseudonyms_of
from locpromo.errors import Refusal


def keys_of(venue: Venue, names: list[str], for_owner: bool) -> list[int]:
    """Find the key of each named person, and refuse a name that nobody has."""
    if not names:
        return []
    if for_owner:
        keys = dict(Pseudonym.objects.filter(venue=venue, name__in=names).values_list("name", "person"))
    else:
        people = Person.objects.filter(dataset=venue.dataset, external_id__in=names)
        keys = dict(people.values_list("external_id", "pk"))
    if unknown := [name for name in names if name not in keys]:
        if for_owner:
            raise Refusal(f"{unknown[0]} is not someone who has been suggested for this venue.")
        raise Refusal(f"{venue.dataset} has no person with the id {unknown[0]}.")
    return [keys[name] for name in names]


def names_of(venue: Venue, keys: list[int], for_owner: bool) -> list[str]:
    """Name the people with these keys, in order."""
    if for_owner:
        pseudonyms = pseudonyms_of(venue, keys)
        return [pseudonyms[key] for key in keys]
    return rows.ids_of(Person, venue.dataset, np.array(keys, np.int64) % KEY_SPAN).to_list()
