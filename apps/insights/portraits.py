"""A venue's customers, in figures and in words. Each part has a `summary`, and all of it is plain JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl
from django.db.models import Q

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.insights import areas, reading, sentences
from locpromo.engine import audience
from locpromo.engine.audience import Calendar
from locpromo.engine.geo import distances_km, to_points
from locpromo.engine.network import Network

OTHER_VENUES = 8


def draw_portrait(venue: Venue) -> dict[str, Any]:
    calendar = reading.calendar_of(venue)
    visits = reading.read_visits(reading.visits_to(venue, calendar))
    year = visits.filter(pl.col("seconds") >= calendar.midnight(calendar.year_start).timestamp())
    rhythm = audience.rhythm(year, calendar.zone, MIN_GROUP_SIZE)
    customers = audience.cohort(visits, MIN_GROUP_SIZE)
    network, places = reading.elsewhere(venue, customers, calendar)
    return {
        "last_day": str(calendar.last),
        "time_zone": calendar.zone.key,
        "customers": len(customers) or None,
        "visits": _visits(visits, calendar),
        "times": {"summary": sentences.times(rhythm, calendar), **asdict(rhythm)},
        "trade_area": _trade_area(venue, network),
        "elsewhere": _elsewhere(venue, network, places),
        "peers": _peers(venue, year, calendar),
    }


def _visits(visits: pl.DataFrame, calendar: Calendar) -> dict[str, Any]:
    timeline = audience.timeline(visits, calendar, MIN_GROUP_SIZE)
    return {
        "summary": sentences.visits(timeline.unit, audience.change(timeline, visits, calendar, MIN_GROUP_SIZE)),
        "unit": timeline.unit,
        "periods": [asdict(period) | {"start": str(period.start)} for period in timeline.periods],
    }


def _trade_area(venue: Venue, network: Network) -> dict[str, Any]:
    seen = np.flatnonzero(network.active)
    area = areas.area_of(network, venue, seen, np.ones(len(seen)))
    return {"summary": sentences.trade_area(venue, area.has_cells, area.leading_cell), "cells": area.cells}


def _elsewhere(venue: Venue, network: Network, places: pl.DataFrame) -> dict[str, Any]:
    visitors = np.where(places["is_private"].to_numpy(), 0, np.diff(network.visitors.indptr))
    shared = audience.shared_venues(visitors, network.people, MIN_GROUP_SIZE, OTHER_VENUES)
    venues = Venue.objects.filter(dataset=venue.dataset).in_bulk([places["key"][index] for index, _ in shared])
    others = [(venues[places["key"][index]], customers) for index, customers in shared]
    return {"summary": sentences.elsewhere(others), "venues": [_other(venue, *other) for other in others]}


def _other(venue: Venue, other: Venue, customers: int) -> dict[str, Any]:
    km = distances_km(to_points(venue.lat, venue.lon), to_points(other.lat, other.lon))
    return {"name": str(other), "categories": other.categories, "km": round(float(km), 1), "customers": customers}


def _peers(venue: Venue, year: pl.DataFrame, calendar: Calendar) -> dict[str, Any]:
    peers, km = reading.peers_of(venue)
    keys, by_category = list(peers.values_list("pk", flat=True)), bool(venue.categories)
    in_the_year = reading.visits_since(calendar.year_start, venue.dataset, calendar)
    theirs = reading.read_visits(Q(venue__in=keys) & in_the_year) if keys else reading.read_visits()
    standing = audience.standing(year, theirs, len(keys), MIN_GROUP_SIZE)
    return {
        "summary": sentences.peers(km, by_category, standing, calendar),
        "radius_km": km,
        "by_category": by_category,
        "standing": asdict(standing) if standing else None,
    }
