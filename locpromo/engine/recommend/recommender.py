"""What every recommender offers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from locpromo.engine.network import Network
from locpromo.engine.recommend.atlas import Atlas, Index
from locpromo.engine.recommend.filters import Sieve
from locpromo.engine.recommend.rows import Rows
from locpromo.engine.recommend.scene import Scene
from locpromo.engine.recommend.transitions import TransitionGraph

OWN_PLACE = "a place of theirs"


class Lists(NamedTuple):
    venues: np.ndarray  # (people, k) int32, best first; -1 where there are no more venues to give
    scores: np.ndarray  # (people, k) the model's own score, which is 0 for a filled entry
    filled: np.ndarray  # (people, k) bool: not from the model's own positive scores

    @classmethod
    def empty(cls, people: int, k: int) -> Self:
        return cls(np.full((people, k), -1, np.int32), np.zeros((people, k)), np.ones((people, k), bool))


class Reason(NamedTuple):
    text: str  # may hold "{venue}", which stands for `because_of`
    because_of: int | None = None  # somewhere that the person has been

    def unnamed(self) -> "Reason":
        """Say the same without naming the venue."""
        return Reason(self.text.replace(f"{{venue}}, {OWN_PLACE}", OWN_PLACE).replace("{venue}", OWN_PLACE))


class Request(NamedTuple):
    """The world as it is now, and the venues that are wanted from it."""

    scene: Scene
    transitions: Callable[[TransitionGraph], Rows]  # a graph's current counts
    popularity: Index  # of the model's atlas
    sieve: Sieve


class Recommender(Protocol):
    """Call these through `recommend_all` and `recommend_one`, which see to newcomers and complete every list."""

    @property
    def network(self) -> Network: ...

    @property
    def homes(self) -> np.ndarray:
        """(people,) Each one's residence, as a venue."""

    @property
    def atlas(self) -> Atlas:
        """What newcomers get, and what completes a short list."""

    def facts(self) -> dict[str, str]:
        """What was learned, and any fallback, in plain words."""

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        """Up to k new venues for people who have a check-in."""

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        """Why `rank` chose these."""
