"""What a venue's owner may learn of its customers.

Every figure rests on at least `crowd` distinct people, or else is None, and counts are rounded to multiples of
`crowd`, so that subtracting one figure from another does not give back a hidden one. A pattern is reported only where
chance explains it neither person by person nor date by date, so that no regular, party or single event makes one.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.significance import chance_range, counts_by

UNITS = {"week": "w", "month": "mo", "quarter": "q"}
PERIODS = 12
PERIODS_COMPARED = {"week": 4, "month": 3, "quarter": 2}  # against as many before
YEAR = timedelta(weeks=52)
ERROR_RATE = 0.05  # how often chance may pass for a trend; and, likewise, for any pattern among days and hours
RUSH_HOURS = 12  # a rush stands out among this many of the busiest hours, since any hour does beside the night
LULL_HOURS = 4  # how far on each side the busier hours may be
FEWEST_PEERS = 3


def rounded(count: float, crowd: int) -> int:
    return crowd * int(count / crowd + 0.5)


def blurred(count: float, people: float, crowd: int) -> int | None:
    return rounded(count, crowd) if people >= crowd else None


def share_of(part: int, whole: int, crowd: int) -> float | None:
    """To the nearest 5%. The rest must be a crowd too, since "all of them" speaks of each one."""
    return min(max(round(20 * part / whole), 1), 19) / 20 if min(part, whole - part) >= crowd else None


@dataclass(frozen=True)
class Calendar:
    """The days that the data covers in full, by a venue's clocks."""

    first: date
    until: date  # the day after the last, a Monday
    zone: ZoneInfo

    @property
    def last(self) -> date:
        return self.until - timedelta(days=1)

    @property
    def year_start(self) -> date:
        """The Monday on which the latest 52 whole weeks begin, or as many as there are."""
        return max(self.until - YEAR, self.first + timedelta(days=-self.first.weekday() % 7))

    def midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone)

    def edges(self, unit: str) -> list[date]:
        """Where each of the latest whole periods begins, and where the last one ends."""
        step = UNITS[unit]
        end = pl.Series([self.until]).dt.truncate(f"1{step}")
        days = pl.date_range(end.dt.offset_by(f"-{PERIODS}{step}")[0], end[0], f"1{step}", eager=True)
        return [day for day in days if day >= self.first]


@dataclass(frozen=True)
class Period:
    start: date
    visits: int | None
    new: int | None
    returning: int | None


@dataclass(frozen=True)
class Timeline:
    unit: str
    periods: list[Period]
    detailed: bool  # most periods hold two crowds, so rounding leaves their shape


@dataclass(frozen=True)
class Change:
    """The latest periods together, beside as many before them."""

    periods: int
    last_day: date
    visits: int | None
    first_visits: int | None
    visits_before: int | None
    direction: int  # 1 for a rise, -1 for a fall, 0 for no more than chance explains


@dataclass(frozen=True)
class Rhythm:
    hours: list[int | None]  # people. Empty where times are only dates
    weekdays: list[int | None]  # people, from Monday
    busy_days: list[int]
    quiet_days: list[int]
    rush_hours: list[int]
    lull_hour: int | None


@dataclass(frozen=True)
class Standing:
    venues: int
    customers: int | None
    typical_customers: int | None
    ahead_of: int | None
    behind: int | None
    came_back: float | None
    typical_came_back: float | None


def timeline(visits: pl.DataFrame, calendar: Calendar, crowd: int) -> Timeline:
    """By week, or where weeks are too thin by month or quarter. `visits` has person and seconds, in order of time."""
    options = [timeline_by(unit, visits, calendar, crowd) for unit in UNITS]
    detailed = (option for option in options if option.detailed)
    return next(detailed, max(options, key=lambda option: sum(bool(period.visits) for period in option.periods)))


def timeline_by(unit: str, visits: pl.DataFrame, calendar: Calendar, crowd: int) -> Timeline:
    days = calendar.edges(unit)
    periods, ample = [], 0
    for day, within in zip(days, _by_period(visits, days, calendar), strict=False):
        people, newcomers = within["person"].n_unique(), int(within["first"].sum())
        ample += people >= 2 * crowd
        total, new, returning = blurred(len(within), people, crowd), None, None
        # Either part is the total less the other, so both are shown or neither.
        if total and min(newcomers, within.filter(~pl.col("first"))["person"].n_unique()) >= crowd:
            new = min(rounded(newcomers, crowd), total - crowd)
            returning = total - new
        periods.append(Period(day, total, new, returning))
    return Timeline(unit, periods, detailed=2 * ample > len(periods))


