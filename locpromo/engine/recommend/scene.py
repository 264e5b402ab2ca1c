"""People and venues as kernels see them: a network, with or without what arrived since."""

from typing import NamedTuple

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.rows import Rows, row


class Scene(NamedTuple):
    trails: Rows  # by person: venues and times, in order
    friends: Rows  # by person: people, some of whom may have no check-in
    homes: np.ndarray  # (people,) int32, each one's residence as a venue, or -1 with no check-in
    lat: np.ndarray  # (venues,)
    lon: np.ndarray  # (venues,)
    points: np.ndarray  # (venues, 3)
    unindexed: np.ndarray  # the venues that were added or corrected since the atlas was built, busiest first
    period: tuple[int, int]  # as `Network.period`


def scene_of(network: Network, homes: np.ndarray) -> Scene:
    positions = network.lat, network.lon, network.points
    friends, unindexed = Rows.of_matrix(network.friends), np.empty(0, np.int64)
    return Scene(_trails(network), friends, homes, *positions, unindexed, network.period)


def network_homes(network: Network) -> np.ndarray:
    return find_homes(_trails(network), np.arange(network.people), network.venues)


def fit_homes(training: Training) -> np.ndarray:
    return network_homes(training.network)


def _trails(network: Network) -> Rows:
    return Rows.of(network.trail_start, network.venue, network.time)


@kernel
def find_homes(trails: Rows, people: np.ndarray, venues: int) -> np.ndarray:
    """Each person's most-visited venue, the earliest on a tie, or -1."""
    homes = np.empty(len(people), np.int32)
    visits = np.zeros(venues, np.int32)
    for index, person in enumerate(people):
        trail, _ = row(trails, person)
        for venue in trail:
            visits[venue] += 1
        homes[index], most = -1, 0
        for venue in trail:
            if visits[venue] > most:
                homes[index], most = venue, visits[venue]
            visits[venue] = 0
    return homes
