"""Pseudonyms. They are random, so nothing links one to an id, or to the same person at another venue."""

import secrets
from collections.abc import Iterable

from apps.datasets.models import Venue
from apps.venues.models import Pseudonym

COLOURS = """Amber Apricot Aqua Azure Bronze Cedar Cherry Cobalt Copper Coral Crimson Denim Emerald Fern Ginger Golden
Hazel Indigo Ivory Jade Lemon Lilac Maple Mint Mocha Navy Ochre Olive Pearl Plum Ruby Russet Saffron Sage Scarlet Silver
Slate Teal Topaz Violet""".split()  # noqa: SIM905
ANIMALS = """Alpaca Badger Beaver Bison Crane Dolphin Dove Eagle Egret Falcon Finch Fox Gazelle Gecko Hare Heron Ibex
Kestrel Koala Lark Lemur Lynx Marten Moose Orca Oriole Otter Owl Panda Pelican Puffin Puma Raven Robin Seal Sparrow
Swan Swift Tiger Wren""".split()  # noqa: SIM905


def pseudonyms_of(venue: Venue, person_keys: Iterable[int]) -> dict[int, str]:
    """Map each person's key to their pseudonym at this venue, which is made on first use."""
    wanted = set(person_keys)
    while True:
        names = dict(Pseudonym.objects.filter(venue=venue, person__in=wanted).values_list("person", "name"))
        if not (missing := sorted(wanted - names.keys())):
            return names
        new = [Pseudonym(dataset_id=venue.dataset_id, venue=venue, person_id=key, name=_draw()) for key in missing]
        Pseudonym.objects.bulk_create(new, ignore_conflicts=True)  # a name that is taken is drawn again


def _draw() -> str:
    return f"{secrets.choice(COLOURS)} {secrets.choice(ANIMALS)} {10 + secrets.randbelow(90)}"
