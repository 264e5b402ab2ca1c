"""Venues that the same people discover at about the same point in their trails."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.accumulator import SparseAccumulator, clear, enter
from locpromo.engine.recommend.top_k import quickselect

WINDOW_PLACES = 20  # on either side, which keeps the cost linear however much one person checks in
KEPT_PER_VENUE = 60
PRIOR_VISITOR_WEIGHT = 0.5  # of visitors who went nowhere else, which shrinks the weights of a quiet venue
VENUES_PER_BLOCK = 20_000
WALKED = 0  # the accumulator's one column


class FirstVisits(NamedTuple):
    """Each person's first check-in at each of their venues, by person and then in order of time."""

    person: np.ndarray  # (visits,)
    venue: np.ndarray  # (visits,)
    person_start: np.ndarray  # (people + 1,)
    by_venue: np.ndarray  # (visits,) the positions above, grouped by venue
    venue_start: np.ndarray  # (venues + 1,) in `by_venue`


def find_covisitation(network: Network, firsts: np.ndarray) -> sp.csr_array:
    """Weigh venues × venues by a two-step random walk through visitors, in which busy people count for less.

    `firsts` are the positions of the check-ins that are a person's first at a venue, in order.
    """
    person, venue = network.person[firsts], network.venue[firsts]
    by_venue = np.argsort(venue, kind="stable")
    visits = FirstVisits(person, venue, network.visits.indptr, by_venue, network.visitors.indptr)

    def work(start: int, stop: int) -> sp.csr_array:
        best, weights = np.full((stop - start, KEPT_PER_VENUE), -1, np.int32), np.zeros((stop - start, KEPT_PER_VENUE))
        _walk(visits, SparseAccumulator.empty(network.venues, columns=1), start, best, weights)
        kept = best >= 0
        row_start = np.r_[0, np.cumsum(kept.sum(axis=1))].astype(np.int32)
        return sp.csr_array((weights[kept].astype(np.float32), best[kept], row_start), (stop - start, network.venues))

    return sp.vstack(in_blocks(work, network.venues, VENUES_PER_BLOCK), format="csr")


@kernel
def _walk(visits: FirstVisits, walk: SparseAccumulator, start: int, best: np.ndarray, weights: np.ndarray) -> None:
    """Walk from each venue from `start` on, and write its strongest ends into (venues, kept) `best` and `weights`."""
    for at in range(len(best)):
        clear(walk)
        total = PRIOR_VISITOR_WEIGHT
        for visit in visits.by_venue[visits.venue_start[start + at] : visits.venue_start[start + at + 1]]:
            first, last = visits.person_start[visits.person[visit]], visits.person_start[visits.person[visit] + 1]
            weight = 1 / np.sqrt(last - first + 1)
            total += weight
            for other in range(max(first, visit - WINDOW_PLACES), min(last, visit + WINDOW_PLACES + 1)):
                if other != visit:
                    position = enter(walk, visits.venue[other])
                    walk.sums[position, WALKED] += weight / (1 + abs(other - visit) / WINDOW_PLACES)
        for position in range(quickselect(walk.members, walk.sums.reshape(-1), walk.size[0], KEPT_PER_VENUE)):
            best[at, position], weights[at, position] = walk.members[position], walk.sums[position, WALKED] / total
