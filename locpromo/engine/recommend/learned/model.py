"""Training and serving the learned recommender."""

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.ground_truth import find_ground_truth
from locpromo.engine.recommend.learned.candidates import Candidates, RankerFeatures, fit_ranker_features
from locpromo.engine.recommend.learned.fallback import fit_fallback
from locpromo.engine.recommend.learned.ranker import Ranker, fit_ranker
from locpromo.engine.recommend.learned.reasons import THEMES, by_theme, give_reasons
from locpromo.engine.recommend.lists import compile_query
from locpromo.engine.recommend.query import CompiledQuery, Query
from locpromo.engine.recommend.recommender import Reason, Recommender
from locpromo.engine.recommend.top_k import Lists, TopK, push
from locpromo.engine.store import stored

CUTS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.77, 0.84, 0.9, 0.95)  # shares of the check-ins
MANY_CHECKINS = 1_000_000  # past which every other cut gives examples enough
PEOPLE_PER_CUT = 3000
MISSES_KEPT = 0.1  # the share of candidates that nobody went to which is trained on
MIN_DISCOVERIES = 300
PEOPLE_EXPLAINED = 300  # at most, to say what counts


@stored("learned-recommender")
class LearnedRecommender(Recommender):
    """Picks a few hundred candidates for a person, and scores them with a trained ranker."""

    features: RankerFeatures
    ranker: Ranker
    summary: dict[str, str]

    def describe(self) -> dict[str, str]:
        """Say what the ranker learned from, and what counts in it."""
        return self.summary

    def rank(self, query: CompiledQuery, lists: Lists) -> None:
        """List the best candidates. A score is the venue's softmax share among the person's candidates."""
        candidates = self.features.candidates(query)
        owner = np.repeat(np.arange(len(query.people)), np.diff(candidates.start))
        odds = np.exp(self.ranker.scores(candidates.features))
        _keep_best(candidates, odds / np.bincount(owner, odds)[owner], lists)

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """State the facts behind the features that lifted each venue most."""
        candidates = self.features.candidates(query)
        rows = (venues[:, None] == candidates.venues).argmax(axis=1)
        themes = by_theme(self.ranker.contributions(candidates.features))[rows]
        return give_reasons(query, person, venues, candidates.features[rows], themes)


def fit_learned(training: Training) -> Recommender:
    """Learn, at several earlier cuts, which candidates people went on to visit."""
    network = training.network.without_strays()
    shares = CUTS[:: 2 if len(network.time) > MANY_CHECKINS else 1] if len(network.time) else ()
    cuts = sorted({network.time_at(share) for share in shares})
    folds = []
    for done, cut in enumerate(cuts):
        training.progress(0.7 * done / len(cuts), "Replaying earlier periods")
        folds += _examples(network, cut, training.random_seed)
    discoveries = sum(int(labels.sum()) for _, labels, _ in folds)
    if discoveries < MIN_DISCOVERIES:
        return fit_fallback(
            training, f"Too few first visits to learn from ({discoveries} of the {MIN_DISCOVERIES} needed)"
        )
    training.progress(0.7, "Fitting the ranker")
    features, labels, groups = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    ranker = fit_ranker(features, labels, groups, training.random_seed)
    training.progress(0.9, "Describing venues")
    summary = {
        "Learned from": f"{discoveries:,} first visits, counted at {len(folds)} earlier dates",
        "What counts": _what_counts(ranker, features, groups),
    }
    fitted = training.once(fit_ranker_features)
    return LearnedRecommender.build(
        training, popularity=fitted.popularity, graph=fitted.graph, features=fitted, ranker=ranker, summary=summary
    )


def candidates_as_fitted(training: Training, people: np.ndarray) -> Candidates:
    """Find candidates for (people,) who have a check-in, among all venues, before there is a ranker."""
    fitted = training.once(fit_ranker_features)
    unranked = Recommender.build(training, popularity=fitted.popularity, graph=fitted.graph)
    return fitted.candidates(compile_query(unranked, Query(unfiltered=True))._replace(people=people))


def _examples(network: Network, cut: int, random_seed: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Make one fold, or none if nobody discovered a venue: features before a cut, labels after it, group sizes."""
    earlier = Training(network.before(cut), random_seed)
    truth = find_ground_truth(earlier.network, network, cut).sample(PEOPLE_PER_CUT, random_seed + abs(cut))
    if not len(truth.people):
        return []
    start, venues, features = candidates_as_fitted(earlier, truth.people)
    if not len(venues):
        return []
    owner = np.repeat(np.arange(len(truth.people)), np.diff(start))
    labels = truth.venues[owner, venues]
    drawn = np.random.default_rng([random_seed, abs(cut)]).random(len(labels)) < MISSES_KEPT
    kept = (labels | drawn) & (np.bincount(owner, labels) > 0)[owner]
    return [(features[kept], labels[kept], np.unique(owner[kept], return_counts=True)[1])]


def _what_counts(ranker: Ranker, features: np.ndarray, groups: np.ndarray) -> str:
    """Name each theme's share of the variation in scores within a person's candidates, on a sample of people."""
    lists = np.split(features, np.cumsum(groups)[:-1])[:: len(groups) // PEOPLE_EXPLAINED + 1]
    sway = np.abs(by_theme(np.vstack([ranker.contributions(rows) for rows in lists]))).sum(axis=0)
    shares = sorted(zip(sway / max(sway.sum(), 1e-9), THEMES, strict=True), reverse=True)
    return ", ".join(f"{theme} {share:.0%}" for share, theme in shares if share >= 0.005)


@kernel
def _keep_best(candidates: Candidates, scores: np.ndarray, lists: Lists) -> None:
    """List each person's candidates with the highest of (rows,) scores."""
    for person in range(len(lists.venues)):
        top = TopK(lists.venues[person], lists.scores[person])
        for at in range(candidates.start[person], candidates.start[person + 1]):
            push(top, np.int64(candidates.venues[at]), scores[at])
