"""What the check-ins say about each venue, whoever asks."""

import numpy as np

from locpromo.engine.activity import popularity, recency
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.records import column_names, record_type

AREAS_KM = {"block": 0.4, "district": 2.0, "region": 20.0}  # the sides of the cells that surround a venue
AREA_MEASURES = ("share", "trend", "days_per_visitor", "standing")
PER_THOUSAND = 1000  # shares are of the network's total, so that they mean the same at every cut
WEEK_SECONDS, MONTH_SECONDS, SEASON_SECONDS = (days * SECONDS_PER_DAY for days in (7, 30, 120))
LATELY_MEMORY, SETTLED_MEMORY = 1 / 3, 1.0  # ages here are the share of first visits that came later
EVENT_DAYS = 3
HOME_SCALE_KM = 0.3
# Smoothing, so that a ratio stays moderate where little is known.
PRIOR_KNOWN_SHARE = 0.15  # of first visits, added to those made since a venue's first
PRIOR_RECENT_VISITORS = 0.3  # of one imaginary visitor
PRIOR_AREA_SHARE = 0.3  # per thousand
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


def describe_venues(network: Network, homes: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Make (venues,) VENUE_BLOCK records. `firsts` are the sorted positions of first visits."""
    times = np.clip(network.time, network.start, network.now)
    person, venue, time = network.person[firsts], network.venue[firsts], times[firsts]
    venues, starts = network.venues, network.trail_start
    age = (network.now - time) / SECONDS_PER_DAY
    since = np.empty(len(time))  # the share of first visits that came later
    order = np.argsort(age)
    since[order] = np.searchsorted(age[order], age[order]) / len(age)
    joined, last_seen = times[starts[person]], times[starts[person + 1] - 1]
    stayed = last_seen - joined > WEEK_SECONDS
    visitors, checkins = network.visitor_counts, np.bincount(network.venue, minlength=venues)
    periods = np.sort(venue.astype(np.int64) << 32 | (age // EVENT_DAYS).astype(np.int64))
    days = np.bincount(periods[np.diff(periods, prepend=-1) > 0] >> 32, minlength=venues)
    home_km = np.sqrt(sum((axis[homes[person]] - axis[venue]) ** 2 for axis in network.points.T))

    def total(weights: np.ndarray) -> np.ndarray:
        return np.bincount(venue, weights, venues)

    def share(by_venue: np.ndarray) -> np.ndarray:
        return PER_THOUSAND * by_venue / max(by_venue.sum(), 1e-9)

    def mean(values: np.ndarray) -> np.ndarray:
        """Average over each venue's visitors, and one imaginary average visitor."""
        return (total(values) + values.mean()) / (visitors + 1)

    def most(values: np.ndarray, at: np.ndarray = venue) -> np.ndarray:
        highest = np.zeros(venues)
        np.maximum.at(highest, at, values)
        return highest

    def by_category(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        categories = network.categories
        ratios = (above @ categories + 1) / (below @ categories + 1)
        return categories @ ratios / np.maximum(np.diff(categories.indptr), 1)

    month, start, seen = popularity(network, MONTH_SECONDS, newcomers=True), network.start, np.maximum(visitors, 1)
    columns = {
        "visitors": visitors,
        "share": share(visitors),
        "share_week": share(popularity(network, WEEK_SECONDS, newcomers=True)),
        "share_month": share(month),
        "share_season": share(popularity(network, SEASON_SECONDS, newcomers=True)),
        "share_lately": share(total(recency(since, LATELY_MEMORY))),
        "share_settled": share(total(np.where(time - joined > WEEK_SECONDS, recency(since, SETTLED_MEMORY), 0))),
        "share_active": share(total(np.where(stayed, recency(network.now - last_seen, MONTH_SECONDS), 0))),
        "share_days": share(days),
        "share_while_known": share(visitors) / (most(since) + PRIOR_KNOWN_SHARE),
        "recent_part": (month + PRIOR_RECENT_VISITORS) / (visitors + 1),
        "days_per_visitor": (days + 1) / (visitors + 1),
        "time_spread": np.sqrt(np.maximum(total(since**2) / seen - (total(since) / seen) ** 2, 0)),
        "age_days": most(age),
        "idle_days": (network.now - start - most((times - start).astype(float), network.venue)) / SECONDS_PER_DAY,
        "visits_per_visitor": (checkins + 1) / (visitors + 1),
        "visitor_activity": mean(np.log(np.diff(network.visits.indptr)[person])),
        "visitor_first_stop": mean(np.arange(len(person)) - network.visits.indptr[person] < 2),
        "visitor_distance": mean(np.log1p(home_km / HOME_SCALE_KM)),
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
        smoothed = {name: values + PRIOR_AREA_SHARE for name, values in around.items()}
        columns[f"{area}_share"] = around["share"]
        columns[f"{area}_trend"] = smoothed["share_lately"] / smoothed["share"]
        columns[f"{area}_days_per_visitor"] = smoothed["share_days"] / smoothed["share"]
        columns[f"{area}_standing"] = columns["share_lately"] / smoothed["share_lately"]
    profiles = np.empty(venues, VENUE_BLOCK)
    for name in VENUE_FEATURES:
        profiles[name] = columns[name]
    return profiles


def _cells(positions: np.ndarray) -> np.ndarray:
    """Number the unit cubes that positions fall in."""
    return np.unique(np.floor(positions).astype(np.int64) @ [1, 1 << 20, 1 << 40], return_inverse=True)[1]
