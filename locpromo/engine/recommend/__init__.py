"""Recommenders of venues that are new to a person. See docs/models/recommendation.md."""

from functools import partial

from locpromo.engine.fitting import Parameter, Recipe
from locpromo.engine.recommend.collaborative import UserKnn, fit_als
from locpromo.engine.recommend.filters import Filters
from locpromo.engine.recommend.igslr import Igslr
from locpromo.engine.recommend.learned.model import fit_learned
from locpromo.engine.recommend.lists import Recommendation, map_order, recommend_all, recommend_for, recommend_one
from locpromo.engine.recommend.live import LiveOverlay
from locpromo.engine.recommend.lore import DECAY, GAP_DAYS, fit_lore
from locpromo.engine.recommend.popular import TREND_DAYS, Popular, fit_trending
from locpromo.engine.recommend.query import MAX_K, Query
from locpromo.engine.recommend.recommender import Recommender
from locpromo.engine.recommend.top_k import Lists

__all__ = [
    "DEFAULT_RECOMMENDER",
    "MAX_K",
    "RECOMMENDERS",
    "Filters",
    "Lists",
    "LiveOverlay",
    "Query",
    "Recommendation",
    "Recommender",
    "map_order",
    "recommend_all",
    "recommend_for",
    "recommend_one",
]

_GAP = Parameter("gap_days", "Longest gap in a transition, ΔT (days)", GAP_DAYS, 0.001, 1000.0)
_DECAY = Parameter("decay", "Decay rate, α", DECAY, 0.0, 10.0)

RECOMMENDERS: dict[str, Recipe[Recommender]] = {
    "learned": Recipe(
        "Learned",
        "A ranker trained on this network's own past, with LORE's factors, trends and distances among its inputs.",
        fit_learned,
        served=True,
    ),
    "lore": Recipe(
        "LORE",
        "Where people go next, where friends have been and where the person moves, multiplied together.",
        fit_lore,
        (_GAP, _DECAY),
        served=True,
    ),
    "fmc": Recipe(
        "FMC", "Where people go after the person's latest venue.", partial(fit_lore, geosocial=False), (_GAP,)
    ),
    "amc": Recipe(
        "AMC",
        "Where people go after any of the person's venues, the recent ones counting most.",
        partial(fit_lore, geosocial=False),
        (_GAP, _DECAY),
    ),
    "igslr": Recipe("iGSLR", "Where friends have been, times how usual the distance is for the person.", Igslr.build),
    "gs2d": Recipe(
        "GS2D",
        "Where friends have been, times the density of the person's check-ins on the map.",
        partial(fit_lore, sequential=False),
    ),
    "fmc-gs2d": Recipe("FMC+GS2D", "LORE with only the latest venue in its sequence.", fit_lore, (_GAP,)),
    "popular": Recipe("Popular", "A control: the venues with the most visitors.", Popular.build),
    "trending": Recipe(
        "Trending",
        "A control: the venues with the most recent visitors.",
        fit_trending,
        (Parameter("memory_days", "Memory (days)", TREND_DAYS, 1.0, 3650.0),),
    ),
    "user-knn": Recipe("User-kNN", "A control: where people with the same venues go.", UserKnn.build),
    "als": Recipe(
        "ALS",
        "A control: matrix factorisation of who has been where.",
        fit_als,
        (
            Parameter("factors", "Factors", 64, 2, 256),
            Parameter("regularization", "Regularisation", 20.0, 0.01, 1000.0),
            Parameter("confidence", "Weight of a visit", 10.0, 1.0, 100.0),
        ),
    ),
}
DEFAULT_RECOMMENDER = "learned"
