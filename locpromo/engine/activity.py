"""Recency, popularity and home, as every model means them."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numba.extending import register_jitable

from locpromo.engine.geo import distances_km
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.sparse import Csr, entries, positions

NO_HOME = -1  # of someone with no check-in
MAX_MEMORIES = 10  # in popularity a check-in stops fading at this age, so that any visitor still beats none
OLD_CHECKIN_WEIGHT = 0.2  # toward a recent home, beside a recency of up to 1
HOME_REACH_KM = 10.0  # toward a home near a point, a check-in this far from it counts half


@register_jitable
def recency(age: Any, memory: float) -> Any:
    """Weigh an age, or an array of them: 1 now, and 1/e at `memory`, in the same unit. Kernels may call it too."""
    return np.exp(-age / memory)


def popularity(network: Network, memory: float | None = None, *, newcomers: bool = False) -> np.ndarray:
    """Count each venue's distinct visitors, as (venues,) floats.

    With a `memory` in seconds, a visitor counts by the summed recency of their check-ins there, and at most once.
    With `newcomers` too, only their first check-in counts.
    """
    if memory is None:
        return network.visitor_counts.astype(float)
    if newcomers:
        weights = recency(network.age(network.time[network.first_checkins]), memory)
        return np.bincount(network.visits.indices, weights, network.venues).astype(float)
    weights = recency(np.minimum(network.age(network.time), MAX_MEMORIES * memory), memory)
    by_visitor = sp.csr_array((weights, (network.person, network.venue)), shape=network.visits.shape)
    return np.bincount(by_visitor.indices, np.minimum(by_visitor.data, 1), network.venues).astype(float)


def visit_recency(network: Network, memory: float) -> np.ndarray:
    """Weigh each entry of `network.visits` by the recency of its latest check-in. `memory` is in seconds."""
    order, start = network.checkins_by_visit
    return recency(network.age(network.time[order[start[1:] - 1]]), memory)


def find_homes(
    network: Network, people: np.ndarray | None = None, *, memory: float | None = None, near: np.ndarray | None = None
) -> np.ndarray:
    """Find the home of each of `people`, or of everyone, as int32 venues: where they have checked in most.

    That is LORE's residence. With a `memory` in seconds, venues that they have not been to lately count for less.
    With a (3,) point to be `near`, so do venues far from it.
    """
    trails = Csr(network.trail_start, network.venue, network.person)
    if people is not None:
        owner, checkins = entries(trails, people)
        trails = Csr(np.searchsorted(owner, np.arange(len(people) + 1)), network.venue[checkins], trails.data[checkins])
    weights = np.ones(len(trails.indices))
    if memory is not None:
        visit = positions(network.visits, trails.data, trails.indices)
        weights *= visit_recency(network, memory)[visit] + OLD_CHECKIN_WEIGHT
    if near is not None:
        weights /= 1 + (distances_km(network.points[trails.indices], near) / HOME_REACH_KM) ** 4
    return _homes(trails._replace(data=weights), network.venues)


@kernel
def home_of(trail: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> int:
    """Find the venue of one (check-ins,) trail whose weights sum highest: the earliest on a tie, or NO_HOME.

    `totals` is (venues,) float zeros to work in, and is left as it was.
    """
    for checkin, venue in enumerate(trail):
        totals[venue] += weights[checkin]
    home, most = NO_HOME, 0.0
    for venue in trail:
        if totals[venue] > most:
            home, most = venue, totals[venue]
        totals[venue] = 0
    return home


@kernel
def _homes(trails: Csr, venues: int) -> np.ndarray:
    """Find (people,) homes, from each person's row of venues in order of time, with their weights."""
    homes, totals = np.empty(len(trails.indptr) - 1, np.int32), np.zeros(venues)
    for person in range(len(homes)):
        start, stop = trails.indptr[person], trails.indptr[person + 1]
        homes[person] = home_of(trails.indices[start:stop], trails.data[start:stop], totals)
    return homes
