"""LORE's three factors, for the person whose places begin the accumulator."""

import math

import numpy as np

from locpromo.engine.geo import arc_km
from locpromo.engine.kernels import helper, kernel
from locpromo.engine.recommend.accumulator import SCORE, VISITS, SparseAccumulator, enter
from locpromo.engine.recommend.network_view import NetworkView
from locpromo.engine.recommend.sparse_rows import SparseRows, keys_of, row

SEQUENCE, SOCIAL, WEIGHT, LORE_COLUMNS = range(SCORE + 1, SCORE + 5)  # further columns of the accumulator, and how many
MIN_BANDWIDTH_DEGREES = 0.001
LEAST_EXPONENT = -746  # below this, exp is slow and gives 0
# Degrees, and the share of the person's check-ins.
PLACE = np.dtype([("lat", float), ("lon", float), ("share", float)], align=True)


@kernel
def add_sequence(accumulator: SparseAccumulator, trail: np.ndarray, transitions: SparseRows, decay: float) -> None:
    """Add the additive Markov chain's probabilities from a (check-ins,) trail to SEQUENCE (Equations 1, 5 and 7).

    Each place's WEIGHT is its share of the trail. An infinite decay leaves the first-order chain (3). Equation 2 only
    ever gives a visited venue its own weight, so it plays no part in ranking new ones.
    """
    sums, weight, total, ratio = accumulator.sums, 1.0, 0.0, 2.0**-decay
    for at in range(len(trail) - 1, -1, -1):
        sums[accumulator.slots[trail[at]] - 1, WEIGHT] += weight
        total += weight
        weight *= ratio
    for place in range(accumulator.visited[0]):
        sums[place, WEIGHT] /= total
        if sums[place, WEIGHT] > 0:
            successors, counts = row(transitions, np.int64(accumulator.members[place]))
            share = sums[place, WEIGHT] / counts.sum()
            for at in range(len(successors)):
                sums[enter(accumulator, successors[at]), SEQUENCE] += share * counts[at]


@helper
def km_between(points: np.ndarray, a: int, b: int) -> float:
    """Measure the great-circle distance between two of (venues, 3) points."""
    x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return arc_km(math.sqrt(x * x + y * y + z * z))


@kernel
def similarities(view: NetworkView, person: int) -> np.ndarray:
    """Weigh (friends,) by how near they live (Equation 9), to sum to 1 unless all are 0. One with no home gets 0."""
    friends, homes = keys_of(view.friends, person), view.homes
    values, farthest, total = np.zeros(len(friends)), 0.0, 0.0
    for at, friend in enumerate(friends):
        if homes[friend] >= 0:
            values[at] = km_between(view.points, homes[person], homes[friend])
            farthest = max(farthest, values[at])
    for at, friend in enumerate(friends):
        if homes[friend] >= 0:
            values[at] = 1 - values[at] / farthest if farthest else 1.0
            total += values[at]
    for at in range(len(friends) if total else 0):
        values[at] /= total
    return values


@kernel
def add_social(accumulator: SparseAccumulator, view: NetworkView, person: int) -> None:
    """Add the friends' check-ins to SOCIAL, each weighted by that friend's similarity (Equation 8)."""
    friends, sums = keys_of(view.friends, person), accumulator.sums
    for at, similarity in enumerate(similarities(view, person)):
        if similarity > 0:
            for venue in keys_of(view.trails, friends[at]):
                sums[enter(accumulator, venue), SOCIAL] += similarity


@helper
def _wrapped(degrees: float) -> float:
    """Take a difference of longitudes across the antimeridian, where that makes it less than a quarter turn."""
    return degrees - 360 if degrees > 270 else degrees + 360 if degrees < -270 else degrees


@kernel
def footprint(accumulator: SparseAccumulator, view: NetworkView, person: int) -> tuple[np.ndarray, float]:
    """List the person's (places,) as PLACE records, with the bandwidth σ in degrees (Equations 12 to 14)."""
    places, home = np.empty(accumulator.visited[0], PLACE), view.homes[person]
    checkins = north = east = squares = 0.0
    for place in range(len(places)):
        venue, visits = accumulator.members[place], accumulator.sums[place, VISITS]
        places[place].lat, places[place].lon, places[place].share = view.lat[venue], view.lon[venue], visits
        up, across = view.lat[venue] - view.lat[home], _wrapped(view.lon[venue] - view.lon[home])
        checkins += visits
        north += visits * up
        east += visits * across
        squares += visits * (up * up + across * across)
    for place in range(len(places)):
        places[place].share /= checkins
    variance = max(squares / checkins - (north / checkins) ** 2 - (east / checkins) ** 2, 0.0)
    return places, max(checkins ** (-1 / 6) * math.sqrt(variance / 2), MIN_BANDWIDTH_DEGREES)


@helper
def closeness(places: np.ndarray, bandwidth: float, lat: float, lon: float) -> float:
    """Estimate the density of a `footprint` at a point (Equations 10 and 11), times 2πσ²: from 0 to 1."""
    total, scale = 0.0, -0.5 / bandwidth**2
    for at in range(len(places)):
        place = places[at]
        exponent = scale * ((lat - place.lat) ** 2 + _wrapped(lon - place.lon) ** 2)
        if exponent > LEAST_EXPONENT:
            total += place.share * math.exp(exponent)
    return total
