"""What every influence model offers."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Protocol

import numpy as np

from locpromo.engine.influence.sites import Outings, Site
from locpromo.engine.influence.unprompted import Unprompted
from locpromo.engine.kernels import in_blocks
from locpromo.engine.network import Network
from locpromo.engine.sparse import positions

ROWS_AT_ONCE = 100_000


class Driver(Enum):
    """What can make a friend likely to follow."""

    NEARBY = auto()
    TASTE = auto()
    HAUNTS = auto()
    FOLLOWS = auto()
    TOGETHER = auto()
    CLOSE = auto()
    ACTIVE = auto()
    WORD_OF_MOUTH = auto()


class InfluenceModel(Protocol):
    @property
    def network(self) -> Network: ...

    @property
    def evidence(self) -> int:
        """How many real follows the chances rest on."""

    def score(self, seeds: np.ndarray, friends: np.ndarray, venues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the model's own score, and the chance of a first visit within 30 days of the seed's.

        Both are 0 for people who are not friends. The chance is 0 for a friend who has been to the venue.
        """

    def facts(self) -> dict[str, str]:
        """What was learned, in plain words."""

    def chances(self, site: Site, edges: np.ndarray) -> np.ndarray:
        """The chance of following along each edge, if the friend has never been to the site."""

    def sketch(self, site: Site) -> np.ndarray:
        """A quick estimate of `chances` for every edge, to tell which are worth scoring."""

    def drivers(self, site: Site, edges: np.ndarray) -> dict[Driver, np.ndarray]:
        """How much each driver adds to each edge's log-odds. Only differences between edges have a meaning."""

    @property
    def unprompted(self) -> Unprompted:
        """The chances with no seed."""


def score_rows(
    network: Network,
    judge: Callable[[np.ndarray, Outings], tuple[np.ndarray, np.ndarray]],
    seeds: np.ndarray,
    friends: np.ndarray,
    venues: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`InfluenceModel.score`, from `judge(edges, the friends' outings)`, which sees only real friendships."""
    friends, venues = np.asarray(friends, np.int64), np.asarray(venues, np.int64)
    edges = positions(network.friends, seeds, friends)
    real = np.flatnonzero(edges >= 0)
    real = real[np.argsort(venues[real], kind="stable")]  # so that a venue's share of the work is done once
    score, probability = np.zeros(len(edges)), np.zeros(len(edges))

    def work(start: int, stop: int) -> None:
        rows = real[start:stop]
        score[rows], probability[rows] = judge(edges[rows], Outings.to_venues(network, friends[rows], venues[rows]))

    if len(real):
        in_blocks(work, len(real), ROWS_AT_ONCE)
    probability[positions(network.visits, friends, venues) >= 0] = 0
    return score, probability
