"""DMM_Basic and DMM_Social (Zhu et al., 2015), as section 5.2 of the LoCaTe paper gives them."""

import math
from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distance_km, distances_km
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.factored import Factored, fit_factored, log_score
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import Outings
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.sparse import positions
from locpromo.engine.store import stored

MAX_EXPONENT = 20.0  # where every move has length 0, the likelihood has no maximum


@stored("influence.distance-model")
@dataclass(frozen=True, eq=False)
class DistanceModel:
    """Σ_l p_l·Σ_m share_m / (d(l, ℓ) + 1)^exponent_m, where p_l is the share of the person's check-ins at l."""

    network: Network
    shares: np.ndarray  # (kinds of move,)
    exponents: np.ndarray  # (kinds of move,)

    def of(self, outings: Outings) -> np.ndarray:
        visits = self.network.visits
        history = visits.indptr, visits.indices, visits.data, self.network.points
        return _pareto(*history, outings.people, outings.site, outings.sites.points, self.shares, self.exponents)

    def drivers(self, outings: Outings) -> dict[Driver, np.ndarray]:
        return {Driver.NEARBY: log_score(self.of(outings))}


def fit_dmm(training: Training, social: bool = False) -> Factored:
    """DMM_Basic, or DMM_Social."""
    model = training.once(fit_moves, social=social)
    learned = {"Pareto exponent": f"{model.exponents[0]:.2f}"}
    if social:
        learned["Pareto exponent of social moves"] = f"{model.exponents[1]:.2f}"
        learned["Share of social moves"] = f"{model.shares[1]:.2f}"
    return fit_factored(training, lambda source: source.once(fit_moves, social=social), learned=learned)


def fit_moves(training: Training, social: bool) -> DistanceModel:
    """A move is from one check-in to the same person's next. It is social if a friend had been to where it ends."""
    network = training.network
    ends = np.flatnonzero(np.diff(network.person) == 0) + 1
    log_km = np.log1p(distances_km(network.points[network.venue[ends]], network.points[network.venue[ends - 1]]))
    if not social:
        return DistanceModel(network, np.ones(1), np.array([pareto_exponent(log_km)]))
    after_friend = network.time[ends] > friends_first_visits(training)[ends]
    exponents = np.array([pareto_exponent(log_km[kind]) for kind in (~after_friend, after_friend)])
    own, with_friends = ((exponent - 1) * np.exp(-exponent * log_km) for exponent in exponents)
    step = len(log_km) // 200_000 + 1
    share = mixing_weight(own[::step], with_friends[::step])
    return DistanceModel(network, np.array([share, 1 - share]), exponents)


def pareto_exponent(log_km: np.ndarray) -> float:
    """The maximum-likelihood α of the density (α − 1)·x^−α on x = km + 1 ≥ 1. With no moves, 2."""
    return min(1 + len(log_km) / max(float(log_km.sum()), 1e-9), MAX_EXPONENT) if len(log_km) else 2.0


def friends_first_visits(training: Training) -> np.ndarray:
    """For each check-in, when any of the person's friends first went to that venue, or infinity."""
    network = training.network
    lists = network.friends.indptr, network.friends.indices, network.visits.indptr, network.visits.indices
    by_visit = _earliest_friend(*lists, network.time[network.first_checkins], network.venues)
    return by_visit[positions(network.visits, network.person, network.venue)]


@kernel
def _pareto(
    start: np.ndarray,
    venues: np.ndarray,
    counts: np.ndarray,
    points: np.ndarray,
    people: np.ndarray,
    site: np.ndarray,
    site_points: np.ndarray,
    shares: np.ndarray,
    exponents: np.ndarray,
) -> np.ndarray:
    affinity = np.zeros(len(people))
    for i in range(len(people)):
        checkins = 0.0
        for entry in range(start[people[i]], start[people[i] + 1]):
            log_km = math.log1p(distance_km(points[venues[entry]], site_points[site[i]]))
            checkins += counts[entry]
            for kind in range(len(shares)):
                affinity[i] += counts[entry] * shares[kind] * math.exp(-exponents[kind] * log_km)
        affinity[i] /= max(checkins, 1.0)
    return affinity


@kernel
def _earliest_friend(
    friend_start: np.ndarray,
    friends: np.ndarray,
    visit_start: np.ndarray,
    venues: np.ndarray,
    first_times: np.ndarray,
    venue_count: int,
) -> np.ndarray:
    earliest, by_venue = np.empty(len(venues)), np.zeros(venue_count)
    for person in range(len(friend_start) - 1):
        for visit in range(visit_start[person], visit_start[person + 1]):
            by_venue[venues[visit]] = np.inf
        for friend in friends[friend_start[person] : friend_start[person + 1]]:
            for visit in range(visit_start[friend], visit_start[friend + 1]):
                by_venue[venues[visit]] = min(by_venue[venues[visit]], first_times[visit])
        for visit in range(visit_start[person], visit_start[person + 1]):
            earliest[visit] = by_venue[venues[visit]]
    return earliest
