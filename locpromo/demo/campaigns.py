"""Two invented campaigns for the demo's café. The finished one is measured as any is, from check-ins invented here."""

from datetime import UTC, datetime, time, timedelta

import numpy as np
import polars as pl
from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.campaigns import control, launch
from apps.campaigns.models import UNDO_WITHIN, Campaign
from apps.campaigns.planner import plan_in_foreground
from apps.datasets import rows
from apps.datasets.models import KEY_SPAN, Person, Venue
from apps.datasets.services import add_tables
from apps.planning.options import PlanOptions
from apps.planning.plans import Plan
from apps.venues.zones import zone_of
from locpromo.errors import Refusal
from locpromo.intake.tables import CHECKINS, Tables

# The story is of an offer that did better than its plan.
TAKE_UP = 0.7
UNUSED_CODE_CHANCE = 0.5  # that a seed has a friend who took a code and stayed at home


def add_demo_campaigns(venue: Venue, user: User) -> None:
    """Add a finished campaign and a running one to a generated venue, unless it has them."""
    if not venue.dataset.generated:
        raise Refusal(f"Invented campaigns belong only in generated data, which {venue.dataset} is not.")
    stories = [("A free pastry with any coffee", 100, 75, True), ("Two coffees for the price of one", 12, 12, False)]
    for number, (offer, people, days_ago, hold_back) in enumerate(stories):
        if not Campaign.objects.filter(venue=venue, generated=True, offer=offer).exists():
            plan = plan_in_foreground(venue=venue, options=PlanOptions(k=people))
            spec = launch.CampaignSpec(launch.fingerprint(plan), offer, "One for each person.", hold_back=hold_back)
            _invent_campaign(plan, spec, user, timedelta(days=days_ago), np.random.default_rng(number))


@transaction.atomic
def _invent_campaign(
    plan: Plan, spec: launch.CampaignSpec, user: User, ago: timedelta, random: np.random.Generator
) -> None:
    """Launch a plan, move it into the past, and invent its redemptions and visits."""
    campaign = launch.create(plan=plan, spec=spec, user=user, random=random, generated=True)
    first, last = campaign.starts_on - ago, campaign.ends_on - ago + timedelta(days=1)
    campaign.opens_at, campaign.closes_at = (
        datetime.combine(day, time.min, zone_of(plan.venue)) for day in (first, last)
    )
    campaign.save()
    end, gains = min(campaign.closes_at, timezone.now() - UNDO_WITHIN), {seed.key: seed.gain for seed in plan.seeds}
    around = {key: circle for circle in campaign.assignments.all() for key in circle.seeds}
    visits: dict[int, datetime] = {}
    for code in campaign.codes.select_related("invitation").order_by("pk"):
        if not (key := code.invitation.person_id) or random.random() > TAKE_UP:
            continue
        came = visits[key] = code.redeemed_at = campaign.opens_at + (end - campaign.opens_at) * random.beta(1, 2.5)
        code.save()
        friends = sorted(set(around[key].people) - set(around[key].seeds)) if key in around else []
        for _ in range(random.poisson(max(gains[key], 0))):
            followed = came + (end - came) * random.beta(1, 2)
            campaign.codes.create(invitation=code.invitation, for_friend=True, redeemed_at=followed)
            if friends:
                visits[int(random.choice(friends))] = followed
        if random.random() < UNUSED_CODE_CHANCE:
            campaign.codes.create(invitation=code.invitation, for_friend=True)
    if campaign.held_back:
        _check_in(plan.venue, visits)
        campaign.dataset.refresh_from_db()
        control.measure(campaign, random)


def _check_in(venue: Venue, visits: dict[int, datetime]) -> None:
    ids = rows.ids_of(Person, venue.dataset, np.array(list(visits), np.int64) % KEY_SPAN)
    checkins = [
        (user_id, venue.external_id, when.astimezone(UTC)) for user_id, when in zip(ids, visits.values(), strict=True)
    ]
    add_tables(name=venue.dataset.name, tables=Tables(checkins=pl.DataFrame(checkins, CHECKINS, orient="row")))
