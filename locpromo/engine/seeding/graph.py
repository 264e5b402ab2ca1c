"""A model's chances at one site, as a graph. On a big network only the edges that can matter are scored in full."""

from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from locpromo.engine.influence import InfluenceModel, Site
from locpromo.engine.sparse import entries, with_values

EDGE_BUDGET = 50_000  # for the first hop, and again for the later hops
MAX_SEEDS = 200
NEGLIGIBLE_FLOW = 0.01  # the share of the flow that may stay on approximated edges

# Kept for as long as the caller keeps the site, so that a plan and its forecasts share the work.
_first_chances: WeakKeyDictionary[Site, dict[object, tuple[np.ndarray, ...]]] = WeakKeyDictionary()


class SiteGraph:
    """Starts from the model's approximate chances, and replaces them a person at a time with the real ones."""

    def __init__(self, model: InfluenceModel, site: Site, visited_since: np.ndarray, removed: np.ndarray) -> None:
        self.model, self.site = model, site
        network = model.network
        self.can_follow = ~((site.visitors(network) > 0) | visited_since | removed)
        self.degree = np.diff(network.friends.indptr)
        whole = network.friends.nnz <= EDGE_BUDGET
        self.scored = np.full(network.people, whole)
        known, key = _first_chances.setdefault(site, {}), (model, whole, self.can_follow.tobytes())
        if key not in known:
            start = model.chances(site, np.arange(network.friends.nnz)) if whole else model.approximate_chances(site)
            graph = with_values(network.friends, np.where(self.can_follow[network.friends.indices], start, 0))
            known[key] = graph.data, graph.sum(axis=1), np.zeros(graph.nnz)
        chances, onward, self._real = known[key]  # the last is 0 for an edge that no graph of this site has scored
        self.chances = with_values(network.friends, chances.copy())
        self.onward = onward.copy()  # each person's chances, summed

    def score(self, people: np.ndarray) -> None:
        """Give the edges from `people` their real chances."""
        people = people[~self.scored[people]]
        edges = entries(self.chances, people)[1]
        edges = edges[self.can_follow[self.chances.indices[edges]]]
        if len(new := edges[self._real[edges] == 0]):
            self._real[new] = self.model.chances(self.site, new)
        if len(edges):
            self.chances.data[edges] = self._real[edges]
            self.onward[people] = self.chances[people].sum(axis=1)
        self.scored[people] = True

    def shortlist(self, pool: np.ndarray, pinned: np.ndarray) -> np.ndarray:
        """Score the most promising of a pool, and those whom they would reach. Return them, in the pool's order."""
        if self.scored.all():
            return pool
        promising = self._best(pool, len(pool))
        affordable = np.searchsorted(np.cumsum(self.degree[promising]), EDGE_BUDGET)
        self.score(promising[: max(affordable, MAX_SEEDS + MAX_SEEDS // 2)])
        self.score_around(np.union1d(pinned, self._best(pool[self.scored[pool]], MAX_SEEDS)))
        return pool[self.scored[pool]]

    def score_around(self, seeds: np.ndarray) -> None:
        """Score the seeds' edges, and then those that carry the most flow onward from their followers.

        The flow through an edge is its chance times the expected number of paths that reach its start, which is at
        least the chance that a follower comes by it.
        """
        self.score(seeds)
        if self.scored.all():
            return
        friends = self.chances[seeds].sum(axis=0)
        reached = np.flatnonzero(friends)
        flow = np.minimum(friends + friends[reached] @ self.chances[reached], 1) * self.onward
        total = self.onward[seeds].sum() + flow.sum()
        waiting = np.flatnonzero((flow > 0) & ~self.scored)
        waiting = waiting[np.argsort(-flow[waiting] / self.degree[waiting], kind="stable")]
        left = np.cumsum(flow[waiting][::-1])[::-1]
        self.score(waiting[(left > NEGLIGIBLE_FLOW * total) & (np.cumsum(self.degree[waiting]) <= EDGE_BUDGET)])

    def scored_part(self) -> sp.csr_array:
        """Copy the graph without its approximated edges and its zeros."""
        part = with_values(self.chances, np.where(np.repeat(self.scored, self.degree), self.chances.data, 0)).copy()
        part.eliminate_zeros()
        return part

    def _best(self, people: np.ndarray, count: int) -> np.ndarray:
        return people[np.argsort(-self.onward[people], kind="stable")[:count]]
