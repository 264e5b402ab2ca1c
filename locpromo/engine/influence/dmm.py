"""DMM_Basic and DMM_Social (Zhu et al., 2015), as section 5.2 of the LoCaTe paper gives them."""

import math

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.geo import arc_km, distances_km, squared_chord
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.factored import Affinity, Factored, fit_factored
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PairArrays, PersonSitePairs
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network, NetworkArrays
from locpromo.engine.sparse import positions
from locpromo.engine.store import stored

MAX_EXPONENT = 20.0  # where every move has length 0, the likelihood has no maximum


@stored("influence.distance-model")
class DistanceModel(Affinity):
    """Σ_l p_l·Σ_m share_m / (d(l, ℓ) + 1)^exponent_m, where p_l is the share of the person's check-ins at l."""

    driver = Driver.NEARBY
    network: Network
    shares: np.ndarray  # (kinds of move,)
    exponents: np.ndarray  # (kinds of move,)

    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Sum the power laws over each person's places, as (pairs,)."""
        return _pareto(self.network.arrays, pairs.arrays(0, len(pairs)), self.shares, self.exponents)


def fit_dmm(training: Training, social: bool = False) -> Factored:
    """Fit DMM_Basic, or DMM_Social."""
    model = training.once(fit_moves, social=social)
    notes = {"Pareto exponent": f"{model.exponents[0]:.2f}"}
    if social:
        notes["Pareto exponent of social moves"] = f"{model.exponents[1]:.2f}"
        notes["Share of social moves"] = f"{model.shares[1]:.2f}"
    return fit_factored(training, lambda source: source.once(fit_moves, social=social), notes=notes)


def fit_moves(training: Training, social: bool) -> DistanceModel:
    """Fit power laws to the lengths of moves.

    A move is from one check-in to the same person's next. It is social if a friend had been to where it ends.
    """
    network = training.network
    ends = np.flatnonzero(np.diff(network.person) == 0) + 1
    log_km = np.log1p(distances_km(network.points[network.venue[ends]], network.points[network.venue[ends - 1]]))
    if not social:
        return DistanceModel(network, np.ones(1), np.array([pareto_exponent(log_km)]))
    friends_first = _earliest_friend(network.arrays, network.time[network.first_checkins])
    visit = positions(network.visits, network.person[ends], network.venue[ends])
    after_friend = network.time[ends] > friends_first[visit]
    exponents = np.array([pareto_exponent(log_km[kind]) for kind in (~after_friend, after_friend)])
    own, with_friends = ((exponent - 1) * np.exp(-exponent * log_km) for exponent in exponents)
    step = len(log_km) // 200_000 + 1
    share = mixing_weight(own[::step], with_friends[::step])
    return DistanceModel(network, np.array([share, 1 - share]), exponents)


def pareto_exponent(log_km: np.ndarray) -> float:
    """Find the maximum-likelihood α of the density (α − 1)·x^−α on x = km + 1 ≥ 1. With no moves, 2."""
    return min(1 + len(log_km) / max(float(log_km.sum()), 1e-9), MAX_EXPONENT) if len(log_km) else 2.0


@kernel
def _pareto(network: NetworkArrays, pairs: PairArrays, shares: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    """Evaluate `DistanceModel` as (pairs,), with distances in km."""
    visits, affinity = network.visits, np.zeros(len(pairs.people))
    for i, person in enumerate(pairs.people):
        checkins = 0.0
        for entry in range(visits.indptr[person], visits.indptr[person + 1]):
            square = squared_chord(network.points, visits.indices[entry], pairs.site_points, pairs.site[i])
            log_km = math.log1p(arc_km(math.sqrt(square)))
            checkins += visits.data[entry]
            for kind in range(len(shares)):
                affinity[i] += visits.data[entry] * shares[kind] * math.exp(-exponents[kind] * log_km)
        affinity[i] /= max(checkins, 1.0)
    return affinity


@kernel
def _earliest_friend(network: NetworkArrays, first_times: np.ndarray) -> np.ndarray:
    """Find for each entry of `visits` the least of the friends' (visits,) `first_times` at that venue, or infinity."""
    friends, (visit_start, venues, _) = network.friends, network.visits
    earliest, by_venue = np.empty(len(venues)), np.zeros(len(network.points))
    for person in range(len(visit_start) - 1):
        own = slice(visit_start[person], visit_start[person + 1])
        by_venue[venues[own]] = np.inf
        for friend in friends.indices[friends.indptr[person] : friends.indptr[person + 1]]:
            for visit in range(visit_start[friend], visit_start[friend + 1]):
                by_venue[venues[visit]] = min(by_venue[venues[visit]], first_times[visit])
        earliest[own] = by_venue[venues[own]]
    return earliest
