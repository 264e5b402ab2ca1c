"""A venue's customer profile: each card of the Customers page but the prospects, in figures and in words.

To add a figure:

1. Add a field to its card's dataclass here. The API and its schema get it from there, with the annotation's text.
2. Set it in the card's function below. An owner sees it, so pass a count through `audience.rounded_or_hidden`.
3. Show it in templates/insights/_profile.html, as `profile.CARD.FIELD`.

A profile is worked out by a job and stored, so restart `locpromo up` to see the change. A new sentence goes in
sentences.py, and needs a check in tests/apps/insights/test_sentences.py.
"""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

import numpy as np
import polars as pl
from django.db.models import Q

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.insights import maps, selectors, sentences
from locpromo.engine import audience
from locpromo.engine.audience import Calendar
from locpromo.engine.network import Network

OTHER_VENUES_SHOWN = 8


@dataclass(frozen=True)
class Visits:
    """The card "Visits"."""

    summary: sentences.Summary
    unit: Annotated[str, "week, month or quarter: the shortest that holds enough people."]
    periods: list[audience.Period]


@dataclass(frozen=True)
class Times(audience.BusyTimes):
    """The card "Busy and quiet times"."""

    summary: sentences.Summary


@dataclass(frozen=True)
class TradeArea:
    """The card "Where customers come from"."""

    summary: sentences.Summary
    cells: maps.Cells


@dataclass(frozen=True)
class OtherVenue:
    """Another public place that the customers have been to."""

    name: str
    categories: list[str]
    km: float
    customers: Annotated[int, "At least this many. It stops at half of all customers."]


@dataclass(frozen=True)
class OtherVenues:
    """The card "Where else they go"."""

    summary: sentences.Summary
    venues: list[OtherVenue]


@dataclass(frozen=True)
class Peers:
    """The card "Beside similar venues nearby"."""

    summary: sentences.Summary
    radius_km: int
    by_category: bool
    standing: audience.PeerComparison | None


@dataclass(frozen=True)
class CustomerProfile:
    """All the cards. It holds only what the venue's owner may see, and names no person."""

    last_day: Annotated[date, "The end of the data's last whole week."]
    time_zone: str
    customers: Annotated[int | None, "Ever, rounded down."]
    visits: Visits
    times: Times
    trade_area: TradeArea
    elsewhere: OtherVenues
    peers: Peers


def build_profile(venue: Venue) -> CustomerProfile:
    """Work out a venue's profile from the database. It needs no trained model."""
    calendar = selectors.calendar_of(venue)
    visits = selectors.read_visits(selectors.visits_to(venue, calendar))
    last_year = visits.filter(pl.col("seconds") >= calendar.midnight(calendar.year_start).timestamp())
    busy_times = audience.busy_times(last_year, calendar.zone, MIN_GROUP_SIZE)
    customers = audience.cohort(visits, MIN_GROUP_SIZE)
    network, places = selectors.read_other_visits(venue, customers, calendar)
    return CustomerProfile(
        last_day=calendar.last,
        time_zone=calendar.zone.key,
        customers=len(customers) or None,
        visits=_visits(visits, calendar),
        times=Times(summary=sentences.times(busy_times, calendar), **vars(busy_times)),
        trade_area=_trade_area(venue, network),
        elsewhere=_other_venues(venue, network, places),
        peers=_peers(venue, last_year, calendar),
    )


def _visits(visits: pl.DataFrame, calendar: Calendar) -> Visits:
    timeline = audience.timeline(visits, calendar, MIN_GROUP_SIZE)
    change = audience.recent_change(timeline, visits, calendar, MIN_GROUP_SIZE)
    return Visits(sentences.visits(timeline.unit, change), timeline.unit, timeline.periods)


def _trade_area(venue: Venue, network: Network) -> TradeArea:
    cell_map = maps.map_people(network, venue, np.arange(network.people), network.active.astype(float))
    return TradeArea(sentences.trade_area(venue, cell_map), cell_map.cells)


def _other_venues(venue: Venue, network: Network, places: pl.DataFrame) -> OtherVenues:
    visitors = np.where(places["is_private"].to_numpy(), 0, np.diff(network.visitors.indptr))
    shared = audience.shared_venues(visitors, network.people, MIN_GROUP_SIZE, OTHER_VENUES_SHOWN)
    by_key = Venue.objects.filter(dataset=venue.dataset).in_bulk([places["key"][index] for index, _ in shared])
    others = [(by_key[places["key"][index]], customers) for index, customers in shared]
    rows = [
        OtherVenue(str(other), other.categories, round(maps.km_from(venue, other.lat, other.lon), 1), customers)
        for other, customers in others
    ]
    return OtherVenues(sentences.other_venues(others), rows)


def _peers(venue: Venue, last_year: pl.DataFrame, calendar: Calendar) -> Peers:
    peers, km = selectors.peers_of(venue)
    keys, by_category = list(peers.values_list("pk", flat=True)), bool(venue.categories)
    in_the_year = selectors.visits_since(calendar.year_start, venue.dataset, calendar)
    theirs = selectors.read_visits(Q(venue__in=keys) & in_the_year) if keys else selectors.read_visits()
    comparison = audience.compare_with_peers(last_year, theirs, len(keys), MIN_GROUP_SIZE)
    return Peers(sentences.peers(km, by_category, comparison, calendar), km, by_category, comparison)
