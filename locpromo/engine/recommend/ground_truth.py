"""The right answers: known venues that people went on to visit for the first time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from locpromo.engine.network import Network


@dataclass(frozen=True)
class GroundTruth:
    """Who discovered which venues after a cut."""

    people: np.ndarray  # those with an earlier check-in and a discovery
    venues: sp.csr_array  # those people × venues, bool

    @property
    def counts(self) -> np.ndarray:
        """Count the venues that each of (people,) discovered."""
        return np.diff(self.venues.indptr)

    def sample(self, size: int, random_seed: int) -> Self:
        """Keep at most `size` of the people, at random."""
        chosen = np.sort(np.random.default_rng(random_seed).permutation(len(self.people))[:size])
        return type(self)(self.people[chosen], self.venues[chosen])

    def hits(self, lists: np.ndarray) -> np.ndarray:
        """Mark the entries of these people's (people, k) venues that are right. -1 never is."""
        rows = np.repeat(np.arange(len(lists)), lists.shape[1])
        return self.venues[rows, lists.ravel()].reshape(lists.shape) & (lists >= 0)


def find_ground_truth(earlier: Network, whole: Network, cut: int) -> GroundTruth:
    """Find the first visits from `cut` on. `earlier` is the part of `whole` before it."""
    known = earlier.visitor_counts > 0
    later = (whole.time >= cut) & known[whole.venue] & earlier.active[whole.person]
    pairs = whole.person[later], whole.venue[later]
    new = sp.csr_array((np.ones(len(pairs[0]), bool), pairs), shape=whole.visits.shape) > earlier.visits.astype(bool)
    people = np.flatnonzero(np.diff(new.indptr))
    return GroundTruth(people, new[people])
