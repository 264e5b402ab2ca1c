"""Each venue's visits at a glance. They are the figures of its own page, so comparing the two adds nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby

import polars as pl
from django.db.models import prefetch_related_objects

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.insights import selectors, sentences
from locpromo.engine import audience

WEEKLY_SPAN = timedelta(weeks=audience.PERIODS_SHOWN)
QUARTERLY_SPAN = timedelta(days=92 * (audience.PERIODS_SHOWN + 1))
WIDTH, HEIGHT = 120, 32  # of the sparkline


@dataclass(frozen=True)
class Trend:
    """A venue's sparkline on the home page, and its caption."""

    visits: list[int | None]  # by period, oldest first. None where too few people came
    direction: int  # 1, -1 or 0
    sentence: str

    @property
    def path(self) -> str:
        """The SVG path, with gaps for the hidden periods."""
        most, step = max((count or 0 for count in self.visits), default=0), WIDTH / max(len(self.visits) - 1, 1)
        points = [
            count and f"{at * step:.1f},{HEIGHT * (1 - count / most):.1f}" for at, count in enumerate(self.visits)
        ]
        return " ".join(f"M{' '.join(map(str, run))}h0" for shown, run in groupby(points, bool) if shown)


def trends_of(venues: Iterable[Venue]) -> dict[int, Trend]:
    """Work out each venue's trend, by its key, in two queries.

    A busy venue costs twelve weeks of check-ins; only quiet ones are read further back.
    """
    venues = list(venues)
    prefetch_related_objects(venues, "dataset")
    calendars = {venue: selectors.calendar_of(venue) for venue in venues}

    def read(some: list[Venue], span: timedelta) -> list[tuple[Venue, pl.DataFrame]]:
        visits = selectors.read_visits(*(selectors.visits_to(v, calendars[v], calendars[v].until - span) for v in some))
        return [(venue, visits.filter(venue=venue.pk)) for venue in some]

    trends, quiet = {}, []
    for venue, visits in read(venues, WEEKLY_SPAN):
        timeline = audience.timeline_by("week", visits, calendars[venue], MIN_GROUP_SIZE)
        if timeline.is_detailed:
            trends[venue.pk] = _trend(timeline, visits, calendars[venue])
        else:
            quiet.append(venue)
    for venue, visits in read(quiet, QUARTERLY_SPAN):
        trends[venue.pk] = _trend(audience.timeline(visits, calendars[venue], MIN_GROUP_SIZE), visits, calendars[venue])
    return trends


def _trend(timeline: audience.Timeline, visits: pl.DataFrame, calendar: audience.Calendar) -> Trend:
    change = audience.recent_change(timeline, visits, calendar, MIN_GROUP_SIZE)
    counts = [period.visits for period in timeline.periods]
    return Trend(counts, change.direction if change else 0, sentences.trend(timeline.unit, change))
