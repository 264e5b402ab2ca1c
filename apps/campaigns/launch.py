"""From a plan to a campaign."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from numpy.random import Generator, default_rng
from rest_framework import serializers

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns import control, planner
from apps.campaigns.models import Campaign, Code, Invitation
from apps.datasets.locking import lock_dataset
from apps.datasets.models import Person, Venue
from apps.planning.options import PlanOptions
from apps.planning.plans import Plan, PlannedSeed, round_figure
from apps.venues.zones import zone_of
from locpromo.errors import Link, Refusal

DEFAULT_DAYS = 30  # what a plan's forecast covers
MAX_DAYS = 90
MAX_NOTICE_DAYS = 180
CAP_PER_SEED = 3
MAX_REDEMPTIONS = 100_000


class PlanChanged(Refusal):
    """The plan's people are no longer those that were shown."""

    def __init__(self) -> None:
        super().__init__("The plan has changed since you saw it, so nothing was launched. Check the people once more.")


class AlreadyLaunched(Refusal):
    """The plan that was shown has become `campaign` already."""

    def __init__(self, campaign: Campaign) -> None:
        message = f"Already launched: this plan became the campaign “{campaign}”. Nothing more was launched."
        super().__init__(message, next_step=Link("See the campaign", campaign.get_absolute_url()))
        self.campaign = campaign


class DatesSerializer(serializers.Serializer):
    starts_on = serializers.DateField(
        label="First day", required=False, help_text="In the venue's time zone. Without it, today."
    )
    ends_on = serializers.DateField(
        label="Last day", required=False, help_text=f"The last day. Without it, it runs {DEFAULT_DAYS} days."
    )


class LaunchSerializer(DatesSerializer):
    plan = serializers.CharField(
        source="fingerprint", max_length=64, help_text="From the preview. A plan that has changed is refused."
    )
    offer = serializers.CharField(max_length=120)
    terms = serializers.CharField(
        label="Small print", max_length=300, default="", allow_blank=True, help_text="The small print."
    )
    cap = serializers.IntegerField(
        label="Most redemptions",
        min_value=1,
        max_value=MAX_REDEMPTIONS,
        required=False,
        help_text=f"The most redemptions, friends' included. Else {CAP_PER_SEED} a person, or what the budget covers.",
    )
    hold_back = serializers.BooleanField(
        default=False, help_text="Keep a random part, up to about half, as a control group."
    )


@dataclass(frozen=True)
class CampaignSpec:
    """What a launch asks for: the offer, its dates and its cap. `LaunchSerializer` describes each field."""

    fingerprint: str  # of the plan that was shown
    offer: str
    terms: str = ""
    starts_on: date | None = None
    ends_on: date | None = None
    cap: int | None = None
    hold_back: bool = False

    def describes(self, campaign: Campaign) -> bool:
        """Say whether a campaign has the terms that are asked for here, or was ended before they ran out."""
        return (
            (self.offer, self.terms, self.hold_back) == (campaign.offer, campaign.terms, campaign.held_back > 0)
            and self.cap in (None, campaign.cap)
            and self.starts_on in (None, campaign.starts_on)
            and (self.ends_on in (None, campaign.ends_on) or campaign.ended_early)
        )


@dataclass(frozen=True)
class LaunchPreview:
    """What launching a plan would do."""

    fingerprint: str
    seeds: list[PlannedSeed]
    starts_on: date
    ends_on: date
    cap: int
    why_no_control: str  # blank if people can be held back
    detectable: int | None  # the fewest extra visitors that a control group would show
    expected: float  # visitors, with half of the people invited


def fingerprint(plan: Plan) -> str:
    """Hash a plan's people, with a key so that they cannot be guessed from it.

    The venue's latest campaign is in it too, so a fingerprint is launched once, and the same people can be again later.
    """
    latest = Campaign.objects.filter(venue=plan.venue).values_list("pk", flat=True).first()
    return _digest(plan.venue.pk, latest, sorted(seed.key for seed in plan.seeds))


def launched_from(venue: Venue, fingerprint: str) -> Campaign | None:
    """Find the campaign that the plan with this fingerprint became, if any."""
    return Campaign.objects.filter(launch_key=_launch_key(venue, fingerprint)).first()


def today_at(venue: Venue) -> date:
    """Give today's date by the venue's clock."""
    return timezone.localdate(timezone=zone_of(venue))


def preview(plan: Plan, starts_on: date | None = None, ends_on: date | None = None) -> LaunchPreview:
    """Work out a launch's default dates and cap, and what a control group could show."""
    venue, keys = plan.venue, _required_keys(plan)
    first, last = _checked_days(venue, starts_on, ends_on)
    opens_at, closes_at = _opening_and_closing(venue, first, last)
    why_no_control, detectable = "", None
    try:
        control.require_no_overlap(venue, opens_at, closes_at)
        detectable = control.detectable_lift(venue, control.paired_circles(venue, keys), last - first + timedelta(1))
    except Refusal as error:
        why_no_control = str(error)
    expected = round_figure((plan.expected_redeemed + plan.expected) / 2)
    return LaunchPreview(
        fingerprint(plan), plan.seeds, first, last, _default_cap(plan), why_no_control, detectable, expected
    )


