"""An index that finds the most popular venues near a point, under any filter, without a pass over them all."""

import heapq
from typing import NamedTuple, Self

import numpy as np

from locpromo.engine.geo import z_order
from locpromo.engine.kernels import helper, kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.accumulator import SparseAccumulator, is_visited
from locpromo.engine.recommend.filters import CompiledFilter, passes
from locpromo.engine.recommend.top_k import TopK, push
from locpromo.engine.store import stored

LEAF_SIZE = 8
BOUNDS = ("x", "y", "z", "lat", "lon")  # the columns of a node's bounds, which begin with its box in space
LAT, LON = BOUNDS.index("lat"), BOUNDS.index("lon")
TIE_BREAK = 1e-6  # also gives unvisited venues a place, behind the rest


class PopularityTree(NamedTuple):
    """A bounding-box tree over the venues, as kernels read it."""

    priority: np.ndarray  # (venues,) popularity with ties broken, so positive and distinct
    entries: np.ndarray  # every venue along a space-filling curve, then the same for each category
    group_start: np.ndarray  # (categories + 2,) where those runs begin
    low: np.ndarray  # (nodes, BOUNDS) bounds over a binary heap whose leaves hold LEAF_SIZE entries each
    high: np.ndarray
    ceilings: np.ndarray  # (nodes,) the highest priority within each

    def among(self, shown: np.ndarray) -> Self:
        """Lower the ceilings to those of the venues in a mask, so that searches never descend to the others."""
        priority = np.where(shown[: len(self.priority)], self.priority, -np.inf)
        return self._replace(ceilings=_extremes(priority[self.entries], np.maximum, -np.inf))


@stored("popularity-index", arrays=PopularityTree._fields, bounds=BOUNDS)
class PopularityIndex:
    """Each venue's popularity, and the tree that searches it."""

    visitors: np.ndarray  # (venues,) which may count for less with age
    arrays: tuple[np.ndarray, ...]

    @property
    def tree(self) -> PopularityTree:
        return PopularityTree(*self.arrays)


def index_popularity(network: Network, popularity: np.ndarray) -> PopularityIndex:
    """Build the index of a (venues,) popularity, in visitors."""
    priority = popularity + TIE_BREAK * np.linspace(1, 0.5, network.venues)
    curve = np.argsort(z_order(network.lat, network.lon), kind="stable").astype(np.int32)
    by_category = network.categories[curve].tocsc()
    entries = np.r_[curve, curve[by_category.indices]]
    group_start = np.r_[0, network.venues + by_category.indptr.astype(np.int64)]

    by_name = dict(zip("xyz", network.points.T, strict=True), lat=network.lat, lon=network.lon)
    columns = [by_name[name][entries] for name in BOUNDS]
    tree = PopularityTree(
        priority=priority,
        entries=entries,
        group_start=group_start,
        low=np.column_stack([_extremes(values, np.minimum, np.inf) for values in columns]),
        high=np.column_stack([_extremes(values, np.maximum, -np.inf) for values in columns]),
        ceilings=_extremes(priority[entries], np.maximum, -np.inf),
    )
    return PopularityIndex(popularity, tree)


def _extremes(values: np.ndarray, extreme: np.ufunc, empty: float) -> np.ndarray:
    """Find the least or the greatest of the entries' values under each node of the heap."""
    firsts = np.arange(0, len(values), LEAF_SIZE)
    level = 1 << max(len(firsts) - 1, 0).bit_length()
    nodes = np.full(2 * level, empty)
    nodes[level : level + len(firsts)] = extreme.reduceat(values, firsts)
    while level > 1:
        nodes[level // 2 : level] = extreme(nodes[level : 2 * level : 2], nodes[level + 1 : 2 * level : 2])
        level //= 2
    return nodes


@helper
def _gap_squared(low: np.ndarray, high: np.ndarray, node: int, point: tuple[float, float, float]) -> float:
    """Measure the squared straight line from a point to a node's box, in km²."""
    total = 0.0
    for axis in range(3):
        total += max(low[node, axis] - point[axis], point[axis] - high[node, axis], 0.0) ** 2
    return total


@kernel
def popular_near(
    tree: PopularityTree,
    venue_filter: CompiledFilter,
    accumulator: SparseAccumulator,
    anchor: np.ndarray,
    reach_km: float,
    top: TopK,
) -> None:
    """Push the unvisited venues with the highest priority / (1 + (km / reach)²) from a (3,) anchor onto `top`.

    The search is best-first, and exact.
    """
    low, high, points, point = tree.low, tree.high, venue_filter.points, (anchor[0], anchor[1], anchor[2])
    first, last = tree.group_start[venue_filter.group + 1], tree.group_start[venue_filter.group + 2]
    leaves, fade = len(low) // 2, 1 / reach_km**2
    queue = [(-np.inf, 1, leaves)]  # minus the best score that a node could hold, the node, and its number of leaves
    while queue and -queue[0][0] >= top.scores[-1]:
        _, node, width = heapq.heappop(queue)
        start, stop = (
            max((node * width - leaves) * LEAF_SIZE, first),
            min(((node + 1) * width - leaves) * LEAF_SIZE, last),
        )
        if start >= stop:
            continue
        if low[node, LAT] > venue_filter.north or high[node, LAT] < venue_filter.south:
            continue
        if venue_filter.width < 360:
            east = (low[node, LON] - venue_filter.west) % 360
            if east > venue_filter.width and east + high[node, LON] - low[node, LON] < 360 - 1e-9:
                continue
        if _gap_squared(low, high, node, venue_filter.centre) > venue_filter.chord_squared:
            continue
        if width == 1:
            for at in range(start, stop):
                venue = np.int64(tree.entries[at])
                score = tree.priority[venue] / (1 + fade * _gap_squared(points, points, venue, point))
                if score >= top.scores[-1] and not is_visited(accumulator, venue) and passes(venue_filter, venue):
                    push(top, venue, score)
            continue
        for child in range(2 * node, 2 * node + 2):
            ceiling = tree.ceilings[child] / (1 + fade * _gap_squared(low, high, child, point))
            if ceiling >= top.scores[-1]:
                heapq.heappush(queue, (-ceiling, child, width // 2))
