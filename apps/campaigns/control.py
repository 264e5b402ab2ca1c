"""The control group: laid out before launch, drawn at launch, and measured once, after the end."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
from django.db import connection, transaction
from django.utils import timezone

from apps.campaigns.models import SHORTEST_WATCH, Campaign, Circle
from apps.datasets import partitions
from apps.datasets.models import MIN_GROUP_SIZE, CheckIn, Dataset, Venue
from apps.datasets.tombstones import erased_numbers
from apps.training import serving
from locpromo.engine import lift
from locpromo.errors import Refusal

FEWEST_SEEDS = 10
LATE_CHECKINS = timedelta(days=1)
LOOK_BACK = timedelta(days=180)


@dataclass(frozen=True)
class Layout:
    """Paired circles, with people as keys."""

    venue: Venue
    circles: list[lift.Circle]

    def detectable(self, length: timedelta) -> int | None:
        """The fewest extra visitors that a campaign of this length would probably show."""
        people = [circle.people for circle in self.circles]
        until = min(timezone.now(), _data_reaches(self.venue.dataset))
        earlier = _visitors(self.venue, people, until, max(length, SHORTEST_WATCH), after=0)
        return lift.minimum_detectable(np.array([len(each) for each in people]), earlier)

    def draw(self, random: np.random.Generator) -> list[Circle]:
        held_back = lift.hold_back(len(self.circles) // 2, random).tolist()
        return [
            Circle(pair=at // 2, held_back=held_back[at], seeds=circle.seeds.tolist(), people=circle.people.tolist())
            for at, circle in enumerate(self.circles)
        ]


def lay_out(venue: Venue, seed_keys: list[int]) -> Layout:
    """By the friendships that the plan was made with, which may be inferred."""
    if len(seed_keys) < FEWEST_SEEDS:
        raise Refusal(f"A fair comparison needs a plan of at least {FEWEST_SEEDS} people.")
    dataset = venue.dataset
    network, erased = serving.load_with_fallback(serving.run_to_serve(dataset)).network, erased_numbers(dataset)
    numbers = np.array(seed_keys, np.int64) - dataset.key(0)
    found = lift.pair_circles(network.friends, numbers, erased[erased < network.people])
    if sum(len(smaller.people) for smaller in found[::2]) < MIN_GROUP_SIZE:
        raise Refusal("These people are too few, or too closely tied, for a fair comparison. Plan for more people.")
    circles = [lift.Circle(*(dataset.key(each.astype(np.int64)) for each in (c.seeds, c.people))) for c in found]
    return Layout(venue, circles)


def check_alone(venue: Venue, opens_at: datetime, closes_at: datetime) -> None:
    """Two comparisons at once would disturb each other, and many would let an owner average the blur away."""
    until = max(closes_at, opens_at + SHORTEST_WATCH)
    for other in Campaign.objects.begun().filter(venue=venue, held_back__gt=0, opens_at__lt=until):
        if other.watched_until > opens_at:
            last = other.day_of(other.watched_until - timedelta(microseconds=1))
            raise Refusal(
                f"“{other}” has a control group until {last.day} {last:%b %Y}, and a venue has one at a time."
                " Start after that day, or hold nobody back."
            )


def measure(campaign: Campaign, random: np.random.Generator | None = None) -> None:
    """Fill in `measurement`, if the check-ins now cover the campaign. It never changes, so no count is seen to move."""
    if campaign.measurement or not campaign.held_back or campaign.closes_at <= campaign.opens_at:
        return
    until = campaign.watched_until
    if timezone.now() < until + LATE_CHECKINS or _data_reaches(campaign.dataset) < until or _has_gaps(campaign):
        return
    with transaction.atomic():
        campaign.measurement = Campaign.objects.select_for_update().get(pk=campaign.pk).measurement
        if campaign.measurement:
            return
        random = random or np.random.default_rng()
        circles = list(campaign.circles.order_by("pair", "held_back"))
        people = [np.array(circle.people, np.int64) for circle in circles]
        counts = _visitors(campaign.venue, people, campaign.opens_at, until - campaign.opens_at, after=1)
        held_back = np.array([circle.held_back for circle in circles])
        campaign.measurement = {
            "differences": lift.pair_differences(counts[:, -1], counts[:, :-1], held_back, random).tolist(),
            "visitors": float(counts[:, -1].sum() + random.normal(0, lift.NOISE_VISITORS)),
            "invited": sum(len(circle.seeds) for circle in circles if not circle.held_back),
        }
        campaign.save(update_fields=["measurement"])
        campaign.circles.all().delete()


def _has_gaps(campaign: Campaign) -> bool:
    """Whether the data set has an empty week during the campaign, as when a file has yet to be imported."""
    bars = (campaign.dataset.summary.timeline or {})["series"][0]
    first, last = (moment.astimezone(UTC).date().isoformat() for moment in (campaign.opens_at, campaign.watched_until))
    during = "".join(
        "+" if count else "-" for day, count in zip(bars["x"], bars["y"], strict=True) if first <= day <= last
    )
    days_in_a_bar = (
        (date.fromisoformat(bars["x"][1]) - date.fromisoformat(bars["x"][0])).days if len(bars["x"]) > 1 else 1
    )
    return "-" * max(7 // days_in_a_bar, 1) in during


def _data_reaches(dataset: Dataset) -> datetime:
    """The start of the day of the latest check-in."""
    last = dataset.summary.period[1] if dataset.summary.period else date(1970, 1, 1)
    return datetime.combine(last, time.min, UTC)


def _visitors(venue: Venue, circles: list[np.ndarray], moment: datetime, length: timedelta, after: int) -> np.ndarray:
    """(circles, periods) How many of each circle checked in, in some periods before a moment and `after` more."""
    before = min(max(LOOK_BACK // length, 3), 12)
    start = moment - before * length
    circle_of = {key: at for at, people in enumerate(circles) for key in people.tolist()}
    counts = np.zeros((len(circles), before + after))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT person_id, floor(date_part('epoch', time - %s) / %s)::int"
            f" FROM {partitions.name_of(CheckIn, venue.dataset)}"
            " WHERE venue_id = %s AND time >= %s AND time < %s AND person_id = ANY(%s::bigint[])",
            [start, length.total_seconds(), venue.pk, start, moment + after * length, list(circle_of)],
        )
        for key, period in cursor.fetchall():
            counts[circle_of[key], period] += 1
    return counts
