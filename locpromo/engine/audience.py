"""Statistics of a venue's customers that its owner may see.

Every figure rests on at least `min_group` distinct people, or else is None. Counts are rounded to multiples of
`min_group`, so that subtracting one figure from another does not give back a hidden one. A pattern is reported only
where chance explains it neither person by person nor date by date, so that no regular, party or single event makes one.

`visits` is always a frame of check-ins with the columns person, venue and seconds (since 1970), in order of time.
"""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.significance import chance_range, counts_by

UNITS = {"week": "w", "month": "mo", "quarter": "q"}  # as Polars writes them
PERIODS_SHOWN = 12
PERIODS_COMPARED = {"week": 4, "month": 3, "quarter": 2}  # against as many before
YEAR = timedelta(weeks=52)
ERROR_RATE = 0.05  # how often chance may pass for a trend; and, likewise, for any pattern among days and hours
RUSH_AMONG_HOURS = 12  # a rush stands out among this many of the busiest hours, since any hour does beside the night
LULL_REACH_HOURS = 4  # how far on each side the busier hours may be
MIN_PEERS = 3  # with `min_group` customers each
MIN_RETURN_SECONDS = SECONDS_PER_DAY // 2  # a sooner check-in is part of the same visit


def rounded(count: float, min_group: int) -> int:
    """Round a count to the nearest multiple of `min_group`."""
    return min_group * int(count / min_group + 0.5)


def rounded_or_hidden(count: float, people: float, min_group: int) -> int | None:
    """Round a count, or give None if fewer than `min_group` people are behind it."""
    return rounded(count, min_group) if people >= min_group else None


def rounded_share(part: int, whole: int, min_group: int) -> float | None:
    """Give a share to the nearest 5%, or None if the part or the rest is under `min_group` people.

    The rest matters too, since "all of them" speaks of each one.
    """
    return min(max(round(20 * part / whole), 1), 19) / 20 if min(part, whole - part) >= min_group else None


@dataclass(frozen=True)
class Calendar:
    """The days that the data covers in full, by a venue's clocks."""

    first: date
    until: date  # the day after the last, a Monday
    zone: ZoneInfo

    @property
    def last(self) -> date:
        """The last day that is covered."""
        return self.until - timedelta(days=1)

    @property
    def year_start(self) -> date:
        """The Monday on which the latest 52 whole weeks begin, or as many as there are."""
        return max(self.until - YEAR, self.first + timedelta(days=-self.first.weekday() % 7))

    def midnight(self, day: date) -> datetime:
        """Give the moment at which a local day begins."""
        return datetime.combine(day, time(), self.zone)

    def edges(self, unit: str) -> list[date]:
        """List the days on which the latest whole periods begin, and the day after the last of them."""
        step = UNITS[unit]
        end = pl.Series([self.until]).dt.truncate(f"1{step}")
        days = pl.date_range(end.dt.offset_by(f"-{PERIODS_SHOWN}{step}")[0], end[0], f"1{step}", eager=True)
        return [day for day in days if day >= self.first]


@dataclass(frozen=True)
class Period:
    """The visits of one week, month or quarter."""

    start: date
    visits: int | None
    new: Annotated[int | None, "First visits."]
    returning: Annotated[int | None, "All other visits."]


@dataclass(frozen=True)
class Timeline:
    """The latest periods of one unit, the oldest first."""

    unit: str
    periods: list[Period]
    is_detailed: bool  # most periods hold twice `min_group` people, so rounding leaves their shape


@dataclass(frozen=True)
class RecentChange:
    """The latest periods together, beside as many before them."""

    periods: int
    last_day: date
    visits: int | None
    first_visits: int | None
    visits_before: int | None
    direction: int  # 1 for a rise, -1 for a fall, 0 for no more than chance explains


@dataclass(frozen=True)
class BusyTimes:
    """How many people come in each hour and on each weekday, and which of those stand out."""

    hours: Annotated[list[int | None], "People, by local hour. Empty if times are only dates."]
    weekdays: Annotated[list[int | None], "People, by day from Monday."]
    busy_days: Annotated[list[int], "Days above the average by more than chance. Monday is 0."]
    quiet_days: Annotated[list[int], "Days below it by more than chance."]
    rush_hours: Annotated[list[int], "Hours above the average of the twelve busiest by more than chance."]
    lull_hour: Annotated[int | None, "An hour below busier ones on both sides by more than chance."]


