"""What every recommender has, and what a new one must write."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from locpromo.engine.activity import find_homes, popularity
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.recommend.accumulator import SparseAccumulator
from locpromo.engine.recommend.popularity_index import PopularityIndex, index_popularity
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.selection import select_from_all
from locpromo.engine.recommend.top_k import Lists
from locpromo.engine.recommend.transitions import TransitionGraph

OWN_PLACE = "a place of theirs"
PEOPLE_SCORED_AT_ONCE = 32  # where each has a score for every venue


class Reason(NamedTuple):
    """Why a venue was recommended, in a sentence."""

    text: str  # may hold "{venue}", which stands for `because_of`
    because_of: int | None = None  # somewhere that the person has been

    def unnamed(self) -> "Reason":
        """Say the same without naming the venue."""
        return Reason(self.text.replace(f"{{venue}}, {OWN_PLACE}", OWN_PLACE).replace("{venue}", OWN_PLACE))


@dataclass(frozen=True, eq=False, kw_only=True)
class Recommender:
    """A fitted scorer. Ask it through `recommend_for` or `recommend_all`, which see to newcomers and short lists.

    A model writes `describe`, `explain` and `score`. One that reaches only a few venues writes `rank` in place of
    `score`, which spares it a pass over them all.
    """

    network: Network
    homes: np.ndarray  # (people,) each one's home, as a venue
    popularity: PopularityIndex  # what newcomers get, and what completes a short list
    graph: TransitionGraph | None = None  # which a query then holds up to date, as `transitions`
    fallback_notice: str = ""  # why this model stands in for another

    @classmethod
    def build(cls, training: Training, **fields: Any) -> Self:
        """Make a model from its own fields. Its popularity is by distinct visitors, unless it brings another."""
        if "popularity" not in fields:
            fields["popularity"] = training.once(_fit_popularity)
        return cls(network=training.network, homes=training.once(fit_homes), **fields)

    def facts(self) -> dict[str, str]:
        """Say what was learned, and any fallback, in plain words."""
        return ({"Fallback": self.fallback_notice} if self.fallback_notice else {}) | self.describe()

    def describe(self) -> dict[str, str]:
        """Say what was learned, under labels for the run's page."""
        raise NotImplementedError

    def score(self, query: CompiledQuery) -> np.ndarray:
        """Score every fitted venue for `query.people`, as (people, venues). Only positive scores are listed."""
        raise NotImplementedError

    def rank(self, query: CompiledQuery, lists: Lists) -> None:
        """Write up to k unvisited venues and their scores into empty lists, for people who have a check-in."""
        accumulator = SparseAccumulator.empty(len(query.network.lat))
        for start in range(0, len(query.people), PEOPLE_SCORED_AT_ONCE):
            some = slice(start, start + PEOPLE_SCORED_AT_ONCE)
            batch = query._replace(people=query.people[some])
            select_from_all(batch, accumulator, self.score(batch), Lists(*(column[some] for column in lists)))

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """Give a reason for each of the (venues,) that `rank` chose for the query's one person."""
        raise NotImplementedError


def fit_homes(training: Training) -> np.ndarray:
    """Find (people,) homes, in the form that `Training.once` remembers."""
    return find_homes(training.network)


def _fit_popularity(training: Training) -> PopularityIndex:
    return index_popularity(training.network, popularity(training.network))