def change(shown: Timeline, visits: pl.DataFrame, calendar: Calendar, crowd: int) -> Change | None:
    """Sum up the end of a timeline, its hidden periods included."""
    if not shown.periods:
        return None
    days, span = calendar.edges(shown.unit), min(PERIODS_COMPARED[shown.unit], len(shown.periods))
    parts = _by_period(visits, days, calendar)
    now, periods = parts[-span:], shown.periods[-span:]
    total = _total(now, [period.visits for period in periods], crowd)

    first_visits = None
    newcomers = sum(int(part["first"].sum()) for part in now)
    returns = [part.filter(~pl.col("first")) for part in now]
    if total and _total(returns, [period.returning for period in periods], crowd):
        first_visits = blurred(newcomers, newcomers, crowd)

    total_before, direction = None, 0
    if len(parts) >= 2 * span:
        before = parts[-2 * span : -span]
        total_before = _total(before, [period.visits for period in shown.periods[-2 * span : -span]], crowd)
        if total and total_before:
            direction = _direction(pl.concat(before), pl.concat(now), days[-2 * span - 1], days[-span - 1], crowd)
    return Change(span, days[-1] - timedelta(days=1), total, first_visits, total_before, direction)


def _by_period(visits: pl.DataFrame, days: list[date], calendar: Calendar) -> list[pl.DataFrame]:
    """Split the visits at the days, and mark each person's `first`."""
    marked = visits.with_columns(first=pl.col("person").is_first_distinct(), day=_local(calendar.zone).dt.date())
    edges = np.searchsorted(visits["seconds"].to_numpy(), [calendar.midnight(day).timestamp() for day in days])
    return [marked[start:stop] for start, stop in pairwise(edges.tolist())]


def _total(parts: list[pl.DataFrame], shown: list[int | None], crowd: int) -> int | None:
    """Count the visits of several periods, unless taking away the `shown` ones would leave a few people's visits."""
    visits = pl.concat(parts)
    rest = pl.concat([visits.clear(), *(part for part, count in zip(parts, shown, strict=True) if count is None)])
    lost_in_rounding = len(rest) < crowd
    if lost_in_rounding or rest["person"].n_unique() >= crowd:
        return blurred(len(visits), visits["person"].n_unique(), crowd)
    return None


def _direction(before: pl.DataFrame, now: pl.DataFrame, began_before: date, began: date, crowd: int) -> int:
    visits = pl.concat(
        part.select("person", occasion=(pl.col("day") - start).dt.total_days(), slot=slot)
        for slot, (part, start) in enumerate([(before, began_before), (now, began)])
    )
    least, most = _chance_range(visits, [0, 1], ERROR_RATE / 2)
    fewest_now, most_now = _bounds(rounded(len(now), crowd), crowd)
    if fewest_now > most:
        return 1
    return -1 if most_now < least else 0


def rhythm(visits: pl.DataFrame, zone: ZoneInfo, crowd: int) -> Rhythm:
    """Count the people seen in each hour and on each weekday. Visits would trace one regular's habits.

    The visits are those of whole weeks.
    """
    local = _local(zone)
    by_day = _once_each(visits, slot=local.dt.weekday() - 1, occasion=local.dt.date().dt.truncate("1w"))
    by_hour = _once_each(visits, slot=local.dt.hour(), occasion=local.dt.date())
    weekdays, hours = _people(by_day, 7, crowd), _people(by_hour, 24, crowd)
    error_rate = ERROR_RATE / 3  # each for the days, the rush and the lull
    least, most = _chance_range(by_day, list(range(7)), error_rate / (2 * 7))
    busy = [day for day, count in enumerate(weekdays) if _bounds(count, crowd)[0] > most]
    quiet = [day for day, count in enumerate(weekdays) if _bounds(count, crowd)[1] < least]
    # Dates with no time of day are stored as midnights, of which summer time makes two.
    if (visits["seconds"] % SECONDS_PER_DAY).n_unique() <= 2:
        return Rhythm([], weekdays, busy, quiet, [], None)
    rush, lull = _rush(by_hour, hours, error_rate, crowd), _lull(by_hour, hours, error_rate, crowd)
    return Rhythm(hours, weekdays, busy, quiet, rush, lull)


def _once_each(visits: pl.DataFrame, slot: pl.Expr, occasion: pl.Expr) -> pl.DataFrame:
    """Keep each person's latest visit in each slot."""
    slotted = visits.select("person", slot=slot.cast(pl.Int64), occasion=occasion.cast(pl.Int64))
    return slotted.unique(["person", "slot"], keep="last")


def _people(seen: pl.DataFrame, slots: int, crowd: int) -> list[int | None]:
    return [blurred(count, count, crowd) for count in np.bincount(seen["slot"].to_numpy(), minlength=slots).tolist()]


def _rush(seen: pl.DataFrame, hours: list[int | None], error_rate: float, crowd: int) -> list[int]:
    busiest = np.argsort(-np.bincount(seen["slot"].to_numpy(), minlength=24), kind="stable")[:RUSH_HOURS]
    _, most = _chance_range(seen, busiest.tolist(), error_rate / 24)
    return [hour for hour, count in enumerate(hours) if _bounds(count, crowd)[0] > most]