@dataclass(frozen=True)
class PeerComparison:
    """A venue's customers beside those of similar venues nearby."""

    venues: Annotated[int, "All others within the radius that share a category with it."]
    customers: Annotated[int | None, "In the 52 weeks to `last_day`, or as many as the data covers."]
    typical_customers: Annotated[int | None, "The others' median."]
    ahead_of: Annotated[int | None, "How many of the others had fewer, once counts are rounded."]
    behind: Annotated[int | None, "How many had more."]
    came_back: Annotated[float | None, "The share of customers who came again."]
    typical_came_back: float | None


def timeline(visits: pl.DataFrame, calendar: Calendar, min_group: int) -> Timeline:
    """Count visits by week, or by month or quarter where weeks hold too few people."""
    options = [timeline_by(unit, visits, calendar, min_group) for unit in UNITS]
    detailed = (option for option in options if option.is_detailed)
    return next(detailed, max(options, key=lambda option: sum(bool(period.visits) for period in option.periods)))


def timeline_by(unit: str, visits: pl.DataFrame, calendar: Calendar, min_group: int) -> Timeline:
    """Count all, first and returning visits in each of the latest periods of one of the `UNITS`."""
    days = calendar.edges(unit)
    periods, well_filled = [], 0
    for day, within in zip(days, _by_period(visits, days, calendar), strict=False):
        people, newcomers = within["person"].n_unique(), int(within["first"].sum())
        well_filled += people >= 2 * min_group
        total, new, returning = rounded_or_hidden(len(within), people, min_group), None, None
        # Either part is the total less the other, so both are shown or neither.
        if total and min(newcomers, within.filter(~pl.col("first"))["person"].n_unique()) >= min_group:
            new = min(rounded(newcomers, min_group), total - min_group)
            returning = total - new
        periods.append(Period(day, total, new, returning))
    return Timeline(unit, periods, is_detailed=2 * well_filled > len(periods))


def recent_change(shown: Timeline, visits: pl.DataFrame, calendar: Calendar, min_group: int) -> RecentChange | None:
    """Compare a timeline's last periods, hidden ones included, with as many before them."""
    if not shown.periods:
        return None
    days, span = calendar.edges(shown.unit), min(PERIODS_COMPARED[shown.unit], len(shown.periods))
    parts = _by_period(visits, days, calendar)
    now, periods = parts[-span:], shown.periods[-span:]
    total = _total(now, [period.visits for period in periods], min_group)

    first_visits = None
    newcomers = sum(int(part["first"].sum()) for part in now)
    returns = [part.filter(~pl.col("first")) for part in now]
    if total and _total(returns, [period.returning for period in periods], min_group):
        first_visits = rounded_or_hidden(newcomers, newcomers, min_group)

    total_before, direction = None, 0
    if len(parts) >= 2 * span:
        before = parts[-2 * span : -span]
        total_before = _total(before, [period.visits for period in shown.periods[-2 * span : -span]], min_group)
        if total and total_before:
            direction = _direction(pl.concat(before), pl.concat(now), days[-2 * span - 1], days[-span - 1], min_group)
    return RecentChange(span, days[-1] - timedelta(days=1), total, first_visits, total_before, direction)


def _by_period(visits: pl.DataFrame, days: list[date], calendar: Calendar) -> list[pl.DataFrame]:
    """Split the visits at the days, and mark each person's `first`."""
    marked = visits.with_columns(first=pl.col("person").is_first_distinct(), day=_local(calendar.zone).dt.date())
    edges = np.searchsorted(visits["seconds"].to_numpy(), [calendar.midnight(day).timestamp() for day in days])
    return [marked[start:stop] for start, stop in pairwise(edges.tolist())]


def _total(parts: list[pl.DataFrame], shown: list[int | None], min_group: int) -> int | None:
    """Count the visits of several periods, unless taking away the `shown` ones would leave a few people's visits."""
    visits = pl.concat(parts)
    rest = pl.concat([visits.clear(), *(part for part, count in zip(parts, shown, strict=True) if count is None)])
    lost_in_rounding = len(rest) < min_group
    if lost_in_rounding or rest["person"].n_unique() >= min_group:
        return rounded_or_hidden(len(visits), visits["person"].n_unique(), min_group)
    return None


