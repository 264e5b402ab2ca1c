"""Each person as two Gaussians, for home and work (Cho et al., 2011; section 5.2 of the LoCaTe paper)."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from locpromo.engine.activity import find_homes
from locpromo.engine.fitting import Training
from locpromo.engine.geo import EARTH_KM
from locpromo.engine.influence.factored import Affinity, Factored, fit_factored
from locpromo.engine.influence.location import MIN_BANDWIDTH_KM
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.kernels import kernel
from locpromo.engine.sparse import Csr
from locpromo.engine.store import stored

STEPS = 20
MIN_VARIANCE_KM2 = MIN_BANDWIDTH_KM**2  # added to each state's, which would otherwise collapse onto one venue
# A state's π, its μ in km east (x) and north (y), and its Σ in km².
STATE = np.dtype([(name, float) for name in ("weight", "x", "y", "xx", "xy", "yy")])


@stored("influence.two-gaussians")
class TwoGaussians(Affinity):
    """p(x) = Σ_k π_k·N(x | μ_k, Σ_k), per km², on a map centred on the person's home."""

    driver = Driver.NEARBY
    origins: np.ndarray  # (people, 3)
    states: np.ndarray  # (people, 2) records of STATE

    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Give each person's density at the site, as (pairs,)."""
        east, north = flatten(pairs.points, self.origins[pairs.people])
        return np.exp(_log_density(self.states[pairs.people].T, east, north)).sum(axis=0)


def fit_gmm(training: Training) -> Factored:
    """Fit the model whose affinity is `TwoGaussians`."""
    return fit_factored(training, fit_states)


def fit_states(training: Training) -> TwoGaussians:
    """Fit everyone's mixture.

    scikit-learn's `GaussianMixture` fits one person at a time, which took 4.2 s for 3,200 people, against 0.04 s here.
    """
    network = training.network
    person, venue = network.visits.tocoo(copy=False).coords
    origins = network.points[find_homes(network)]
    east, north = flatten(network.points[venue], origins[person])
    states = np.zeros((network.people, 2), STATE)
    _fit(Csr.of(network.visits), east, north, states)
    return TwoGaussians(origins, states)


def flatten(points: np.ndarray, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Project (n, 3) points to km east and north of their (n, 3) origins, keeping distances and bearings."""
    (x, y, z), (a, b, c) = points.T, origins.T
    lon, lat = np.arctan2(b, a), np.arctan2(c, np.hypot(a, b))
    outward = x * np.cos(lon) + y * np.sin(lon)
    east, north = y * np.cos(lon) - x * np.sin(lon), z * np.cos(lat) - outward * np.sin(lat)
    km = EARTH_KM * np.arctan2(np.hypot(east, north), z * np.sin(lat) + outward * np.cos(lat))
    bearing = np.arctan2(east, north)
    return km * np.sin(bearing), km * np.cos(bearing)


@register_jitable
def _log_density(state: Any, east: Any, north: Any) -> Any:
    """Give log(π·N), per km², of a STATE at a point in km from the origin. Arrays broadcast."""
    x, y, determinant = east - state["x"], north - state["y"], state["xx"] * state["yy"] - state["xy"] ** 2
    square = (state["yy"] * x * x - 2 * state["xy"] * x * y + state["xx"] * y * y) / determinant
    return np.log(state["weight"] / (2 * math.pi * np.sqrt(determinant))) - square / 2


@kernel
def _fit(visits: Csr, east: np.ndarray, north: np.ndarray, states: np.ndarray) -> None:
    """Fill (people, 2) `states` by EM, given each entry of `visits` in km from its person's origin.

    It starts from a split of a person's places into the nearer and the farther than average.
    """
    start, _, counts = visits
    sums = np.zeros((2, 6))  # by state, the weighted moments in the order of STATE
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
                total, x, y, xx, xy, yy = sums[k]
                state, weight = mine[k], max(total, 1e-12)
                state.weight, state.x, state.y = weight / checkins, x / weight, y / weight
                state.xx = xx / weight - state.x * state.x + MIN_VARIANCE_KM2
                state.xy = xy / weight - state.x * state.y
                state.yy = yy / weight - state.y * state.y + MIN_VARIANCE_KM2
