"""How friends have moved after and with each other: LoCaTe's time lags (section 4.3), and other signs of a tie."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.activity import recency
from locpromo.engine.fitting import Training
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import SECONDS_PER_DAY, SECONDS_PER_HOUR

MEMORY = 60 * SECONDS_PER_DAY  # the age at which an event has faded to 1/e
EDGE_FIGURES = 10


@dataclass(frozen=True)
class Lags:
    """A lag is from a check-in by the seed to a strictly later one by the friend at the same venue."""

    # For each edge:
    number: np.ndarray  # of lags
    total: np.ndarray  # their sum, in days
    least: np.ndarray  # in days, or infinity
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
    def mean(self) -> float:
        """1/λ, in days."""
        count = self.number.sum(dtype=float)
        return float(self.total.sum(dtype=float) / count) if count else 1.0


def measure_lags(training: Training) -> Lags:
    network = training.network
    friends, visits = network.friends, network.visits
    order, starts = network.checkins_by_visit
    times = network.time[order]
    ages = network.age(times)
    rarity = 1 / np.maximum(np.diff(network.visitors.indptr), 1)
    by_edge, by_visit = np.zeros((EDGE_FIGURES, friends.nnz), np.float32), np.zeros((3, visits.nnz), np.float32)
    history = friends.indptr, friends.indices, visits.indptr, visits.indices, times, ages, starts, rarity
    in_blocks(lambda start, stop: _compare(*history, start, stop, by_edge, by_visit), network.people, 10_000)
    return Lags(*by_edge, *by_visit)


def temporal_correlation(lags: Lags, floor: float) -> np.ndarray:
    """T(u → v) = exp(−λ·t_min) for each edge, and at least `floor`."""
    return np.maximum(np.exp(-lags.least.astype(float) / lags.mean), floor)


@kernel
def _compare(
    friend_start: np.ndarray,
    friends: np.ndarray,
    visit_start: np.ndarray,
    venues: np.ndarray,
    times: np.ndarray,
    ages: np.ndarray,
    starts: np.ndarray,
    rarity: np.ndarray,
    start: int,
    stop: int,
    by_edge: np.ndarray,
    by_visit: np.ndarray,
) -> None:
    seeds_visit = np.zeros(len(rarity), np.int32)  # by venue; valid only if it lies among the present seed's visits
    seeds_visit[:] = -1
    friend_of = np.zeros(len(friend_start), np.int32)
    for seed in range(start, stop):
        for visit in range(visit_start[seed], visit_start[seed + 1]):
            seeds_visit[venues[visit]] = visit
        for edge in range(friend_start[seed], friend_start[seed + 1]):
            friend_of[friends[edge]] = seed + 1
        for edge in range(friend_start[seed], friend_start[seed + 1]):
            friend = friends[edge]
            number = total = shared = rare = follows = same_days = together = lately = mutual = 0.0
            least = np.inf
            for theirs in range(visit_start[friend], visit_start[friend + 1]):
                ours = seeds_visit[venues[theirs]]
                if ours < visit_start[seed]:
                    continue
                first, end = starts[ours], starts[ours + 1]
                gap = times[starts[theirs]] - times[first]
                freshness = recency(ages[starts[theirs]], MEMORY)
                shared += 1
                rare += rarity[venues[theirs]]
                follows += freshness * (gap > 0)
                same_days += (freshness + 0.1) * (abs(gap) <= 3 * SECONDS_PER_DAY)
                by_visit[0 if gap > 0 else 1, ours] += 1
                by_visit[2, ours] += abs(gap) <= 3 * SECONDS_PER_HOUR

                passed, passed_ages, met = first, 0.0, 0.0  # the seed's check-ins before the friend's present one
                for checkin in range(starts[theirs], starts[theirs + 1]):
                    time = times[checkin]
                    while passed < end and times[passed] < time:
                        passed_ages += ages[passed]
                        passed += 1
                    lag = float(time - times[passed - 1]) if passed > first else np.inf
                    number += passed - first
                    total += passed_ages - (passed - first) * ages[checkin]
                    least = min(least, lag)
                    if lag <= SECONDS_PER_HOUR or (passed < end and times[passed] - time <= SECONDS_PER_HOUR):
                        met = recency(ages[checkin], MEMORY)
                together += met
                lately += met**4
            for other in range(friend_start[friend], friend_start[friend + 1]):
                mutual += friend_of[friends[other]] == seed + 1
            figures = (
                number,
                total / SECONDS_PER_DAY,
                least / SECONDS_PER_DAY,
                shared,
                rare,
                follows,
                same_days,
                together,
                lately,
                mutual,
            )
            for row, value in enumerate(figures):
                by_edge[row, edge] = value
