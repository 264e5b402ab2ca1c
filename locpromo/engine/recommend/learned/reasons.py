"""Reasons from the ranker's own contributions."""

import numpy as np

from locpromo.engine.recommend.evidence import friends_phrase, nearest_place, predecessors
from locpromo.engine.recommend.learned.features import FEATURES, MAP_FEATURES
from locpromo.engine.recommend.learned.venues import VENUE_FEATURES
from locpromo.engine.recommend.lore import DECAY
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.recommender import OWN_PLACE, Reason

# Related features trade credit among themselves, so only a theme's sum means anything.
THEMES = {
    "the venue's draw": tuple(name for name in VENUE_FEATURES if not name.startswith("category")),
    "nearness": (*MAP_FEATURES, "geography"),
    "friends": ("social", "friends", "friends_alike", "friends_lately"),
    "what people do next": ("sequence",),
    "similar people": ("covisit", "covisit_lately", "covisit_lift", "activity_gap"),
    "category": ("category_share", "category_lift", "category_loyalty", "category_size", "category_trend"),
}
SECOND_THEME = 0.25  # is mentioned if it adds this share of what the first does
MIN_TREND_VISITORS, TREND_RATIO = 5, 1.3  # before a reason says that many visitors came lately


def by_theme(contributions: np.ndarray) -> np.ndarray:
    """Sum (rows, FEATURES) contributions into (rows, THEMES)."""
    return contributions @ np.array([[name in theme for theme in THEMES.values()] for name in FEATURES], float)


def give_reasons(
    query: CompiledQuery, person: int, venues: np.ndarray, features: np.ndarray, themes: np.ndarray
) -> list[Reason]:
    """Name the one or two themes that lifted each venue most, among those with a fact to show for it."""
    before = predecessors(query, DECAY, person, venues)
    nearest, km = nearest_place(query.network, person, venues)
    reasons = []
    for at in range(len(venues)):
        facts = dict(zip(FEATURES, features[at].tolist(), strict=True))
        clauses = _clauses(facts, int(before[at]), int(nearest[at]), float(km[at]))
        ranked = sorted(zip(themes[at], clauses, strict=True), key=lambda pair: -pair[0])
        (most, first), *others = [(added, clause) for added, clause in ranked if clause]
        # A reason names at most one other venue.
        second = [
            clause
            for added, clause in others
            if added > max(SECOND_THEME * most, 0) and None in (first.because_of, clause.because_of)
        ][:1]
        text = ", and ".join(clause.text for clause in (first, *second))
        named = [clause.because_of for clause in (first, *second) if clause.because_of is not None]
        reasons.append(Reason(f"{text[0].upper()}{text[1:]}.", *named))
    return reasons


def _clauses(facts: dict[str, float], before: int, nearest: int, km: float) -> list[Reason | None]:
    """Word the fact behind each of THEMES, in their order, or give None where there is none."""
    visitors = round(facts["visitors"])
    crowd = "it has had 1 visitor" if visitors == 1 else f"it has had {visitors:,} visitors"
    if visitors >= MIN_TREND_VISITORS and facts["share_lately"] > TREND_RATIO * facts["share"]:
        crowd += ", many of them lately"
    distance = f"{max(round(km * 100), 1) * 10} m" if km < 0.995 else f"{km:,.{1 if km < 9.95 else 0}f} km"
    return [
        Reason(crowd) if visitors else None,
        Reason(f"it is {distance} from {{venue}}, {OWN_PLACE}", nearest),
        Reason(friends_phrase(round(facts["friends"]))) if facts["friends"] else None,
        Reason("people come here after {venue}", before) if before >= 0 else None,
        Reason("people who go to the same places come here") if facts["covisit"] else None,
        Reason("it is a kind of place that they go to") if facts["category_share"] else None,
    ]
