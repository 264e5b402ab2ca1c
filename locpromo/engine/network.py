"""The one input of every model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from locpromo.engine.geo import to_points
from locpromo.engine.period import data_period
from locpromo.engine.private_places import place_kind
from locpromo.engine.sparse import Csr
from locpromo.engine.store import stored

SECONDS_PER_HOUR = 3600
SECONDS_PER_DAY = 24 * SECONDS_PER_HOUR

ZoneFinder = Callable[[float, float], str]  # from latitude and longitude to a name such as "Europe/Paris"


class NetworkArrays(NamedTuple):
    """The fields of a `Network` that kernels read most."""

    friends: Csr
    visits: Csr
    visitors: Csr
    points: np.ndarray


@stored("network")
class Network:
    """Check-ins, venues and friendships as arrays. People and venues are numbered from 0.

    Check-ins are ordered by person, then time, then import order. A person may have no check-in, and then has no
    friends either. A venue may have no visitor. CSR arrays have sorted int32 indices.
    """

    person: np.ndarray  # (check-ins,) int32
    venue: np.ndarray  # (check-ins,) int32
    time: np.ndarray  # (check-ins,) int64, seconds since 1970 in UTC
    trail_start: np.ndarray  # (people + 1,) int64, where each person's check-ins begin
    lat: np.ndarray  # (venues,) degrees
    lon: np.ndarray  # (venues,) degrees
    points: np.ndarray  # (venues, 3) km
    zones: np.ndarray  # (venues,) int16, each one's time zone as a position in `zone_names`
    zone_names: tuple[str, ...]
    categories: sp.csr_array  # venues × categories, of ones
    category_names: tuple[str, ...]
    friends: sp.csr_array  # people × people, of ones, symmetric
    visits: sp.csr_array  # people × venues, float32 counts of check-ins
    visitors: sp.csr_array  # the transpose of `visits`

    @classmethod
    def build(
        cls,
        *,
        people: int,
        person: ArrayLike,
        venue: ArrayLike,
        time: ArrayLike,
        lat: ArrayLike,
        lon: ArrayLike,
        friendships: tuple[ArrayLike, ArrayLike] = ((), ()),
        venue_categories: tuple[ArrayLike, ArrayLike] = ((), ()),
        category_names: Sequence[str] = (),
        zone_at: ZoneFinder | None = None,
    ) -> Self:
        """Build from check-ins in import order, (person, friend) pairs in any direction, and (venue, category) pairs.

        Pass `locpromo.intake.zones.zone_at` to look up the venues' time zones. Otherwise all are in UTC.
        """
        person, venue, time = np.asarray(person, np.int32), np.asarray(venue, np.int32), np.asarray(time, np.int64)
        lat, lon = np.array(lat, float), np.array(lon, float)
        order = np.lexsort((time, person))
        names = map(zone_at, lat.tolist(), lon.tolist()) if zone_at else ["UTC"] * len(lat)
        numbers: dict[str, int] = {}
        return cls(
            zones=np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int16),
            zone_names=tuple(numbers),
            lat=lat,
            lon=lon,
            points=to_points(lat, lon),
            categories=ones_at(*venue_categories, shape=(len(lat), len(category_names))),
            category_names=tuple(category_names),
            **_checkin_fields(person[order], venue[order], time[order], friendships, shape=(people, len(lat))),
        )

    def where(self, kept: np.ndarray) -> Self:
        """Keep the same people and venues, with only the check-ins in a (check-ins,) mask."""
        checkins = self.person[kept], self.venue[kept], self.time[kept]
        return replace(self, **_checkin_fields(*checkins, self.friends.tocoo().coords, shape=self.visits.shape))

    def with_friendships(self, person: ArrayLike, friend: ArrayLike) -> Self:
        """Replace the friendships with these pairs."""
        return replace(self, **_checkin_fields(self.person, self.venue, self.time, (person, friend), self.visits.shape))

    def before(self, cut: int) -> Self:
        """Keep the check-ins before a time, in seconds since 1970."""
        return self.where(self.time < cut)

    def time_at(self, share: float) -> int:
        """Find the cut that has `share` of the check-ins before it, or fewer where times tie."""
        position = min(int(len(self.time) * share), len(self.time) - 1)
        return int(np.partition(self.time, position)[position])

    def trail(self, person: int) -> slice:
        """Locate one person's check-ins in `person`, `venue` and `time`."""
        return slice(self.trail_start[person], self.trail_start[person + 1])

    @property
    def people(self) -> int:
        return len(self.trail_start) - 1

    @property
    def venues(self) -> int:
        return len(self.lat)

    @property
    def arrays(self) -> NetworkArrays:
        """View the network as kernels take it."""
        return NetworkArrays(Csr.of(self.friends), Csr.of(self.visits), Csr.of(self.visitors), self.points)

    @cached_property
    def active(self) -> np.ndarray:
        """Mark who has a check-in, as (people,). Nobody else takes part in any model."""
        return np.diff(self.trail_start) > 0

    @cached_property
    def visitor_counts(self) -> np.ndarray:
        """Count the people who have been to each venue, as (venues,)."""
        return np.diff(self.visitors.indptr)

    @cached_property
    def checkins_by_visit(self) -> tuple[np.ndarray, np.ndarray]:
        """Group the check-ins by entry of `visits`: their positions, earliest first, and where each group starts."""
        order = np.argsort(self.person.astype(np.int64) * self.venues + self.venue, kind="stable")
        return order, np.r_[0, np.cumsum(self.visits.data, dtype=np.int64)]

    @property
    def first_checkins(self) -> np.ndarray:
        """Find the position of the first check-in of each entry of `visits`."""
        order, start = self.checkins_by_visit
        return order[start[:-1]]

    @cached_property
    def place_kinds(self) -> np.ndarray:
        """Classify each venue, as (venues,) values of `PlaceKind`."""
        return place_kinds(self.categories, self.category_names)

    @cached_property
    def checkins_by_day(self) -> tuple[np.ndarray, np.ndarray]:
        """List the days that have a check-in, counted from 1970 in UTC, and how many each has."""
        day = self.time // SECONDS_PER_DAY
        first = day.min(initial=0)
        counts = np.bincount(day - first)
        return first + np.flatnonzero(counts), counts[counts > 0]

    @cached_property
    def period(self) -> tuple[int, int]:
        """Find the first and last second of the days that the data covers. Check-ins outside them are *strays*."""
        return period_in_seconds(*self.checkins_by_day)

    @cached_property
    def start(self) -> int:
        """Find the time of the earliest check-in that is no stray."""
        return int(self.time.min(where=self.time >= self.period[0], initial=self.period[1]))

    @cached_property
    def now(self) -> int:
        """Find the latest time that is no stray. Research data ends years ago, so models never look at the clock."""
        return int(self.time.max(where=self.time <= self.period[1], initial=self.period[0]))

    def age(self, times: np.ndarray) -> np.ndarray:
        """Count the seconds from each time to `now`. A stray counts as made at the nearer end of the data."""
        return self.now - np.clip(times, self.start, self.now)

    def without_strays(self) -> Self:
        """Leave out the stray check-ins, so that no cut or sample that a model learns from depends on them."""
        return self._trimmed or self

    @cached_property
    def _trimmed(self) -> Self | None:
        inside = (self.time >= self.start) & (self.time <= self.now)
        return None if inside.all() else self.where(inside)