def _direction(before: pl.DataFrame, now: pl.DataFrame, began_before: date, began: date, min_group: int) -> int:
    """Give 1 if visits rose by more than chance, -1 if they fell so, and otherwise 0."""
    visits = pl.concat(
        part.select("person", occasion=(pl.col("day") - start).dt.total_days(), slot=slot)
        for slot, (part, start) in enumerate([(before, began_before), (now, began)])
    )
    least, most = _chance_range(visits, [0, 1], ERROR_RATE / 2)
    fewest_now, most_now = _bounds(rounded(len(now), min_group), min_group)
    if fewest_now > most:
        return 1
    return -1 if most_now < least else 0


def busy_times(visits: pl.DataFrame, zone: ZoneInfo, min_group: int) -> BusyTimes:
    """Count the people seen in each local hour and on each weekday, from the visits of whole weeks.

    People are counted, since visits would trace one regular's habits.
    """
    local = _local(zone)
    by_day = _once_each(visits, slot=local.dt.weekday() - 1, occasion=local.dt.date().dt.truncate("1w"))
    by_hour = _once_each(visits, slot=local.dt.hour(), occasion=local.dt.date())
    weekdays, hours = _people(by_day, 7, min_group), _people(by_hour, 24, min_group)
    error_rate = ERROR_RATE / 3  # each for the days, the rush and the lull
    least, most = _chance_range(by_day, list(range(7)), error_rate / (2 * 7))
    busy = [day for day, count in enumerate(weekdays) if _bounds(count, min_group)[0] > most]
    quiet = [day for day, count in enumerate(weekdays) if _bounds(count, min_group)[1] < least]
    # Dates with no time of day are stored as midnights, of which summer time makes two.
    if (visits["seconds"] % SECONDS_PER_DAY).n_unique() <= 2:
        return BusyTimes([], weekdays, busy, quiet, [], None)
    rush, lull = _rush(by_hour, hours, error_rate, min_group), _lull(by_hour, hours, error_rate, min_group)
    return BusyTimes(hours, weekdays, busy, quiet, rush, lull)


def _once_each(visits: pl.DataFrame, slot: pl.Expr, occasion: pl.Expr) -> pl.DataFrame:
    """Keep each person's latest visit in each slot."""
    slotted = visits.select("person", slot=slot.cast(pl.Int64), occasion=occasion.cast(pl.Int64))
    return slotted.unique(["person", "slot"], keep="last")


def _people(seen: pl.DataFrame, slots: int, min_group: int) -> list[int | None]:
    counts = np.bincount(seen["slot"].to_numpy(), minlength=slots).tolist()
    return [rounded_or_hidden(count, count, min_group) for count in counts]


def _rush(seen: pl.DataFrame, hours: list[int | None], error_rate: float, min_group: int) -> list[int]:
    """List the hours that are busier than the other busy ones by more than chance."""
    busiest = np.argsort(-np.bincount(seen["slot"].to_numpy(), minlength=24), kind="stable")[:RUSH_AMONG_HOURS]
    _, most = _chance_range(seen, busiest.tolist(), error_rate / 24)
    return [hour for hour, count in enumerate(hours) if _bounds(count, min_group)[0] > most]


def _lull(seen: pl.DataFrame, hours: list[int | None], error_rate: float, min_group: int) -> int | None:
    """Find the deepest dip between busier hours. The quietest hour of all is usually one when the venue is shut."""
    people = [count or 0 for count in hours]

    def peaks(hour: int) -> list[int]:
        sides = ([(hour + side * step) % 24 for step in range(1, LULL_REACH_HOURS + 1)] for side in (-1, 1))
        return [max(side, key=people.__getitem__) for side in sides]

    def depth(hour: int) -> float:
        return min(people[peak] for peak in peaks(hour)) ** 0.5 - people[hour] ** 0.5

    dip = max((hour for hour in range(24) if people[hour]), key=depth, default=None)
    if dip is None:
        return None
    least = min(_chance_range(seen, [dip, peak], error_rate / (24 * LULL_REACH_HOURS))[0] for peak in peaks(dip))
    return dip if _bounds(people[dip], min_group)[1] < least else None


