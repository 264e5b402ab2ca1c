"""The plan that a user last saw at each venue, kept in their session so that it is there when they come back.

People are kept by key, since a session must not hold the id of someone who is later erased.
"""

from dataclasses import asdict
from typing import Any

from apps.datasets.models import Person, Venue
from apps.planning import naming
from apps.planning.options import PlanOptions
from locpromo.web.pages import SignedInRequest

PEOPLE_FIELDS = ("pin", "exclude")
PRICE_FIELDS = ("cost", "worth")


def save(request: SignedInRequest, venue: Venue, options: PlanOptions) -> None:
    """Remember the options that differ from the defaults."""
    defaults = asdict(PlanOptions())
    draft = {name: value for name, value in asdict(options).items() if value != defaults[name]}
    for name in draft.keys() & PEOPLE_FIELDS:
        draft[name] = naming.keys_of(venue, draft[name], for_owner=not request.user.is_analyst)
    if draft != _stored(request, venue):
        request.session[_key(venue)] = draft


def load(request: SignedInRequest, venue: Venue) -> dict[str, Any]:
    """Return the draft as the planner's query, less anyone who has been erased since."""
    draft = dict(_stored(request, venue))
    for name in draft.keys() & PEOPLE_FIELDS:
        unerased = set(Person.objects.filter(dataset=venue.dataset, pk__in=draft[name]).values_list("pk", flat=True))
        keys = [key for key in draft[name] if key in unerased]
        draft[name] = naming.names_of(venue, keys, for_owner=not request.user.is_analyst)
    return {name: value for name, value in draft.items() if value != []}


def keep_only_prices(request: SignedInRequest, venue: Venue) -> None:
    """Forget all of a draft but its prices, after a launch. Its pins would otherwise invite the same people again."""
    request.session[_key(venue)] = {name: v for name, v in _stored(request, venue).items() if name in PRICE_FIELDS}


def _stored(request: SignedInRequest, venue: Venue) -> dict[str, Any]:
    return request.session.get(_key(venue), {})


def _key(venue: Venue) -> str:
    return f"plan at {venue.pk}"
