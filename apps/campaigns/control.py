"""The control group: paired before launch, drawn at launch, and measured once, after the end."""

from dataclasses import asdict
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
from django.db import connection, transaction
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.formats import date_format
from numpy.random import default_rng

from apps.campaigns.models import MIN_MEASURED_PERIOD, Assignment, Campaign, Measurement
from apps.datasets import partitions
from apps.datasets.models import MIN_GROUP_SIZE, CheckIn, Dataset, Venue
from apps.datasets.tombstones import erased_numbers
from apps.training import serving
from locpromo.engine import lift
from locpromo.errors import Refusal

MIN_SEEDS = 10
WAIT_FOR_LATE_CHECKINS = timedelta(days=1)
MAX_DAYS_WITHOUT_CHECKINS = 6
# What is usual for a circle is its mean over earlier periods of the campaign's length: about so long, and so many.
BASELINE = timedelta(days=180)
MIN_BASELINE_PERIODS, MAX_BASELINE_PERIODS = 3, 12


def paired_circles(venue: Venue, seed_keys: list[int]) -> list[lift.Circle]:
    """Group a plan's people into circles, by key, or refuse if they are too few. Circles 0 and 1 are a pair, and so on.

    It goes by the friendships that the plan was made with, which may be inferred.
    """
    if len(seed_keys) < MIN_SEEDS:
        raise Refusal(f"A fair comparison needs a plan of at least {MIN_SEEDS} people.")
    dataset = venue.dataset
    network, erased = serving.load_with_fallback(serving.run_to_serve(dataset)).network, erased_numbers(dataset)
    numbers = np.array(seed_keys, np.int64) - dataset.key(0)
    circles = lift.pair_circles(network.friends, numbers, erased[erased < network.people])
    if sum(len(smaller.people) for smaller in circles[::2]) < MIN_GROUP_SIZE:
        raise Refusal("These people are too few, or too closely tied, for a fair comparison. Plan for more people.")
    return [lift.Circle(*(dataset.key(each.astype(np.int64)) for each in (c.seeds, c.people))) for c in circles]


def detectable_lift(venue: Venue, circles: list[lift.Circle], length: timedelta) -> int | None:
    """Estimate the fewest extra visitors that a campaign of this length would probably show."""
    people = [circle.people for circle in circles]
    until = min(timezone.now(), _data_reaches(venue.dataset))
    earlier = _count_visitors(venue, people, until, max(length, MIN_MEASURED_PERIOD), periods_after=0)
    return lift.minimum_detectable(np.array([len(each) for each in people]), earlier)


def assign_arms(circles: list[lift.Circle], random: np.random.Generator) -> list[Assignment]:
    """Toss a coin for each pair of circles, to hold one of the two back. Nothing is saved."""
    held_back = lift.hold_back(len(circles) // 2, random).tolist()
    return [
        Assignment(pair=i // 2, held_back=held_back[i], seeds=circle.seeds.tolist(), people=circle.people.tolist())
        for i, circle in enumerate(circles)
    ]


def require_no_overlap(venue: Venue, opens_at: datetime, closes_at: datetime) -> None:
    """Refuse a control group while the venue has another.

    Two at once would disturb each other, and many would let an owner average the blur away.
    """
    until = max(closes_at, opens_at + MIN_MEASURED_PERIOD)
    for other in Campaign.objects.begun().filter(venue=venue, held_back__gt=0, opens_at__lt=until):
        if other.measured_until > opens_at:
            last = other.day_of(other.measured_until - timedelta(microseconds=1))
            raise Refusal(
                f"“{other}” has a control group until {date_format(last)}, and a venue has one at a time."
                " Start after that day, or hold nobody back."
            )


def measure(campaign: Campaign, random: np.random.Generator | None = None) -> None:
    """Fill in `measurement`, if the check-ins now cover the campaign. It never changes, so no count is seen to move."""
    if campaign.measurement or not campaign.held_back or campaign.closes_at <= campaign.opens_at:
        return
    dataset, until = campaign.dataset, campaign.measured_until
    if timezone.now() < until + WAIT_FOR_LATE_CHECKINS or _data_reaches(dataset) < until or _has_gaps(campaign):
        return
    with transaction.atomic():
        campaign.measurement = Campaign.objects.select_for_update().get(pk=campaign.pk).measurement
        if campaign.measurement:
            return
        random = random or default_rng()
        circles = list(campaign.assignments.order_by("pair", "held_back"))
        people = [np.array(circle.people, np.int64) for circle in circles]
        counts = _count_visitors(campaign.venue, people, campaign.opens_at, until - campaign.opens_at, periods_after=1)
        held_back = np.array([circle.held_back for circle in circles])
        measurement = Measurement(
            differences=lift.pair_differences(counts[:, -1], counts[:, :-1], held_back, random).tolist(),
            visitors=float(counts[:, -1].sum() + random.normal(0, lift.NOISE_VISITORS)),
            invited=sum(len(circle.seeds) for circle in circles if not circle.held_back),
        )
        campaign.measurement = asdict(measurement)
        campaign.save(update_fields=["measurement"])
        campaign.assignments.all().delete()


def _has_gaps(campaign: Campaign) -> bool:
    """Say whether the data set has an empty week during the campaign, as when a file has yet to be imported."""
    first, last = (moment.astimezone(UTC).date() for moment in (campaign.opens_at, campaign.measured_until))
    start, end = (datetime.combine(day, time.min, UTC) for day in (first, last + timedelta(days=1)))
    checkins = CheckIn.objects.filter(dataset=campaign.dataset_id, time__gte=start, time__lt=end)
    days = sorted(checkins.values_list(TruncDate("time", tzinfo=UTC), flat=True).distinct())
    steps = np.diff([first.toordinal() - 1, *(day.toordinal() for day in days), last.toordinal() + 1])
    return bool(steps.max() - 1 > MAX_DAYS_WITHOUT_CHECKINS)


def _data_reaches(dataset: Dataset) -> datetime:
    """Give the start of the day of the latest check-in, strays aside."""
    last = dataset.summary.period[1] if dataset.summary.period else date(1970, 1, 1)
    return datetime.combine(last, time.min, UTC)


def _count_visitors(
    venue: Venue, circles: list[np.ndarray], moment: datetime, length: timedelta, periods_after: int
) -> np.ndarray:
    """Count each circle's people who checked in, as (circles, periods): the baseline before a moment, then after."""
    before = min(max(BASELINE // length, MIN_BASELINE_PERIODS), MAX_BASELINE_PERIODS)
    start = moment - before * length
    circle_of = {key: at for at, people in enumerate(circles) for key in people.tolist()}
    counts = np.zeros((len(circles), before + periods_after))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT person_id, floor(date_part('epoch', time - %s) / %s)::int"
            f" FROM {partitions.name_of(CheckIn, venue.dataset)}"
            " WHERE venue_id = %s AND time >= %s AND time < %s AND person_id = ANY(%s::bigint[])",
            [start, length.total_seconds(), venue.pk, start, moment + periods_after * length, list(circle_of)],
        )
        for key, period in cursor.fetchall():
            counts[circle_of[key], period] += 1
    return counts
