"""Asking `planning` for a venue's plan, with what its earlier campaigns have taught."""

from datetime import timedelta

from django.db.models import F, Q, Sum
from django.utils import timezone

from apps.accounts.models import User
from apps.campaigns.models import MIN_MEASURED_PERIOD, Assignment, Campaign, Invitation
from apps.datasets.models import Venue
from apps.planning.history import CampaignHistory, TakeUp
from apps.planning.options import PlanOptions
from apps.planning.plans import Plan
from apps.planning.services import make_plan

PRIOR_TAKE_UP = 0.5
PRIOR_WEIGHT_OFFERS = 10  # the first guess counts for this many offers
MIN_TAKE_UP = 0.01


def plan_for_user(*, venue: Venue, options: PlanOptions, user: User, patience: float | None = None) -> Plan:
    """Have a worker make the plan, as the user may see it. Raise `StillWorking` after `patience` seconds."""
    history = history_of(venue, options.skip_days)
    return make_plan(venue, options, history, for_owner=not user.is_analyst, user=user, patience=patience)


def plan_in_foreground(*, venue: Venue, options: PlanOptions) -> Plan:
    """Make the plan in this process, with real ids and exact figures, as a command needs it."""
    return make_plan(venue, options, history_of(venue, options.skip_days), for_owner=False, foreground=True)


def history_of(venue: Venue, skip_days: int) -> CampaignHistory:
    """Gather what the venue's campaigns mean for a plan that leaves `skip_days` between a person's offers."""
    return CampaignHistory(learned_take_up(venue), offered_lately(venue, skip_days), held_back(venue))


def learned_take_up(venue: Venue) -> TakeUp:
    """Estimate the take-up from the venue's finished campaigns, shrunk towards the first guess.

    Only those that let everyone come count: not ended in their first week, not sold out, and really sent out.
    """
    had_time = Q(ended_early=False) | Q(closes_at__gte=F("opens_at") + MIN_MEASURED_PERIOD)
    finished = Campaign.objects.filter(had_time, venue=venue, closes_at__lte=timezone.now())
    telling = finished.with_counts().filter(Q(used__gt=0, left__gt=0))
    counts = telling.aggregate(came=Sum("redeemed", default=0), offers=Sum("invited", default=0))
    share = (counts["came"] + PRIOR_TAKE_UP * PRIOR_WEIGHT_OFFERS) / (counts["offers"] + PRIOR_WEIGHT_OFFERS)
    return TakeUp(max(round(share, 2), MIN_TAKE_UP), counts["offers"])


def offered_lately(venue: Venue, days: int) -> set[int]:
    """Find the keys of the people whose offer from the venue was still good within so many days."""
    lately = Campaign.objects.begun().filter(venue=venue, closes_at__gt=timezone.now() - timedelta(days=days))
    invited = Invitation.objects.filter(campaign__in=lately).exclude(person=None)
    return set(invited.values_list("person", flat=True)) if days else set()


def held_back(venue: Venue) -> set[int]:
    """Find the keys of the people in the venue's control group. Inviting them would spoil the comparison."""
    now = timezone.now()
    watched = Q(campaign__closes_at__gt=now) | Q(campaign__opens_at__gt=now - MIN_MEASURED_PERIOD)
    circles = Assignment.objects.filter(watched, campaign__venue=venue, held_back=True)
    return {key for seeds in circles.values_list("seeds", flat=True) for key in seeds}
