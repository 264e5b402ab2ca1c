"""What every influence model offers.

An *edge* is one seed and one of their friends, as a position in `network.friends.indices`. A friend *follows* a seed
by going to a venue after the seed has.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum

import numpy as np

from locpromo.engine.influence.calibration import Logistic
from locpromo.engine.influence.sites import PersonSitePairs, Site
from locpromo.engine.influence.visit_model import VisitModel
from locpromo.engine.kernels import in_blocks
from locpromo.engine.network import Network
from locpromo.engine.sparse import positions

ROWS_AT_ONCE = 100_000


class Driver(Enum):
    """What can make a friend likely to follow. Each value ends a seed's reason: "Has many friends who …"."""

    NEARBY = "spend time near here"
    TASTE = "like this kind of place"
    COVISITATION = "go to the same places as your customers"
    FOLLOWS = "have followed them to places before"
    TOGETHER = "go out with them"
    CLOSE = "share their friends and favourite places"
    ACTIVE = "often try new places"
    WORD_OF_MOUTH = "know people who come here"


@dataclass(frozen=True, eq=False)
class InfluenceModel(ABC):
    """A fitted model of who follows whom where. Most need no subclass of their own: see `fit_factored`."""

    network: Network
    calibration: Logistic  # from scores to chances
    visit_model: VisitModel  # the chances with no seed
    notes: dict[str, str]  # what was learned, in plain words

    @abstractmethod
    def score_edges(self, edges: np.ndarray, pairs: PersonSitePairs) -> tuple[np.ndarray, np.ndarray]:
        """Give the score and the chance of following, each (rows,), for edges and their friends paired with sites."""

    @abstractmethod
    def approximate_chances(self, site: Site) -> np.ndarray:
        """Estimate `chances` quickly for every edge of the network, to tell which are worth scoring."""

    @abstractmethod
    def drivers(self, site: Site, edges: np.ndarray) -> dict[Driver, np.ndarray]:
        """Split each edge's log-odds among the drivers. Only differences between edges have a meaning."""

    @property
    def evidence(self) -> int:
        """Count the real follows that the chances rest on."""
        return self.calibration.positives

    def facts(self) -> dict[str, str]:
        """Say what was learned, under headings."""
        return self.notes | {"Calibrated on": f"{self.evidence:,} follows"}

    def chances(self, site: Site, edges: np.ndarray) -> np.ndarray:
        """Give the chance of following along each edge, if the friend has never been to the site."""
        return self.score_edges(edges, self._friends_at(site, edges))[1]

    def score(self, seeds: np.ndarray, friends: np.ndarray, venues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each row the model's own score, and the chance of a first visit within 30 days of the seed's.

        All arrays are (rows,). Both results are 0 for people who are not friends. The chance is 0 for a friend who has
        been to the venue.
        """
        friends, venues = np.asarray(friends, np.int64), np.asarray(venues, np.int64)
        edges = positions(self.network.friends, seeds, friends)
        real = np.flatnonzero(edges >= 0)
        real = real[np.argsort(venues[real], kind="stable")]  # so that a venue's share of the work is done once
        score, chance = np.zeros(len(edges)), np.zeros(len(edges))

        def work(start: int, stop: int) -> None:
            rows = real[start:stop]
            pairs = PersonSitePairs.to_venues(self.network, friends[rows], venues[rows])
            score[rows], chance[rows] = self.score_edges(edges[rows], pairs)

        if len(real):
            in_blocks(work, len(real), ROWS_AT_ONCE)
        chance[positions(self.network.visits, friends, venues) >= 0] = 0
        return score, chance

    def _friends_at(self, site: Site, edges: np.ndarray) -> PersonSitePairs:
        return PersonSitePairs.to_site(site, self.network.friends.indices[edges])
