"""What a venue's earlier campaigns mean for its next plan."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F, Q, Sum
from django.utils import timezone

from apps.campaigns.models import SHORTEST_WATCH, Campaign, Circle, Invitation
from apps.datasets.models import Venue

USUAL_TAKE_UP = 0.5
USUAL_WEIGHT = 10  # the first guess counts for this many offers


@dataclass(frozen=True)
class TakeUp:
    share: float
    offers: int  # how many offers of finished campaigns it was learned from


def learned_take_up(venue: Venue) -> TakeUp:
    """Only from campaigns that let everyone come: not ended in their first week, not sold out, and really sent out."""
    had_time = Q(ended_early=False) | Q(closes_at__gte=F("opens_at") + SHORTEST_WATCH)
    finished = Campaign.objects.filter(had_time, venue=venue, closes_at__lte=timezone.now())
    counts = (
        finished.with_counts()
        .filter(Q(used__gt=0, left__gt=0))
        .aggregate(came=Sum("redeemed", default=0), offers=Sum("invited", default=0))
    )
    share = (counts["came"] + USUAL_TAKE_UP * USUAL_WEIGHT) / (counts["offers"] + USUAL_WEIGHT)
    return TakeUp(max(round(share, 2), 0.01), counts["offers"])


def offered_lately(venue: Venue, days: int) -> list[int]:
    """The keys of the people whose offer was still good so lately."""
    lately = Campaign.objects.begun().filter(venue=venue, closes_at__gt=timezone.now() - timedelta(days=days))
    invited = Invitation.objects.filter(campaign__in=lately).exclude(person=None)
    return list(invited.values_list("person", flat=True)) if days else []


def held_back(venue: Venue) -> set[int]:
    """The keys of the people in a control group. Inviting them, even by a pin, would spoil the comparison."""
    now = timezone.now()
    watched = Q(campaign__closes_at__gt=now) | Q(campaign__opens_at__gt=now - SHORTEST_WATCH)
    circles = Circle.objects.filter(watched, campaign__venue=venue, held_back=True)
    return {key for seeds in circles.values_list("seeds", flat=True) for key in seeds}
