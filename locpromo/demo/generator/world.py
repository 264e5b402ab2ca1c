"""Cities put on the globe and the calendar, as tables."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from locpromo.demo.generator.catalogue import CITY_CENTRES
from locpromo.demo.generator.city import build_city, describe_venues
from locpromo.demo.generator.people import draw_friendships, draw_people
from locpromo.demo.generator.visits import DAYS_IN_YEAR, SECONDS_PER_DAY, VisitGenerator
from locpromo.errors import Refusal
from locpromo.intake.tables import CHECKINS, Tables

DEFAULT_END = datetime(2026, 1, 1, tzinfo=UTC)
KM_PER_DEGREE = 111.2


def generate(
    *,
    people: int = 3000,
    seed: int = 0,
    venues: int | None = None,
    checkins: int | None = None,
    friendships: int | None = None,
    cities: int = 1,
    end: datetime | None = None,
) -> Tables:
    """Generate cities, with their check-ins of the year before `end`.

    By default that is a fixed day, so that a random `seed` always gives the same tables.
    Sizes left out scale with `people`. They are met exactly unless there are too few people to hold them.
    """
    venues = max(people * 4 // 5, 12 * cities) if venues is None else venues
    checkins = people * 100 // 3 if checkins is None else checkins
    friendships = people * 4 if friendships is None else friendships
    if not 1 <= cities <= min(people, venues, checkins) or friendships < 0:
        raise Refusal("A demo needs at least one city, and at least one person, venue and check-in for each city.")
    random = np.random.default_rng(seed)
    shares = np.arange(1, cities + 1) ** -0.6
    sizes = [1 + _split(total - cities, shares) for total in (people, venues, checkins)] + [_split(friendships, shares)]
    first_person, first_venue = (np.cumsum(size) - size for size in sizes[:2])
    visits, places, pairs = [], [], []
    for number, size in enumerate(zip(*sizes, strict=True)):
        visited, place, pair = _city(random, number, (end or DEFAULT_END).astimezone(UTC), *size)
        visits.append(visited + np.array([first_person[number], first_venue[number], 0]))
        places.append(place)
        pairs.append(pair + first_person[number])
    person, venue, time = np.concatenate(visits).T
    user_ids, venue_ids = _ids("u", people), _ids("v", venues)
    order, (one, other) = np.argsort(time, kind="stable"), np.concatenate(pairs).T
    return Tables(
        pl.DataFrame([user_ids[person[order]], venue_ids[venue[order]], pl.Series(time[order] * 10**6)], CHECKINS),
        pl.concat(places, rechunk=True).insert_column(0, venue_ids.alias("venue_id")),
        pl.DataFrame({"user_id": user_ids[one], "friend_id": user_ids[other]}),
    )


def _split(total: int, shares: np.ndarray) -> np.ndarray:
    return np.diff(np.round(total * np.cumsum(shares) / shares.sum()).astype(int), prepend=0)


def _ids(prefix: str, count: int) -> pl.Series:
    return (prefix + pl.int_range(1, count + 1, eager=True).cast(pl.String)).alias("")


def _city(
    random: np.random.Generator, number: int, end: datetime, people: int, venues: int, checkins: int, friendships: int
) -> tuple[np.ndarray, pl.DataFrame, np.ndarray]:
    """Generate one city: rows of (person, venue, seconds since 1970), the venues, and rows of (person, friend)."""
    city = build_city(random, venues)
    residents = draw_people(random, city, people)
    pairs = draw_friendships(random, residents, friendships)
    ring, site = divmod(number, len(CITY_CENTRES))
    lat, lon, zone = CITY_CENTRES[site]
    position = city.position + 35 * np.sqrt(ring) * np.exp(2.4j * ring)  # further cities are neighbours of the first
    place = pl.DataFrame(
        {
            "lat": (lat + position.imag / KM_PER_DEGREE).round(6),
            "lon": (lon + position.real / KM_PER_DEGREE / np.cos(np.radians(lat))).round(6),
        }
    ).hstack(describe_venues(random, city.kind))

    start = end.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS_IN_YEAR - 1)
    noons = (start.replace(hour=12, tzinfo=ZoneInfo(zone)) + timedelta(days=day) for day in range(DAYS_IN_YEAR))
    midnights = np.array([int(noon.timestamp()) - SECONDS_PER_DAY // 2 for noon in noons])
    generator = VisitGenerator(random, city, residents, pairs, start.weekday())
    person, venue, local = generator.visits(checkins * 9 // 8 + 20)  # spares, for repeats and those outside the year
    day, second = np.divmod(local, SECONDS_PER_DAY)
    rows = pl.DataFrame({"person": person, "venue": venue, "time": midnights[day % DAYS_IN_YEAR] + second})
    rows = rows.filter(pl.Series((day >= 0) & (day < DAYS_IN_YEAR)), pl.col("time") < end.timestamp())
    rows = rows.unique(maintain_order=True)
    # Each person's first row is kept before any other, so that everyone appears.
    priority = random.random(len(rows)) - rows["person"].is_first_distinct().to_numpy()
    return rows.to_numpy()[np.argsort(priority)[:checkins]], place, pairs
