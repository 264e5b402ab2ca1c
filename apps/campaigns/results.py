"""What a campaign brought. Redemptions come from the till, and the lift from check-ins alone."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate
from typing import Any

import numpy as np
from django.db.models import TextChoices
from django.utils import timezone
from django.utils.formats import date_format

from apps.campaigns import control, invitations
from apps.campaigns.models import COUNTS, Campaign, Measurement, Stage
from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.venues.pseudonyms import pseudonyms_of
from locpromo.engine.lift import estimate
from locpromo.engine.report import Chart, Series
from locpromo.web.bars import Bar, bars

MAX_DAYS_NAMED = 7  # over more, the chart gets dates and picks its own ticks
MAX_DAYS_AS_BARS = 2


class Verdict(TextChoices):
    """What the comparison with a control group shows."""

    NO_CONTROL = "no_control", "Not measured"
    TOO_EARLY = "too_early", "Too early to tell"
    MORE = "more", "It brought extra visitors"
    FEWER = "fewer", "Fewer came than without the offer"


@dataclass(frozen=True)
class Lift:
    """The extra visitors of one campaign or of several, or why there is no figure."""

    verdict: Verdict
    reason: str
    campaigns: int = 0
    invited: int = 0  # who took part in the comparison
    inferred_ties: bool = False
    extra: int | None = None  # visitors, with a 95% interval
    low: int | None = None
    high: int | None = None


@dataclass(frozen=True)
class Turnout:
    """One row of who redeemed and who brought friends."""

    name: str
    redeemed: int  # of their own codes
    friends_came: int


def lift_of(campaign: Campaign) -> Lift:
    """Give a campaign's lift, and measure it first if it is due."""
    control.measure(campaign)
    if campaign.measurement:
        return _from_measured([campaign])
    if not campaign.held_back:
        return Lift(Verdict.NO_CONTROL, "Nobody was held back, so there is no telling who would have come anyway.")
    if campaign.closes_at <= campaign.opens_at:
        return Lift(Verdict.NO_CONTROL, "The campaign was called off before it began.")
    due = campaign.measured_until + control.WAIT_FOR_LATE_CHECKINS
    if timezone.now() >= due:
        return Lift(Verdict.TOO_EARLY, "The check-ins for these dates have not all arrived from the operator yet.")
    day = campaign.day_of(due)
    return Lift(Verdict.TOO_EARLY, f"The two groups are compared once, after the end: from {date_format(day)}.")


def pooled_lift(venue: Venue) -> Lift:
    """Give the lift of all of a venue's campaigns together, and measure those that are due."""
    campaigns = list(Campaign.objects.begun().filter(venue=venue, held_back__gt=0).order_by("id"))
    for campaign in campaigns:
        campaign.venue, campaign.dataset = venue, venue.dataset
        control.measure(campaign)
    if measured := [campaign for campaign in campaigns if campaign.measurement]:
        return _from_measured(measured)
    if campaigns:
        return Lift(Verdict.TOO_EARLY, "No campaign with a control group has been measured yet.")
    return Lift(Verdict.NO_CONTROL, "Hold some people back when you launch, and you will see who came because of you.")


def _from_measured(campaigns: list[Campaign]) -> Lift:
    measurements = [Measurement(**campaign.measurement) for campaign in campaigns if campaign.measurement]
    inferred_ties = any(campaign.inferred_ties for campaign in campaigns)
    basis = len(campaigns), sum(each.invited for each in measurements), inferred_ties
    extra = estimate(np.concatenate([each.differences for each in measurements]))
    if extra.value is None or extra.low is None or extra.high is None:
        reason = "Too few groups of friends were compared. Every further campaign with a control group adds to them."
        return Lift(Verdict.TOO_EARLY, reason, *basis)
    if sum(each.visitors for each in measurements) < MIN_GROUP_SIZE:
        return Lift(Verdict.TOO_EARLY, "Too few people checked in, in either group, to compare the two.", *basis)
    # Whole people, rounded outwards, but never across zero: the figures must agree with the verdict.
    low, high = math.floor(extra.low), math.ceil(extra.high)
    if extra.low > 0:
        verdict, reason = Verdict.MORE, "More of the invited and their friends checked in than chance would explain."
        low = max(low, 1)
    elif extra.high < 0:
        verdict, reason = Verdict.FEWER, "Fewer of the invited and their friends checked in than chance would explain."
        high = min(high, -1)
    else:
        verdict, reason = Verdict.TOO_EARLY, "A difference of this size could be chance. More campaigns will narrow it."
    return Lift(verdict, reason, *basis, min(max(round(extra.value), low), high), low, high)


def totals(venue: Venue) -> dict[str, int]:
    """Add up `COUNTS` over a venue's campaigns."""
    return Campaign.objects.begun().filter(venue=venue).aggregate(**COUNTS)


def who_came(campaign: Campaign) -> list[Turnout]:
    """List everyone who redeemed or brought a friend, most friends first. The rows add up to the campaign's counts."""
    codes = [code for code in invitations.own_codes(campaign) if code.redeemed_at or code.friends]
    known = {code.invitation.person_id: code for code in codes if code.invitation.person_id}
    names = pseudonyms_of(campaign.venue, known)
    rows = [Turnout(names[key], int(bool(code.redeemed_at)), code.friends) for key, code in known.items()]
    rows.sort(key=lambda row: (-row.friends_came, row.name))
    if erased := [code for code in codes if not code.invitation.person_id]:
        redeemed = sum(bool(code.redeemed_at) for code in erased)
        rows.append(Turnout("People since erased", redeemed, sum(code.friends for code in erased)))
    return rows


def comparison(campaign: Any) -> list[Bar]:
    """Make bars of what was predicted and what happened, for a campaign with its counts."""
    counts = {
        "Invited, predicted": campaign.expected_redeemed,
        "Invited who came": campaign.redeemed,
        "Friends, predicted": campaign.expected_friends,
        "Friends who came": campaign.friends_came,
    }
    return bars((name, int(count + 0.5) if count >= 0.95 else round(count, 1)) for name, count in counts.items())


def redemptions_chart(campaign: Campaign) -> Chart | None:
    """Chart the redemptions so far by day, of the invited and of friends, if there are any."""
    used = campaign.codes.exclude(redeemed_at=None).values_list("for_friend", "redeemed_at")
    if not (counts := Counter((for_friend, campaign.day_of(moment)) for for_friend, moment in used if moment)):
        return None
    last = campaign.ends_on if campaign.stage == Stage.FINISHED else campaign.day_of(timezone.now())
    days = [campaign.starts_on + timedelta(days=n) for n in range((last - campaign.starts_on).days + 1)]
    labels = [f"{day.day} {day:%b}" for day in days] if len(days) <= MAX_DAYS_NAMED else list(map(str, days))
    series = [
        Series(name, labels, list(accumulate(float(counts[for_friend, day]) for day in days)))
        for for_friend, name in ((False, "Invited"), (True, "Friends"))
    ]
    kind: Any = "bar" if len(days) <= MAX_DAYS_AS_BARS else "line"
    return Chart("redemptions", "Codes redeemed so far", "", "", "Codes redeemed", series, kind=kind)
