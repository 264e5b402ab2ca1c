"""What stands in for the learned recommender where there is too little to learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.recommend.atlas import Atlas
from locpromo.engine.recommend.collaborative import fit_user_knn
from locpromo.engine.recommend.discoveries import find_discoveries
from locpromo.engine.recommend.lists import recommend_all
from locpromo.engine.recommend.lore import DECAY, fit_lore
from locpromo.engine.recommend.popular import fit_popular, fit_trending
from locpromo.engine.recommend.recommender import Lists, Reason, Recommender, Request
from locpromo.engine.store import stored

# The first wins a tie: it is the one that stays personal and local with no evidence at all.
SIMPLER: dict[str, Callable[[Training], Recommender]] = {
    "LORE": partial(fit_lore, decay=DECAY),
    "Popular": fit_popular,
    "Trending": fit_trending,
    "User-kNN": fit_user_knn,
}
VALIDATION_CUT = 0.7
VALIDATION_PEOPLE = 3000


@stored("fallback-recommender")
@dataclass(frozen=True, eq=False)
class Fallback:
    model: Recommender
    notice: str

    @property
    def network(self) -> Network:
        return self.model.network

    @property
    def homes(self) -> np.ndarray:
        return self.model.homes

    @property
    def atlas(self) -> Atlas:
        return self.model.atlas

    def facts(self) -> dict[str, str]:
        return {"Fallback": self.notice, **self.model.facts()}

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        return self.model.rank(request, people, k)

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        return self.model.explain(request, person, venues)


def fit_fallback(training: Training, cause: str) -> Fallback:
    """The simpler model with the most hits in its top ten on the latest check-ins."""
    network = training.network.without_strays()
    cut = network.time_at(VALIDATION_CUT) if len(network.time) else 0
    earlier = Training(network.before(cut), training.random_seed)
    found = find_discoveries(earlier.network, network, cut).sample(VALIDATION_PEOPLE, training.random_seed)
    hits = dict.fromkeys(SIMPLER, 0)
    for name, fit in SIMPLER.items() if len(found.people) else ():
        hits[name] = found.hits(recommend_all(fit(earlier), found.people, 10, unfiltered=True).venues).sum()
    best = max(hits, key=hits.__getitem__)
    why = "No simpler model did better on the latest check-ins" if hits[best] else "There was nothing to compare on"
    return Fallback(SIMPLER[best](training), f"{cause}, so {best} stands in. {why}.")