def period_in_seconds(days: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """Turn `data_period` into its first and last second, or zeros where there is no check-in."""
    if not len(days):
        return 0, 0
    first, last = data_period(days, counts)
    return first * SECONDS_PER_DAY, (last + 1) * SECONDS_PER_DAY - 1


def place_kinds(categories: sp.csr_array, names: Sequence[str]) -> np.ndarray:
    """Classify each row of a venues × categories matrix, working out each distinct set of categories once."""
    fingerprints = categories @ np.random.default_rng(0).random(len(names))
    _, examples, group = np.unique(fingerprints, return_index=True, return_inverse=True)
    rows = (categories.indices[categories.indptr[venue] : categories.indptr[venue + 1]] for venue in examples)
    return np.array([place_kind(names[category] for category in row) for row in rows], np.int8)[group]


def _checkin_fields(
    person: np.ndarray,
    venue: np.ndarray,
    time: np.ndarray,
    friendships: tuple[ArrayLike, ArrayLike],
    shape: tuple[int, int],
) -> dict[str, Any]:
    """Work out the fields of a network that depend on its check-ins, which come in order."""
    people = shape[0]
    checkins = np.bincount(person, minlength=people)
    one, other = (np.asarray(end, np.int32) for end in friendships)
    real = (checkins[one] > 0) & (checkins[other] > 0) & (one != other)
    one, other = one[real], other[real]
    visits = sp.csr_array((np.ones(len(person), np.float32), (person, venue)), shape=shape)
    return {
        "person": person,
        "venue": venue,
        "time": time,
        "trail_start": np.concatenate([[0], np.cumsum(checkins)]),
        "friends": ones_at(np.r_[one, other], np.r_[other, one], shape=(people, people)),
        "visits": visits,
        "visitors": visits.T.tocsr(),
    }


def ones_at(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> sp.csr_array:
    """Make a float32 array with a 1 at each (row, column)."""
    rows, columns = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    matrix = sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1  # repeated pairs were summed
    return matrix
