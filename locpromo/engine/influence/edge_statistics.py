"""How friends have moved after and with each other: LoCaTe's time lags (section 4.3), and other signs of a tie."""

from typing import NamedTuple

import numpy as np

from locpromo.engine.activity import recency
from locpromo.engine.fitting import Training
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import SECONDS_PER_DAY, SECONDS_PER_HOUR, NetworkArrays

MEMORY_SECONDS = 60 * SECONDS_PER_DAY  # of `recency`, wherever an influence feature's name gives no other
OLD_VISIT_WEIGHT = 0.1  # added to a recency, where a visit should never count for nothing


class EdgeStatistics(NamedTuple):
    """A lag is from a check-in by the seed to a strictly later one by the friend at that venue."""

    # For each edge:
    lags: np.ndarray  # how many there are
    total_lag_days: np.ndarray
    least_lag_days: np.ndarray  # or infinity
    shared: np.ndarray  # venues that both have been to
    rare_shared: np.ndarray  # the same, each counting 1 / its visitors
    follows: np.ndarray  # venues that the friend first went to after the seed had been, fading with age
    same_days: np.ndarray  # venues that both first went to within three days, fading with age
    together: np.ndarray  # venues where both checked in within an hour, fading with the age of the latest time
    together_lately: np.ndarray  # the same, fading four times as fast
    mutual: np.ndarray  # friends in common
    # For each entry of `network.visits`, the number of the person's friends:
    came_later: np.ndarray  # whose first visit was after the person's
    came_sooner: np.ndarray  # who have been there too, and not later
    came_along: np.ndarray  # whose first visit was within three hours of the person's

    @property
    def mean_lag_days(self) -> float:
        """Average all lags, which gives the paper's 1/λ."""
        count = self.lags.sum(dtype=float)
        return float(self.total_lag_days.sum(dtype=float) / count) if count else 1.0

    def temporal_correlation(self, floor: float = 0) -> np.ndarray:
        """Give T(u → v) = exp(−λ·t_min) for each edge, and at least `floor`."""
        return np.maximum(np.exp(-self.least_lag_days.astype(float) / self.mean_lag_days), floor)


class VisitTimes(NamedTuple):
    """Check-ins grouped by entry of `network.visits`, in order of time."""

    start: np.ndarray  # (visits + 1,) where each group begins
    times: np.ndarray  # (check-ins,) seconds since 1970
    ages: np.ndarray  # (check-ins,) seconds


def measure_edges(training: Training) -> EdgeStatistics:
    """Compare the trails of each pair of friends."""
    network = training.network
    order, start = network.checkins_by_visit
    history = network.arrays, VisitTimes(start, network.time[order], network.age(network.time[order]))
    sizes = (network.visits.nnz if name.startswith("came_") else network.friends.nnz for name in EdgeStatistics._fields)
    edges = EdgeStatistics(*(np.zeros(size, np.float32) for size in sizes))
    in_blocks(lambda first, stop: _compare(*history, first, stop, edges), network.people, 10_000)
    return edges


@kernel
def _compare(network: NetworkArrays, checkins: VisitTimes, first_seed: int, stop: int, edges: EdgeStatistics) -> None:
    """Fill `edges` for the seeds from `first_seed` up to `stop`."""
    friends, visits, visitors = network.friends, network.visits, network.visitors
    starts, times, ages = checkins
    seeds_visit = np.full(len(visitors.indptr), -1, np.int32)  # by venue; valid only among the present seed's visits
    friend_of = np.zeros(len(friends.indptr), np.int32)
    for seed in range(first_seed, stop):
        for visit in range(visits.indptr[seed], visits.indptr[seed + 1]):
            seeds_visit[visits.indices[visit]] = visit
        for edge in range(friends.indptr[seed], friends.indptr[seed + 1]):
            friend_of[friends.indices[edge]] = seed + 1
        for edge in range(friends.indptr[seed], friends.indptr[seed + 1]):
            friend = friends.indices[edge]
            lags = total = shared = rare = follows = same_days = together = lately = 0.0
            least = np.inf
            for theirs in range(visits.indptr[friend], visits.indptr[friend + 1]):
                venue = visits.indices[theirs]
                ours = seeds_visit[venue]
                if ours < visits.indptr[seed]:
                    continue
                first, end = starts[ours], starts[ours + 1]
                gap, weight = times[starts[theirs]] - times[first], recency(ages[starts[theirs]], MEMORY_SECONDS)
                shared += 1
                rare += 1 / (visitors.indptr[venue + 1] - visitors.indptr[venue])
                if gap > 0:
                    follows += weight
                    edges.came_later[ours] += 1
                else:
                    edges.came_sooner[ours] += 1
                if abs(gap) <= 3 * SECONDS_PER_DAY:
                    same_days += weight + OLD_VISIT_WEIGHT
                edges.came_along[ours] += abs(gap) <= 3 * SECONDS_PER_HOUR

                passed, passed_ages, met = first, 0.0, 0.0  # the seed's check-ins before the friend's present one
                for checkin in range(starts[theirs], starts[theirs + 1]):
                    time = times[checkin]
                    while passed < end and times[passed] < time:
                        passed_ages += ages[passed]
                        passed += 1
                    lag = float(time - times[passed - 1]) if passed > first else np.inf
                    lags += passed - first
                    total += passed_ages - (passed - first) * ages[checkin]
                    least = min(least, lag)
                    if lag <= SECONDS_PER_HOUR or (passed < end and times[passed] - time <= SECONDS_PER_HOUR):
                        met = recency(ages[checkin], MEMORY_SECONDS)
                together += met
                lately += met**4
            mutual = 0
            for other in range(friends.indptr[friend], friends.indptr[friend + 1]):
                mutual += friend_of[friends.indices[other]] == seed + 1
            edges.lags[edge], edges.mutual[edge] = lags, mutual
            edges.total_lag_days[edge], edges.least_lag_days[edge] = total / SECONDS_PER_DAY, least / SECONDS_PER_DAY
            edges.shared[edge], edges.rare_shared[edge] = shared, rare
            edges.follows[edge], edges.same_days[edge] = follows, same_days
            edges.together[edge], edges.together_lately[edge] = together, lately