def _chance_range(events: pl.DataFrame, slots: list[int], tail: float) -> tuple[int, int]:
    """Find what chance gives one of these slots, whether events hang together by `person` or by `occasion`."""
    within = events.filter(pl.col("slot").is_in(slots))
    slot = np.searchsorted(sorted(slots), within["slot"].to_numpy())
    ranges = [
        chance_range(counts_by(within[unit].to_numpy(), slot, len(slots)), tail) for unit in ("person", "occasion")
    ]
    return min(least for least, _ in ranges), max(most for _, most in ranges)


def _bounds(shown: int | None, min_group: int) -> tuple[int, int]:
    """Give the least and most that a shown count stands for. Going by these, equal bars get equal words."""
    return (shown - min_group // 2, shown + min_group // 2) if shown else (0, min_group - 1)


def _local(zone: ZoneInfo) -> pl.Expr:
    return pl.from_epoch("seconds").dt.replace_time_zone("UTC").dt.convert_time_zone(zone.key)


def cohort(visits: pl.DataFrame, min_group: int) -> np.ndarray:
    """List the keys of the customers whose other places may be summed up, in order of first visit.

    They join `min_group` at a time, so that what changes after one known person's visit is not that person's doing
    alone. There are two such groups or none, since a place that is shown would otherwise hold nearly everyone.
    """
    people = visits["person"].unique(maintain_order=True).to_numpy()
    return people[: len(people) // min_group * min_group if len(people) >= 2 * min_group else 0]


def shared_venues(visitors: np.ndarray, customers: int, min_group: int, limit: int) -> list[tuple[int, int]]:
    """List the venues that most of the customers visit, as (index, a lower bound on how many do).

    `visitors` (venues,) counts the customers who have been to each. Counts stop at half of the customers: more would
    tell where any one of them probably goes.
    """
    floors = np.minimum(visitors, customers // 2) // min_group * min_group
    best = np.argsort(-floors, kind="stable")[:limit]
    return [(int(venue), int(floors[venue])) for venue in best if floors[venue]]


def compare_with_peers(own: pl.DataFrame, others: pl.DataFrame, venues: int, min_group: int) -> PeerComparison | None:
    """Compare a venue's visits with those of `venues` others, or give None if too few have `min_group` customers.

    Those with fewer customers, or with no visit at all, count as smaller than any that has that many.
    """

    def customers_of(visits: pl.DataFrame) -> pl.DataFrame:
        span = pl.col("seconds").max() - pl.col("seconds").min()
        return visits.group_by("venue", "person").agg(back=span >= MIN_RETURN_SECONDS)

    def came_back(customers: pl.DataFrame) -> float | None:
        back, once = customers.filter("back"), customers.filter(~pl.col("back"))
        has_enough = min(back["person"].n_unique(), once["person"].n_unique()) >= min_group
        return rounded_share(len(back), len(customers), min_group) if has_enough else None

    mine, theirs = customers_of(own), customers_of(others)
    sizes = theirs["venue"].unique_counts().to_list()
    if sum(size >= min_group for size in sizes) < MIN_PEERS:
        return None
    sizes += [0] * (venues - len(sizes))
    customers, median = rounded_or_hidden(len(mine), len(mine), min_group), float(np.median(sizes))
    shown_sizes = [rounded_or_hidden(size, size, min_group) or 0 for size in sizes]
    return PeerComparison(
        venues=venues,
        customers=customers,
        typical_customers=rounded_or_hidden(median, median, min_group),
        ahead_of=sum(size < customers for size in shown_sizes) if customers else None,
        behind=sum(size > customers for size in shown_sizes) if customers else None,
        came_back=came_back(mine),
        typical_came_back=came_back(theirs),
    )


def rank_weights(lists: np.ndarray, venues: list[int]) -> np.ndarray:
    """Weigh each person by the best rank of any of `venues` in their list, as in DCG, or 0 if none is in it.

    `lists` is (people, k) venue numbers, the best first. The result is (people,).
    """
    return (np.isin(lists, venues) / np.log2(np.arange(lists.shape[1]) + 2)).max(axis=1)