def launch(
    *, venue: Venue, options: PlanOptions, spec: CampaignSpec, user: User, random: Generator | None = None
) -> Campaign:
    """Make the plan again and launch it, or raise `AlreadyLaunched` or `PlanChanged`.

    `random` draws the control group. Without it, nobody can foresee the draw.
    """
    if campaign := launched_from(venue, spec.fingerprint):
        raise AlreadyLaunched(campaign)
    plan = planner.plan_for_user(venue=venue, options=options, user=user)
    with transaction.atomic():
        lock_dataset(venue.dataset.name, wait=False)  # so launches take turns, and none slips past an erasure
        if campaign := launched_from(venue, spec.fingerprint):  # by a double click's other half
            raise AlreadyLaunched(campaign)
        key = _launch_key(venue, spec.fingerprint)
        return create(plan=plan, spec=spec, user=user, random=random or default_rng(), launch_key=key)


@transaction.atomic
def create(*, plan: Plan, spec: CampaignSpec, user: User, random: Generator, **fields: Any) -> Campaign:
    """Store a plan's campaign, with its control group, invitations and codes. `fields` are further ones of its own."""
    venue = plan.venue
    if spec.fingerprint != fingerprint(plan):
        raise PlanChanged
    keys, circles = _required_keys(plan), []
    # Since the plan was made, someone may have opted out, been erased, or been held back by another launch.
    willing = Person.objects.filter(dataset=venue.dataset, pk__in=keys, opted_out=False)
    if willing.count() < len(keys) or planner.held_back(venue).intersection(keys):
        raise PlanChanged
    opens_at, closes_at = _opening_and_closing(venue, *_checked_days(venue, spec.starts_on, spec.ends_on))
    if spec.hold_back:
        control.require_no_overlap(venue, opens_at, closes_at)
        circles = control.assign_arms(control.paired_circles(venue, keys), random)
    held_back = {key for circle in circles if circle.held_back for key in circle.seeds}
    invited = [seed for seed in plan.seeds if seed.key not in held_back]
    gains = sum(max(seed.gain, 0) for seed in plan.seeds)
    share = sum(max(seed.gain, 0) for seed in invited) / gains if gains else 0
    campaign = Campaign.objects.create(
        dataset=venue.dataset,
        venue=venue,
        offer=spec.offer,
        terms=spec.terms,
        zone=zone_of(venue).key,
        opens_at=opens_at,
        closes_at=closes_at,
        cap=spec.cap or _default_cap(plan),
        held_back=len(held_back),
        expected_redeemed=round_figure(len(invited) * plan.take_up.share),
        expected_friends=round_figure(plan.expected * share),
        inferred_ties=plan.inferred_ties,
        created_by=user,
        **fields,
    )
    for circle in circles:
        circle.campaign = campaign
    campaign.assignments.bulk_create(circles)
    invitations = Invitation.objects.bulk_create(Invitation(campaign=campaign, person_id=seed.key) for seed in invited)
    Code.objects.bulk_create(Code(campaign=campaign, invitation=invitation) for invitation in invitations)
    detail = f"Launched campaign {campaign.pk}, for {len(invited)} people."
    record(Action.CAMPAIGN, by=user, subject=venue, detail=detail)
    return campaign


def _launch_key(venue: Venue, fingerprint: str) -> UUID:
    return UUID(_digest(venue.pk, fingerprint))


def _default_cap(plan: Plan) -> int:
    """Allow a few redemptions a person, within the budget. Friends redeem too, so only the cap keeps to it."""
    return min(CAP_PER_SEED * len(plan.seeds), plan.options.affordable_offers or MAX_REDEMPTIONS)


def _required_keys(plan: Plan) -> list[int]:
    if not plan.seeds:
        raise Refusal("The plan has nobody to invite. Choose from a wider group of people, or a longer distance.")
    return [seed.key for seed in plan.seeds]


def _checked_days(venue: Venue, starts_on: date | None, ends_on: date | None) -> tuple[date, date]:
    today = today_at(venue)
    starts_on = starts_on or today
    if not 0 <= (starts_on - today).days <= MAX_NOTICE_DAYS:
        raise Refusal(
            f"The first day must be today ({today} at the venue) or in the next {MAX_NOTICE_DAYS} days.",
            options=["starts_on"],
        )
    ends_on = ends_on or starts_on + timedelta(days=DEFAULT_DAYS - 1)
    if not 0 <= (ends_on - starts_on).days < MAX_DAYS:
        raise Refusal(
            f"The last day cannot be before the first, and a campaign runs for at most {MAX_DAYS} days.",
            options=["ends_on"],
        )
    return starts_on, ends_on


def _opening_and_closing(venue: Venue, starts_on: date, ends_on: date) -> tuple[datetime, datetime]:
    """Run from midnight to midnight at the venue, but not from before the launch."""
    opens_at, closes_at = (
        datetime.combine(day, time.min, zone_of(venue)) for day in (starts_on, ends_on + timedelta(1))
    )
    return max(opens_at, timezone.now()).astimezone(UTC), closes_at.astimezone(UTC)


def _digest(*parts: Any) -> str:
    return salted_hmac("launch", json.dumps(parts, default=str), algorithm="sha256").hexdigest()[:32]
