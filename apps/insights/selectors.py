"""Reading the check-ins behind a venue's figures: those of whole weeks, by people who have not been erased."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import reduce
from itertools import chain
from operator import or_

import numpy as np
import polars as pl
from django.contrib.gis.geos import Point
from django.contrib.gis.measure import Distance
from django.db.models import F, Q, QuerySet, Value
from django.utils import timezone

from apps.datasets import partitions, rows
from apps.datasets.bulk import copy_out
from apps.datasets.models import MIN_GROUP_SIZE, CheckIn, Dataset, Tombstone, Venue
from apps.venues import cells
from apps.venues.crowds import MIN_PEOPLE_IN_CELL
from apps.venues.zones import zone_of
from locpromo.engine.audience import Calendar
from locpromo.engine.geo import distances_km, to_points
from locpromo.engine.network import Network

PEER_RADII_KM = (2, 10, 25)
ENOUGH_PEERS = 8
MAX_SIMILAR_PEERS = 30
KM_PER_DEGREE = 111
CELL_RADIUS_KM = 0.7  # no corner of a cell is further from its centre
SAMPLED_VENUES, SAMPLED_CHECKINS = 10, 200  # for each cell


def days_covered(dataset: Dataset) -> tuple[date, date]:
    """Give the data's first day, and the Monday after its last whole week.

    The week under way is left out, since it would show each new visit.
    """
    everywhere = (timezone.now() - timedelta(hours=12)).date()  # this day has begun in every time zone
    first, last = dataset.summary.period or (everywhere, everywhere)
    last = min(last, everywhere)
    return first, last - timedelta(days=last.weekday())


def calendar_of(venue: Venue) -> Calendar:
    """Make the calendar of the days that the data covers, in the venue's time zone."""
    return Calendar(*days_covered(venue.dataset), zone_of(venue))


def visits_to(venue: Venue, calendar: Calendar, since: date = date(1900, 1, 1)) -> Q:
    """Match a venue's check-ins, from the day `since` to the calendar's end."""
    return Q(venue=venue) & visits_since(since, venue.dataset, calendar)


def visits_since(day: date, dataset: Dataset, calendar: Calendar) -> Q:
    """Match a data set's check-ins, from a day to the calendar's end."""
    return Q(dataset=dataset, time__gte=calendar.midnight(day), time__lt=calendar.midnight(calendar.until))


def read_visits(*wanted: Q) -> pl.DataFrame:
    """Read the check-ins that match any of the filters, as person and venue (both keys) and seconds, by time."""
    either = reduce(or_, wanted) if wanted else Q(dataset=0)  # no data set has that id
    source, values = _checkins(either).values(p=F("person"), v=F("venue"), t=F("time")).query.sql_with_params()
    columns = {"person": ("person", pl.Int64), "venue": ("venue", pl.Int64), "seconds": rows.COLUMNS["seconds"]}
    return copy_out(columns, f"({source}) AS visits (person, venue, time)", values).sort("seconds", "person")


def crowded_cells(dataset: Dataset, wanted: set[str], calendar: Calendar) -> set[str]:
    """Keep the cells in which `MIN_PEOPLE_IN_CELL` different people have checked in by the calendar's end.

    This is the rule of `apps.venues.crowds`, asked of the database, since an untrained data set has no network. A few
    check-ins at a cell's busiest venues settle it in a city. Only the other cells are counted in full.
    """
    crowded = _crowded_cells(dataset, wanted, calendar, sample=True)
    return crowded | _crowded_cells(dataset, wanted - crowded, calendar, sample=False)


