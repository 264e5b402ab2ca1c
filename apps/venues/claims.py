"""How an owner comes to have a venue.

`shown` is the status that a request had when the user last saw it. An action that was meant for that status is refused
once the request has another.
"""

from collections.abc import Iterable

import polars as pl
from django.contrib.gis.geos import Point
from django.contrib.gis.measure import Distance
from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.access import with_id
from apps.datasets.locking import lock_dataset
from apps.datasets.models import Dataset, Venue
from apps.datasets.storing import store
from apps.venues.directory import Directory
from apps.venues.models import Claim, ClaimStatus
from locpromo.errors import Refusal
from locpromo.intake.tables import VENUES, Tables

MAX_PENDING = 20
PIN_PREFIX = "pin-"  # of the ids of venues that were made from pins
SAME_PLACE = Distance(m=50)  # two taps on one building
REQUEST_GONE = "This request was withdrawn meanwhile, so nothing was changed."


@transaction.atomic
def ask_for(*, owner: User, venue: Venue, note: str = "") -> Claim:
    """Ask for a venue. Asking again changes nothing, unless the answer was no."""
    _lock_owner(owner)
    claim = Claim.objects.select_for_update().filter(owner=owner, venue=venue).first()
    if claim and claim.status != ClaimStatus.DECLINED:
        return claim
    claim = claim or Claim(owner=owner, dataset=venue.dataset, venue=venue)
    claim.name, claim.categories, claim.note = str(venue), venue.categories, note
    claim.location = Directory(venue.dataset, for_owner=not owner.is_analyst).as_shown(venue).location
    return _submit(claim)


@transaction.atomic
def drop_pin(
    *, owner: User, dataset: Dataset, name: str, lat: float, lon: float, categories: Iterable[str], note: str = ""
) -> Claim:
    """Ask for a venue that the data set lacks. It replaces the owner's waiting pin of the same name, if that differs.

    It needs approval like any claim: plans for pins dropped at will would show where someone spends their time.
    """
    _lock_owner(owner)
    location, categories = Point(lon, lat, srid=4326), list(dict.fromkeys(categories))
    alike = owner.claims.filter(dataset=dataset, name__iexact=name, location__distance_lte=(location, SAME_PLACE))
    earlier = alike.select_for_update().first()
    if earlier and earlier.status != ClaimStatus.DECLINED:
        if (earlier.location, earlier.categories, earlier.note) == (location, categories, note):
            return earlier
        if earlier.venue_id:
            raise _asked_already(earlier)
    if earlier and earlier.venue:
        earlier.note = note
        return _submit(earlier)
    # A new row, so that an admin whose page still shows the old pin cannot approve this one unseen.
    (alike.filter(venue=None) | waiting_pins(owner, dataset, name)).delete()
    return _submit(Claim(owner=owner, dataset=dataset, name=name, categories=categories, location=location, note=note))


def waiting_pins(owner: User, dataset: Dataset, name: str) -> QuerySet[Claim]:
    """Select the owner's pins of this name that await an admin's answer."""
    return owner.claims.filter(dataset=dataset, name__iexact=name, status=ClaimStatus.PENDING, venue=None)


@transaction.atomic
def decide(
    *,
    claim: Claim,
    approve: bool,
    user: User | None = None,
    shown: str | None = None,
    owners_shown: list[str] | None = None,
) -> bool:
    """Approve or decline a request, and say whether that changed it. Declining an approved one takes the venue away.

    `owners_shown` names the venue's other owners as of when the user last saw it.
    """
    _reload_locked(claim)
    before, wanted = claim.status, ClaimStatus.APPROVED if approve else ClaimStatus.DECLINED
    if before == wanted:
        return False
    if shown and shown != before:
        raise _changed_meanwhile(claim)
    if approve:
        others = Claim.objects.approved().filter(venue=claim.venue_id)
        owners = list(others.values_list("owner__username", flat=True))
        if owners_shown is not None and set(owners) - set(owners_shown):
            raise Refusal(f"{claim.name} was given to {', '.join(owners)} meanwhile, so nothing was changed.")
        claim.venue = claim.venue or _venue_for_pin(claim)
    claim.status = wanted
    claim.save(update_fields=["venue", "status"])
    if before == ClaimStatus.APPROVED:
        _record(claim, user, f"{claim.name} was taken away from {claim.owner}.")
    else:
        _record(claim, user, f"The request of {claim} was {claim.status}.")
    return True


@transaction.atomic
def withdraw(*, claim: Claim, user: User, shown: str | None = None) -> None:
    """Delete a request. Withdrawing an approved one gives the venue up."""
    _reload_locked(claim)
    if shown and shown != claim.status:
        raise _changed_meanwhile(claim)
    if claim.status == ClaimStatus.APPROVED:
        _record(claim, user, f"The approved request of {claim} was withdrawn, so the venue is no longer theirs.")
    elif claim.status == ClaimStatus.PENDING:
        _record(claim, user, f"The request of {claim} was withdrawn.")
    claim.delete()


def _lock_owner(owner: User) -> None:
    """Wait for the owner's other requests, so that the second click of a double one finds what the first made."""
    User.objects.select_for_update(no_key=True).get(pk=owner.pk)


def _reload_locked(claim: Claim) -> None:
    try:
        claim.refresh_from_db(from_queryset=Claim.objects.select_for_update())
    except Claim.DoesNotExist:
        raise Refusal(REQUEST_GONE) from None


def _submit(claim: Claim) -> Claim:
    if claim.owner.claims.filter(status=ClaimStatus.PENDING).count() >= MAX_PENDING:
        raise Refusal(f"You have {MAX_PENDING} requests waiting already. Wait for an answer, or withdraw one.")
    claim.status = ClaimStatus.PENDING
    claim.save()
    _record(claim, claim.owner, f"{claim.owner} asked for {claim.name}.")
    return claim


def _venue_for_pin(claim: Claim) -> Venue:
    """Add the pin's venue to its data set, unless an earlier pin has."""
    dataset = claim.dataset
    lock_dataset(dataset.name, wait=False)
    pins = Venue.objects.filter(dataset=dataset, external_id__startswith=PIN_PREFIX, name__iexact=claim.name)
    if venue := pins.filter(location__distance_lte=(claim.location, SAME_PLACE)).first():
        if claim.owner.claims.filter(venue=venue).exists():
            raise Refusal(f"{claim.owner} has another request for {venue} at this place. Decline this one.")
        return venue
    venue_id = f"{PIN_PREFIX}{claim.pk}-{claim.created_at:%Y%m%d%H%M%S}"
    row = (venue_id, claim.location.y, claim.location.x, claim.name, claim.categories)
    store(dataset, Tables(venues=pl.DataFrame([row], VENUES, orient="row")))
    return with_id(Venue, dataset, venue_id)


def _asked_already(claim: Claim) -> Refusal:
    if claim.status == ClaimStatus.APPROVED:
        return Refusal(f"{claim.name} at this place is yours already.")
    return Refusal(f"You have already asked for {claim.name} at this place. To change that request, withdraw it first.")


def _changed_meanwhile(claim: Claim) -> Refusal:
    what = "Asked for again" if claim.status == ClaimStatus.PENDING else claim.get_status_display()
    return Refusal(f"{what} meanwhile: {claim.name}. Nothing was changed.")


def _record(claim: Claim, user: User | None, detail: str) -> None:
    record(Action.OWNERSHIP, by=user, subject=claim.dataset, detail=detail)
