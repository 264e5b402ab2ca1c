"""Each person as two Gaussians, for home and work (Cho et al., 2011; section 5.2 of the LoCaTe paper)."""

import math
from dataclasses import dataclass

import numpy as np

from locpromo.engine.activity import find_homes
from locpromo.engine.fitting import Training
from locpromo.engine.geo import EARTH_KM
from locpromo.engine.influence.factored import Factored, fit_factored, log_score
from locpromo.engine.influence.location import MIN_BANDWIDTH_KM
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import Outings
from locpromo.engine.kernels import kernel
from locpromo.engine.sparse import row_numbers
from locpromo.engine.store import stored

STEPS = 20
LEAST_VARIANCE = MIN_BANDWIDTH_KM**2  # added to each state's, which would otherwise collapse onto one venue


@stored("influence.two-states")
@dataclass(frozen=True, eq=False)
class TwoStates:
    """p(x) = Σ_k π_k·N(x | μ_k, Σ_k), per km², on a map centred on the person's most visited place."""

    origins: np.ndarray  # (people, 3)
    states: np.ndarray  # (people, 2, 6) π, μ east, μ north, and Σ's east-east, east-north and north-north

    def of(self, outings: Outings) -> np.ndarray:
        east, north = flatten(outings.sites.points[outings.site], self.origins[outings.people])
        return _densities(self.states, outings.people, east, north)

    def drivers(self, outings: Outings) -> dict[Driver, np.ndarray]:
        return {Driver.NEARBY: log_score(self.of(outings))}


def fit_gmm(training: Training) -> Factored:
    return fit_factored(training, fit_states)


def fit_states(training: Training) -> TwoStates:
    network = training.network
    visits = network.visits
    origins = network.points[find_homes(network)]
    east, north = flatten(network.points[visits.indices], origins[row_numbers(visits)])
    return TwoStates(origins, _fit(visits.indptr, visits.data, east, north))


def flatten(points: np.ndarray, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Km east and north of each origin, in the projection that keeps distances and bearings from it."""
    (x, y, z), (a, b, c) = points.T, origins.T
    lon, lat = np.arctan2(b, a), np.arctan2(c, np.hypot(a, b))
    outward = x * np.cos(lon) + y * np.sin(lon)
    east, north = y * np.cos(lon) - x * np.sin(lon), z * np.cos(lat) - outward * np.sin(lat)
    km = EARTH_KM * np.arctan2(np.hypot(east, north), z * np.sin(lat) + outward * np.cos(lat))
    bearing = np.arctan2(east, north)
    return km * np.sin(bearing), km * np.cos(bearing)


@kernel
def _log_density(state: np.ndarray, east: float, north: float) -> float:
    x, y, determinant = east - state[1], north - state[2], state[3] * state[5] - state[4] ** 2
    square = (state[5] * x * x - 2 * state[4] * x * y + state[3] * y * y) / determinant
    return math.log(state[0] / (2 * math.pi * math.sqrt(determinant))) - square / 2


@kernel
def _densities(states: np.ndarray, people: np.ndarray, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    density = np.zeros(len(people))
    for i in range(len(people)):
        for k in range(2):
            density[i] += math.exp(_log_density(states[people[i], k], east[i], north[i]))
    return density


@kernel
def _fit(start: np.ndarray, counts: np.ndarray, east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """EM for each person, from a split of their places into the nearer and the farther than average."""
    states = np.zeros((len(start) - 1, 2, 6))
    sums = np.zeros((2, 6))
    for person in range(len(states)):
        mine, checkins, mean_km = states[person], 1e-9, 0.0
        for entry in range(start[person], start[person + 1]):
            checkins += counts[entry]
            mean_km += counts[entry] * math.hypot(east[entry], north[entry])
        for step in range(STEPS):
            sums[:] = 0
            for entry in range(start[person], start[person + 1]):
                x, y = east[entry], north[entry]
                if step:
                    second = 1 / (1 + math.exp(_log_density(mine[0], x, y) - _log_density(mine[1], x, y)))
                else:
                    second = 1.0 if math.hypot(x, y) > mean_km / checkins else 0.0
                for column, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    sums[0, column] += counts[entry] * (1 - second) * value
                    sums[1, column] += counts[entry] * second * value
            for k in range(2):
                weight = max(sums[k, 0], 1e-12)
                x, y = sums[k, 1] / weight, sums[k, 2] / weight
                mine[k, 0], mine[k, 1], mine[k, 2] = weight / checkins, x, y
                mine[k, 3] = sums[k, 3] / weight - x * x + LEAST_VARIANCE
                mine[k, 4] = sums[k, 4] / weight - x * y
                mine[k, 5] = sums[k, 5] / weight - y * y + LEAST_VARIANCE
    return states