def _lull(seen: pl.DataFrame, hours: list[int | None], error_rate: float, crowd: int) -> int | None:
    """Find the deepest dip between busier hours. The quietest hour of all is usually one when the venue is shut."""
    people = [count or 0 for count in hours]

    def peaks(hour: int) -> list[int]:
        sides = ([(hour + side * step) % 24 for step in range(1, LULL_HOURS + 1)] for side in (-1, 1))
        return [max(side, key=people.__getitem__) for side in sides]

    def depth(hour: int) -> float:
        return min(people[peak] for peak in peaks(hour)) ** 0.5 - people[hour] ** 0.5

    dip = max((hour for hour in range(24) if people[hour]), key=depth, default=None)
    if dip is None:
        return None
    least = min(_chance_range(seen, [dip, peak], error_rate / (24 * LULL_HOURS))[0] for peak in peaks(dip))
    return dip if _bounds(people[dip], crowd)[1] < least else None


def _chance_range(events: pl.DataFrame, slots: list[int], tail: float) -> tuple[int, int]:
    """Find what chance gives one of these slots, whether events hang together by `person` or by `occasion`."""
    within = events.filter(pl.col("slot").is_in(slots))
    slot = np.searchsorted(sorted(slots), within["slot"].to_numpy())
    ranges = [
        chance_range(counts_by(within[unit].to_numpy(), slot, len(slots)), tail) for unit in ("person", "occasion")
    ]
    return min(least for least, _ in ranges), max(most for _, most in ranges)


def _bounds(shown: int | None, crowd: int) -> tuple[int, int]:
    """The least and most that a shown count stands for. Going by these, equal bars get equal words."""
    return (shown - crowd // 2, shown + crowd // 2) if shown else (0, crowd - 1)


def _local(zone: ZoneInfo) -> pl.Expr:
    return pl.from_epoch("seconds").dt.replace_time_zone("UTC").dt.convert_time_zone(zone.key)


def cohort(visits: pl.DataFrame, crowd: int) -> np.ndarray:
    """The customers whose other places may be summed up.

    They join a crowd at a time, so that what changes after one known person's visit is not that person's doing alone.
    There are two crowds or none, since a place that holds a crowd would otherwise be known to hold nearly everyone.
    """
    people = visits["person"].unique(maintain_order=True).to_numpy()
    return people[: len(people) // crowd * crowd if len(people) >= 2 * crowd else 0]


def shared_venues(visitors: np.ndarray, customers: int, crowd: int, limit: int) -> list[tuple[int, int]]:
    """The venues with most of the customers among their `visitors` (venues,), and how many they have at least.

    Counts stop at half of the customers: more would tell where any one of them probably goes.
    """
    floors = np.minimum(visitors, customers // 2) // crowd * crowd
    best = np.argsort(-floors, kind="stable")[:limit]
    return [(int(venue), int(floors[venue])) for venue in best if floors[venue]]


def standing(own: pl.DataFrame, others: pl.DataFrame, venues: int, crowd: int) -> Standing | None:
    """Set a venue's visits beside those of `venues` others, of which three must have a crowd.

    Those with no crowd, or no visit at all, count as smaller than any that has one.
    """

    def customers_of(visits: pl.DataFrame) -> pl.DataFrame:
        span = pl.col("seconds").max() - pl.col("seconds").min()
        return visits.group_by("venue", "person").agg(back=span >= SECONDS_PER_DAY // 2)

    def came_back(customers: pl.DataFrame) -> float | None:
        back, once = customers.filter("back"), customers.filter(~pl.col("back"))
        is_crowd = min(back["person"].n_unique(), once["person"].n_unique()) >= crowd
        return share_of(len(back), len(customers), crowd) if is_crowd else None

    mine, theirs = customers_of(own), customers_of(others)
    sizes = theirs["venue"].unique_counts().to_list()
    if sum(size >= crowd for size in sizes) < FEWEST_PEERS:
        return None
    sizes += [0] * (venues - len(sizes))
    customers, median = blurred(len(mine), len(mine), crowd), float(np.median(sizes))
    shown_sizes = [blurred(size, size, crowd) or 0 for size in sizes]
    return Standing(
        venues=venues,
        customers=customers,
        typical_customers=blurred(median, median, crowd),
        ahead_of=sum(size < customers for size in shown_sizes) if customers else None,
        behind=sum(size > customers for size in shown_sizes) if customers else None,
        came_back=came_back(mine),
        typical_came_back=came_back(theirs),
    )


def interest(lists: np.ndarray, venues: list[int]) -> np.ndarray:
    """(people,) How high the best of some venues stands in each one's list (people, k), or 0 if none is there."""
    return (np.isin(lists, venues) / np.log2(np.arange(lists.shape[1]) + 2)).max(axis=1)
