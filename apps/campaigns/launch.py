"""From a plan to a campaign."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

import numpy as np
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework import serializers

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns import control, planner
from apps.campaigns.models import Campaign, Code, Invitation
from apps.campaigns.planner import plan_for_user
from apps.datasets.locking import lock_dataset
from apps.datasets.models import Person, Venue
from apps.planning.options import PlanOptions
from apps.planning.plans import Plan, rounded
from apps.venues.zones import zone_of
from locpromo.errors import Link, Refusal
from locpromo.web.inputs import checked

USUAL_DAYS = 30  # what a plan's forecast covers
MOST_DAYS = 90
MOST_NOTICE_DAYS = 180
CAP_PER_SEED = 3
MOST_REDEMPTIONS = 100_000


class PlanChanged(Refusal):
    def __init__(self) -> None:
        super().__init__("The plan has changed since you saw it, so nothing was launched. Check the people once more.")


class AlreadyLaunched(Refusal):
    def __init__(self, campaign: Campaign) -> None:
        message = f"Already launched: this plan became the campaign “{campaign}”. Nothing more was launched."
        super().__init__(message, next_step=Link("See the campaign", campaign.get_absolute_url()))
        self.campaign = campaign


class DatesSerializer(serializers.Serializer):
    starts_on = serializers.DateField(
        label="First day", required=False, help_text="In the venue's time zone. Without it, today."
    )
    ends_on = serializers.DateField(
        label="Last day", required=False, help_text=f"The last day. Without it, it runs {USUAL_DAYS} days."
    )


class LaunchSerializer(DatesSerializer):
    plan = serializers.CharField(max_length=64, help_text="From the preview. A plan that has changed is refused.")
    offer = serializers.CharField(max_length=120)
    terms = serializers.CharField(
        label="Small print", max_length=300, default="", allow_blank=True, help_text="The small print."
    )
    cap = serializers.IntegerField(
        label="Most redemptions",
        min_value=1,
        max_value=MOST_REDEMPTIONS,
        required=False,
        help_text=f"The most redemptions, friends' included. Else {CAP_PER_SEED} a person, or what the budget covers.",
    )
    hold_back = serializers.BooleanField(
        default=False, help_text="Keep a random part, up to about half, as a control group."
    )


@dataclass(frozen=True)
class CampaignSpec:
    plan: str  # the fingerprint of the one that was shown
    offer: str
    terms: str = ""
    starts_on: date | None = None
    ends_on: date | None = None
    cap: int | None = None
    hold_back: bool = False

    @classmethod
    def read(cls, data: Any) -> "CampaignSpec":
        return cls(**checked(LaunchSerializer, data))

    def describes(self, campaign: Campaign) -> bool:
        """Whether a campaign has the terms that are asked for here, or was ended before they ran out."""
        return (
            (self.offer, self.terms, self.hold_back) == (campaign.offer, campaign.terms, campaign.held_back > 0)
            and self.cap in (None, campaign.cap)
            and self.starts_on in (None, campaign.starts_on)
            and (self.ends_on in (None, campaign.ends_on) or campaign.ended_early)
        )


@dataclass(frozen=True)
class Preview:
    plan: str
    starts_on: date
    ends_on: date
    cap: int
    no_control: str  # why nobody can be held back, or nothing
    detectable: int | None
    expected: float  # visitors, with half of the people invited


def fingerprint(plan: Plan) -> str:
    """Hash a plan's people, with a key so that they cannot be guessed from it.

    The venue's latest campaign is in it too, so a fingerprint is launched once, and the same people can be again later.
    """
    latest = Campaign.objects.filter(venue=plan.venue).values_list("pk", flat=True).first()
    return _digest(plan.venue.pk, latest, sorted(seed.key for seed in plan.seeds))


def launched_from(venue: Venue, fingerprint: str) -> Campaign | None:
    return Campaign.objects.filter(launch_key=_launch_key(venue, fingerprint)).first()


def today_at(venue: Venue) -> date:
    return timezone.localdate(timezone=zone_of(venue))


def preview(plan: Plan, starts_on: date | None = None, ends_on: date | None = None) -> Preview:
    venue, keys = plan.venue, _keys(plan)
    days = _days(venue, starts_on, ends_on)
    opens_at, closes_at = _moments(venue, *days)
    no_control, detectable = "", None
    try:
        control.check_alone(venue, opens_at, closes_at)
        detectable = control.lay_out(venue, keys).detectable(days[1] - days[0] + timedelta(days=1))
    except Refusal as error:
        no_control = str(error)
    expected = rounded((plan.comers + plan.expected) / 2)
    return Preview(fingerprint(plan), *days, _usual_cap(plan), no_control, detectable, expected)


def launch(*, venue: Venue, options: PlanOptions, spec: CampaignSpec, user: User) -> Campaign:
    """Make the campaign of a plan, or raise `AlreadyLaunched`."""
    if campaign := launched_from(venue, spec.plan):
        raise AlreadyLaunched(campaign)
    plan = plan_for_user(venue=venue, options=options, user=user)
    with transaction.atomic():
        lock_dataset(venue.dataset.name, wait=False)  # so launches take turns, and none slips past an erasure
        if campaign := launched_from(venue, spec.plan):  # by a double click's other half
            raise AlreadyLaunched(campaign)
        key = _launch_key(venue, spec.plan)
        return create(plan=plan, spec=spec, user=user, random=np.random.default_rng(), launch_key=key)


@transaction.atomic
def create(*, plan: Plan, spec: CampaignSpec, user: User, random: np.random.Generator, **fields: Any) -> Campaign:
    venue = plan.venue
    willing = Person.objects.filter(dataset=venue.dataset, pk__in=[seed.key for seed in plan.seeds], opted_out=False)
    if spec.plan != fingerprint(plan) or willing.count() < len(plan.seeds):
        raise PlanChanged
    keys, circles = _keys(plan), []
    if planner.held_back(venue).intersection(keys):
        raise PlanChanged
    opens_at, closes_at = _moments(venue, *_days(venue, spec.starts_on, spec.ends_on))
    if spec.hold_back:
        control.check_alone(venue, opens_at, closes_at)
        circles = control.lay_out(venue, keys).draw(random)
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
        cap=spec.cap or _usual_cap(plan),
        held_back=len(held_back),
        expected_redeemed=rounded(len(invited) * plan.take_up.share),
        expected_friends=rounded(plan.expected * share),
        inferred_ties=plan.inferred_ties,
        created_by=user,
        **fields,
    )
    for circle in circles:
        circle.campaign = campaign
    campaign.circles.bulk_create(circles)
    invitations = Invitation.objects.bulk_create(Invitation(campaign=campaign, person_id=seed.key) for seed in invited)
    Code.objects.bulk_create(Code(campaign=campaign, invitation=invitation) for invitation in invitations)
    record(
        Action.CAMPAIGN, by=user, subject=venue, detail=f"Launched campaign {campaign.pk}, for {len(invited)} people."
    )
    return campaign


def _launch_key(venue: Venue, fingerprint: str) -> UUID:
    return UUID(_digest(venue.pk, fingerprint))


def _usual_cap(plan: Plan) -> int:
    """Friends redeem the offer too, so only the cap keeps a campaign within its budget."""
    return min(CAP_PER_SEED * len(plan.seeds), plan.options.affordable or MOST_REDEMPTIONS)


def _keys(plan: Plan) -> list[int]:
    if not plan.seeds:
        raise Refusal("The plan has nobody to invite. Choose from a wider group of people, or a longer distance.")
    return [seed.key for seed in plan.seeds]


def _days(venue: Venue, starts_on: date | None, ends_on: date | None) -> tuple[date, date]:
    today = today_at(venue)
    starts_on = starts_on or today
    if not 0 <= (starts_on - today).days <= MOST_NOTICE_DAYS:
        raise Refusal(
            f"The first day must be today ({today} at the venue) or in the next {MOST_NOTICE_DAYS} days.",
            options=["starts_on"],
        )
    ends_on = ends_on or starts_on + timedelta(days=USUAL_DAYS - 1)
    if not 0 <= (ends_on - starts_on).days < MOST_DAYS:
        raise Refusal(
            f"The last day cannot be before the first, and a campaign runs for at most {MOST_DAYS} days.",
            options=["ends_on"],
        )
    return starts_on, ends_on


def _moments(venue: Venue, starts_on: date, ends_on: date) -> tuple[datetime, datetime]:
    """From midnight to midnight at the venue, but not from before the launch."""
    opens_at, closes_at = (
        datetime.combine(day, time.min, zone_of(venue)) for day in (starts_on, ends_on + timedelta(1))
    )
    return max(opens_at, timezone.now()).astimezone(UTC), closes_at.astimezone(UTC)


def _digest(*parts: Any) -> str:
    return salted_hmac("launch", json.dumps(parts, default=str), algorithm="sha256").hexdigest()[:32]