def _crowded_cells(dataset: Dataset, wanted: set[str], calendar: Calendar, sample: bool) -> set[str]:
    venues = Venue.objects.filter(dataset=dataset).order_by("-visitor_count").values_list("pk", *cells.LAT_LON)
    nearby = [venues.filter(_near(lat, lon, CELL_RADIUS_KM)) for lon, lat in map(cells.centre, wanted)]
    keys_by_cell = defaultdict(set)
    for key, lat, lon in _all_rows([each[:SAMPLED_VENUES] for each in nearby] if sample else nearby):
        keys_by_cell[cells.cell_at(lat, lon)].add(key)
    checkins, seen = _checkins(Q(dataset=dataset, time__lt=calendar.midnight(calendar.until))), []
    for cell in wanted & keys_by_cell.keys():
        there = checkins.filter(venue__in=keys_by_cell[cell]).values_list(Value(cell), "person")
        # In the order of an index, so that PostgreSQL stops early.
        seen.append(there.order_by("venue", "time")[:SAMPLED_CHECKINS] if sample else there.distinct())
    people = Counter(cell for cell, _ in set(_all_rows(seen)))
    return {cell for cell, count in people.items() if count >= MIN_PEOPLE_IN_CELL}


def _all_rows(queries: Sequence[QuerySet]) -> list[tuple]:
    """Run several queries as one."""
    return list(queries[0].union(*queries[1:], all=True) if len(queries) > 1 else chain(*queries))


def read_other_visits(venue: Venue, people: np.ndarray, calendar: Calendar) -> tuple[Network, pl.DataFrame]:
    """Read these people's check-ins at other venues as a small network, with each venue's `key` and `is_private`."""
    dataset = venue.dataset
    theirs = Q(dataset=dataset, person__in=people.tolist(), time__lt=calendar.midnight(calendar.until))
    visits = read_visits(theirs & ~Q(venue=venue)) if len(people) else read_visits()
    (keys, place), (_, person) = (np.unique(visits[name], return_inverse=True) for name in ("venue", "person"))
    columns = {name: rows.COLUMNS[name] for name in ("lat", "lon")}
    columns |= {"key": ("id", pl.Int64), "is_private": ("is_private::text", pl.Boolean)}
    source = f"{partitions.name_of(Venue, dataset)} WHERE id = ANY(%s::bigint[]) ORDER BY id"
    places = copy_out(columns, source, [keys.tolist()])
    network = Network.build(
        people=len(people), person=person, venue=place, time=visits["seconds"], lat=places["lat"], lon=places["lon"]
    )
    return network, places.select("key", "is_private")


def peers_of(venue: Venue) -> tuple[QuerySet[Venue], int]:
    """Find every public venue nearby that shares a category with this one, and the km within which they lie."""
    alike = Venue.objects.filter(dataset=venue.dataset, is_private=False).exclude(pk=venue.pk)
    if venue.categories:
        alike = alike.filter(categories__overlap=venue.categories)
    for km in PEER_RADII_KM:
        peers = alike.filter(_near(venue.lat, venue.lon, km), location__distance_lte=(venue.location, Distance(km=km)))
        if peers.filter(visitor_count__gte=MIN_GROUP_SIZE)[:ENOUGH_PEERS].count() == ENOUGH_PEERS:
            break
    return peers, km


def most_similar_peers(venue: Venue) -> list[Venue]:
    """Choose the visited peers that share most of the venue's categories, and of those the nearest."""
    visited = peers_of(venue)[0].filter(visitor_count__gte=MIN_GROUP_SIZE)
    peers = list(visited.only("location", "categories").order_by("pk"))
    away = distances_km(to_points([v.lat for v in peers], [v.lon for v in peers]), to_points(venue.lat, venue.lon))
    shared = [len({*other.categories} & {*venue.categories}) for other in peers]
    return [peers[index] for index in np.lexsort((away, np.negative(shared)))[:MAX_SIMILAR_PEERS]]


def _checkins(wanted: Q) -> QuerySet[CheckIn]:
    erased = Tombstone.objects.filter(person_key__isnull=False).values("person_key")
    return CheckIn.objects.filter(wanted).exclude(person__in=erased)


def _near(lat: float, lon: float, km: float) -> Q:
    """Match the venues within `km`, and some beyond, through the spatial index. The antimeridian is no border."""
    degrees = km / KM_PER_DEGREE / max(np.cos(np.radians(lat)), 0.01)
    circles = (Point(lon + turn, lat, srid=4326).buffer(degrees) for turn in (-360, 0, 360))
    return reduce(or_, (Q(location__bboverlaps=circle) for circle in circles))
