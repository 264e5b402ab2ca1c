"""Which venues a user owns, and so whose customers, plans and campaigns they may see."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from apps.accounts.models import User
from apps.datasets.models import KEY_SPAN, Venue
from apps.venues.models import Claim


def owned_by(user: User) -> QuerySet[Venue]:
    """Select the venues for which the user has an approved claim, in order of name."""
    keys = Claim.objects.approved().filter(owner=user).values("venue")
    return Venue.objects.filter(pk__in=keys).select_related("dataset").order_by("name", "id")


def venue_for(user: User, key: int) -> Venue:
    """Get a venue by its key, or raise Http404 if the user may not see it. An analyst may see any.

    The data set's id is part of the key, and spares a look into every other partition.
    """
    venues = Venue.objects.select_related("dataset") if user.is_analyst else owned_by(user)
    return get_object_or_404(venues, dataset=key // KEY_SPAN, pk=key)
