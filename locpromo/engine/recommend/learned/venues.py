"""What the check-ins say about each venue, whoever asks."""

import numpy as np

from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.records import column_names, record_type

AREAS_KM = {"block": 0.4, "district": 2.0, "region": 20.0}  # the sides of the cells that surround a venue
AREA_MEASURES = ("share", "trend", "days_per_visitor", "standing")
# Shares are per thousand of the network's total, so that they mean the same at every cut.
VENUE_BLOCK = record_type(
    "visitors",
    "share",  # of first visits
    "share_week",  # the same, fading with age
    "share_month",
    "share_season",
    "share_lately",  # fading with the number of first visits since, which suits any pace
    "share_settled",  # among people past their first week, which leaves out those passing through
    "share_active",  # among people who still check in
    "share_days",  # counting a crowd within three days once
    "share_while_known",  # since the venue's first visit
    "recent_part",
    "days_per_visitor",  # low for an event
    "time_spread",
    "age_days",
    "idle_days",
    "visits_per_visitor",
    "visitor_activity",  # the mean log of its visitors' numbers of places
    "visitor_first_stop",  # how often it is one of a person's first two places
    "visitor_distance",  # the mean log km from its visitors' homes
    "category_loyalty",
    "category_size",
    "category_trend",
    *(f"{area}_{measure}" for area in AREAS_KM for measure in AREA_MEASURES),
)
VENUE_FEATURES = column_names(VENUE_BLOCK)


def first_visits(network: Network) -> np.ndarray:
    """The positions of the check-ins that are a person's first at a venue, in the network's order."""
    _, firsts = np.unique(network.person.astype(np.int64) * network.venues + network.venue, return_index=True)
    return np.sort(firsts)


def describe_venues(network: Network, homes: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """(venues,) records of VENUE_BLOCK, for a network with a check-in."""
    times = np.clip(network.time, network.start, network.now)
    person, venue, time = network.person[firsts], network.venue[firsts], times[firsts]
    venues, starts = network.venues, network.trail_start
    age = (network.now - time) / SECONDS_PER_DAY
    since = np.empty(len(time))  # the share of first visits that came later
    order = np.argsort(age)
    since[order] = np.searchsorted(age[order], age[order]) / len(age)
    joined, last_seen = times[starts[person]], times[starts[person + 1] - 1]
    visitors, checkins = np.bincount(venue, minlength=venues), np.bincount(network.venue, minlength=venues)
    periods = np.sort(venue.astype(np.int64) << 32 | (age // 3).astype(np.int64))
    days = np.bincount(periods[np.diff(periods, prepend=-1) > 0] >> 32, minlength=venues)
    home_km = np.sqrt(sum((axis[homes[person]] - axis[venue]) ** 2 for axis in network.points.T))

    def total(weights: np.ndarray) -> np.ndarray:
        return np.bincount(venue, weights, venues)

    def share(weights: np.ndarray) -> np.ndarray:
        return 1000 * total(weights) / max(weights.sum(), 1e-9)

    def mean(values: np.ndarray) -> np.ndarray:
        """With one imaginary average visitor."""
        return (total(values) + values.mean()) / (visitors + 1)

    def most(values: np.ndarray, at: np.ndarray = venue) -> np.ndarray:
        highest = np.zeros(venues)
        np.maximum.at(highest, at, values)
        return highest

    def by_category(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        categories = network.categories
        ratios = (above @ categories + 1) / (below @ categories + 1)
        return categories @ ratios / np.maximum(np.diff(categories.indptr), 1)

    month, start, seen = np.exp(-age / 30), network.start, np.maximum(visitors, 1)
    columns = {
        "visitors": visitors,
        "share": 1000 * visitors / len(venue),
        "share_week": share(np.exp(-age / 7)),
        "share_month": share(month),
        "share_season": share(np.exp(-age / 120)),
        "share_lately": share(np.exp(-3 * since)),
        "share_settled": share((time - joined > 7 * SECONDS_PER_DAY) * np.exp(-since)),
        "share_active": share(
            (last_seen - joined > 7 * SECONDS_PER_DAY) * np.exp((last_seen - network.now) / (30 * SECONDS_PER_DAY))
        ),
        "share_days": 1000 * days / days.sum(),
        "share_while_known": 1000 * visitors / len(venue) / (most(since) + 0.15),
        "recent_part": (total(month) + 0.3) / (visitors + 1),
        "days_per_visitor": (days + 1) / (visitors + 1),
        "time_spread": np.sqrt(np.maximum(total(since**2) / seen - (total(since) / seen) ** 2, 0)),
        "age_days": most(age),
        "idle_days": (network.now - start - most((times - start).astype(float), network.venue)) / SECONDS_PER_DAY,
        "visits_per_visitor": (checkins + 1) / (visitors + 1),
        "visitor_activity": mean(np.log(np.diff(network.visits.indptr)[person])),
        "visitor_first_stop": mean(np.arange(len(person)) - network.visits.indptr[person] < 2),
        "visitor_distance": mean(np.log1p(home_km / 0.3)),
        "category_loyalty": by_category(checkins, visitors),
        "category_size": by_category(visitors, np.minimum(visitors, 1)),
    }
    columns["category_trend"] = by_category(columns["share_lately"], columns["share"])
    for area, side in AREAS_KM.items():
        cells = [_cells(network.points / side + shift) for shift in (0, 0.5)]  # two grids soften the edges
        around = {
            name: sum(np.bincount(cell, columns[name])[cell] for cell in cells) / 2
            for name in ("share", "share_lately", "share_days")
        }
        columns[f"{area}_share"] = around["share"]
        columns[f"{area}_trend"] = (around["share_lately"] + 0.3) / (around["share"] + 0.3)
        columns[f"{area}_days_per_visitor"] = (around["share_days"] + 0.3) / (around["share"] + 0.3)
        columns[f"{area}_standing"] = columns["share_lately"] / (around["share_lately"] + 0.3)
    profiles = np.empty(venues, VENUE_BLOCK)
    for name in VENUE_FEATURES:
        profiles[name] = columns[name]
    return profiles


def _cells(positions: np.ndarray) -> np.ndarray:
    """Number the unit cubes that positions fall in."""
    return np.unique(np.floor(positions).astype(np.int64) @ [1, 1 << 20, 1 << 40], return_inverse=True)[1]
