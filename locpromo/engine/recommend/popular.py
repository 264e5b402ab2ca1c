"""The controls that are the same for everyone. Within one city they are hard to beat."""

import numpy as np

from locpromo.engine.activity import popularity
from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.recommend.accumulator import SparseAccumulator
from locpromo.engine.recommend.popularity_index import index_popularity
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.recommender import Reason, Recommender
from locpromo.engine.recommend.selection import fill_with_popular
from locpromo.engine.recommend.top_k import Lists
from locpromo.engine.store import stored

TREND_DAYS = 45.0


@stored("popular")
class Popular(Recommender):
    """Scores a venue by its distinct visitors."""

    memory_days: float | None = None  # None: old visits count as much as new ones

    def describe(self) -> dict[str, str]:
        """Say how visitors are counted."""
        fading = f", fading over {self.memory_days:g} days" if self.memory_days else ""
        return {"Ranked by": f"distinct visitors{fading}"}

    def rank(self, query: CompiledQuery, lists: Lists) -> None:
        """List the most popular venues anywhere, leaving out those with no visitor."""
        anywhere = np.zeros((len(query.people), 3)), np.full(len(query.people), np.inf)
        fill_with_popular(query, SparseAccumulator.empty(len(query.network.lat)), *anywhere, lists.venues)
        known = (lists.venues >= 0) & (lists.venues < self.network.venues)
        lists.scores[known] = self.popularity.visitors[lists.venues[known]]
        lists.venues[lists.scores == 0] = -1

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """Give every venue the same reason."""
        return [Reason(f"Among the most visited {'lately' if self.memory_days else 'overall'}.")] * len(venues)


def fit_trending(training: Training, memory_days: float = TREND_DAYS) -> Popular:
    """Count each venue's visitors, the recent ones most."""
    index = index_popularity(training.network, popularity(training.network, memory_days * SECONDS_PER_DAY))
    return Popular.build(training, popularity=index, memory_days=memory_days)
