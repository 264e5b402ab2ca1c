"""What stands in for the learned recommender where there is too little to learn from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from locpromo.engine.fitting import Training
from locpromo.engine.recommend.collaborative import UserKnn
from locpromo.engine.recommend.ground_truth import find_ground_truth
from locpromo.engine.recommend.lists import recommend_all
from locpromo.engine.recommend.lore import DECAY, fit_lore
from locpromo.engine.recommend.popular import Popular, fit_trending
from locpromo.engine.recommend.query import Query
from locpromo.engine.recommend.recommender import Recommender

# The first wins a tie: it is the one that stays personal and local with no evidence at all.
SIMPLER: dict[str, Callable[[Training], Recommender]] = {
    "LORE": partial(fit_lore, decay=DECAY),
    "Popular": Popular.build,
    "Trending": fit_trending,
    "User-kNN": UserKnn.build,
}
VALIDATION_CUT = 0.7
VALIDATION_PEOPLE = 3000


def fit_fallback(training: Training, cause: str) -> Recommender:
    """Fit the simpler model with the most hits in its top ten on the latest check-ins."""
    network = training.network.without_strays()
    cut = network.time_at(VALIDATION_CUT) if len(network.time) else 0
    earlier = Training(network.before(cut), training.random_seed)
    truth = find_ground_truth(earlier.network, network, cut).sample(VALIDATION_PEOPLE, training.random_seed)
    hits = dict.fromkeys(SIMPLER, 0)
    for name, fit in SIMPLER.items() if len(truth.people) else ():
        hits[name] = truth.hits(recommend_all(fit(earlier), truth.people, Query(k=10, unfiltered=True)).venues).sum()
    best = max(hits, key=hits.__getitem__)
    why = "No simpler model did better on the latest check-ins" if hits[best] else "There was nothing to compare on"
    return replace(SIMPLER[best](training), fallback_notice=f"{cause}, so {best} stands in. {why}.")
