"""An index that finds the most popular venues near a point, under any filter, without a pass over them all."""

import heapq
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.geo import z_order
from locpromo.engine.kernels import helper, kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.filters import Sieve, passes
from locpromo.engine.recommend.scene import Scene
from locpromo.engine.recommend.tally import offer
from locpromo.engine.store import stored

LEAF = 8
BOUNDS = ("x", "y", "z", "lat", "lon")  # the columns of a node's bounds, which begin with its box in space
LAT, LON = BOUNDS.index("lat"), BOUNDS.index("lon")
TIE_BREAK = 1e-6  # also gives unvisited venues a place, behind the rest


class Index(NamedTuple):
    appeal: np.ndarray  # (venues,) positive and distinct
    entries: np.ndarray  # every venue along a space-filling curve, then the same for each category
    group_start: np.ndarray  # (categories + 2,) where those runs begin
    low: np.ndarray  # (nodes, BOUNDS) bounds over a binary heap whose leaves hold LEAF entries each
    high: np.ndarray
    ceilings: np.ndarray  # (nodes,) the highest appeal within each

    def among(self, shown: np.ndarray) -> Self:
        """Lower the ceilings to those of the venues in a mask, so that searches never descend to the others."""
        appeal = np.where(shown[: len(self.appeal)], self.appeal, -np.inf)
        return self._replace(ceilings=_extremes(appeal[self.entries], np.maximum, -np.inf))


@stored("atlas", arrays=Index._fields, bounds=BOUNDS)
@dataclass(frozen=True, eq=False)
class Atlas:
    popularity: np.ndarray  # (venues,)
    arrays: tuple[np.ndarray, ...]

    @property
    def index(self) -> Index:
        return Index(*self.arrays)


def fit_atlas(training: Training) -> Atlas:
    """Popularity as the number of distinct visitors."""
    return build_atlas(training.network, np.diff(training.network.visitors.indptr).astype(float))


def build_atlas(network: Network, popularity: np.ndarray) -> Atlas:
    appeal = popularity + TIE_BREAK * np.linspace(1, 0.5, network.venues)
    curve = np.argsort(z_order(network.lat, network.lon), kind="stable").astype(np.int32)
    by_category = network.categories[curve].tocsc()
    entries = np.r_[curve, curve[by_category.indices]]
    group_start = np.r_[0, network.venues + by_category.indptr.astype(np.int64)]

    by_name = dict(zip("xyz", network.points.T, strict=True), lat=network.lat, lon=network.lon)
    columns = [by_name[name][entries] for name in BOUNDS]
    index = Index(
        appeal=appeal,
        entries=entries,
        group_start=group_start,
        low=np.column_stack([_extremes(values, np.minimum, np.inf) for values in columns]),
        high=np.column_stack([_extremes(values, np.maximum, -np.inf) for values in columns]),
        ceilings=_extremes(appeal[entries], np.maximum, -np.inf),
    )
    return Atlas(popularity, index)


def _extremes(values: np.ndarray, extreme: np.ufunc, empty: float) -> np.ndarray:
    """Find the least or the greatest of the entries' values under each node of the heap."""
    firsts = np.arange(0, len(values), LEAF)
    level = 1 << max(len(firsts) - 1, 0).bit_length()
    nodes = np.full(2 * level, empty)
    nodes[level : level + len(firsts)] = extreme.reduceat(values, firsts)
    while level > 1:
        nodes[level // 2 : level] = extreme(nodes[level : 2 * level : 2], nodes[level + 1 : 2 * level : 2])
        level //= 2
    return nodes


@helper
def _gap_squared(low: np.ndarray, high: np.ndarray, node: int, point: tuple[float, float, float]) -> float:
    """From a point to a node's box."""
    total = 0.0
    for axis in range(3):
        total += max(low[node, axis] - point[axis], point[axis] - high[node, axis], 0.0) ** 2
    return total


@kernel
def popular_near(
    index: Index,
    scene: Scene,
    sieve: Sieve,
    point: tuple[float, float, float],
    reach_km: float,
    slots: np.ndarray,
    barred: int,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Offer `best` the venues with the highest appeal / (1 + (km / reach)²), exactly, by best-first search.

    The first `barred` members of the tally that owns `slots` are passed over.
    """
    appeal, entries, group_start, low, high = index.appeal, index.entries, index.group_start, index.low, index.high
    lat, lon, points = scene.lat, scene.lon, scene.points
    first, last = group_start[sieve.group + 1], group_start[sieve.group + 2]
    leaves, fade = len(low) // 2, 1 / reach_km**2
    queue = [(-np.inf, 1, leaves)]  # minus the best score that a node could hold, the node, and its number of leaves
    while queue and -queue[0][0] >= scores[-1]:
        _, node, width = heapq.heappop(queue)
        start, stop = max((node * width - leaves) * LEAF, first), min(((node + 1) * width - leaves) * LEAF, last)
        if start >= stop:
            continue
        if low[node, LAT] > sieve.north or high[node, LAT] < sieve.south:
            continue
        if sieve.width < 360:
            east = (low[node, LON] - sieve.west) % 360
            if east > sieve.width and east + high[node, LON] - low[node, LON] < 360 - 1e-9:
                continue
        if _gap_squared(low, high, node, sieve.centre) > sieve.chord_squared:
            continue
        if width == 1:
            for at in range(start, stop):
                venue = np.int64(entries[at])
                score = appeal[venue] / (1 + fade * _gap_squared(points, points, venue, point))
                if score >= scores[-1] and not 0 < slots[venue] <= barred and passes(sieve, lat, lon, points, venue):
                    offer(best, scores, venue, score)
            continue
        for child in range(2 * node, 2 * node + 2):
            ceiling = index.ceilings[child] / (1 + fade * _gap_squared(low, high, child, point))
            if ceiling >= scores[-1]:
                heapq.heappush(queue, (-ceiling, child, width // 2))
