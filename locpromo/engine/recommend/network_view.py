"""People and venues as kernels see them: a network, with or without what arrived since."""

from typing import NamedTuple, Self

import numpy as np

from locpromo.engine.network import Network
from locpromo.engine.recommend.sparse_rows import SparseRows


class NetworkView(NamedTuple):
    """The arrays of a `Network`, or of a `LiveOverlay` on one."""

    trails: SparseRows  # by person: venues and times, in order
    friends: SparseRows  # by person: people, some of whom may have no check-in
    homes: np.ndarray  # (people,) int32, each one's home as a venue, or NO_HOME with no check-in
    lat: np.ndarray  # (venues,) degrees
    lon: np.ndarray  # (venues,) degrees
    points: np.ndarray  # (venues, 3) km
    unindexed: np.ndarray  # the venues added or corrected since the popularity index was built, busiest first
    period: tuple[int, int]  # as `Network.period`

    @classmethod
    def of(cls, network: Network, homes: np.ndarray) -> Self:
        """View a network as it was fitted, without a copy."""
        trails = SparseRows.of(network.trail_start, network.venue, network.time)
        friends, unindexed = SparseRows.of_matrix(network.friends), np.empty(0, np.int64)
        return cls(trails, friends, homes, network.lat, network.lon, network.points, unindexed, network.period)
