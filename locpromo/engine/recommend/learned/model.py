"""Training and serving the learned recommender."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.atlas import Atlas
from locpromo.engine.recommend.discoveries import find_discoveries
from locpromo.engine.recommend.learned.candidates import Knowledge, fit_knowledge
from locpromo.engine.recommend.learned.fallback import fit_fallback
from locpromo.engine.recommend.learned.ranker import Ranker, fit_ranker
from locpromo.engine.recommend.learned.reasons import THEMES, by_theme, give_reasons
from locpromo.engine.recommend.lists import plain_request
from locpromo.engine.recommend.recommender import Lists, Reason, Recommender, Request
from locpromo.engine.recommend.tally import offer
from locpromo.engine.store import stored

CUTS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.77, 0.84, 0.9, 0.95)  # shares of the check-ins
LARGE = 1_000_000  # check-ins, past which every other cut gives examples enough
PEOPLE_PER_CUT = 3000
MISSES_KEPT = 0.1  # the share of candidates that nobody went to which is trained on
MIN_DISCOVERIES = 300


@stored("learned-recommender")
@dataclass(frozen=True, eq=False)
class Learned:
    knowledge: Knowledge
    ranker: Ranker
    summary: dict[str, str]

    @property
    def network(self) -> Network:
        return self.knowledge.network

    @property
    def homes(self) -> np.ndarray:
        return self.knowledge.homes

    @property
    def atlas(self) -> Atlas:
        return self.knowledge.atlas

    def facts(self) -> dict[str, str]:
        return dict(self.summary)

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        """A score is the venue's softmax share among the person's candidates."""
        start, venues, features = self.knowledge.candidates(request, people)
        lists, sizes = Lists.empty(len(people), k), np.diff(start)
        owner = np.repeat(np.arange(len(people)), sizes)
        odds = np.exp(self.ranker.scores(features))
        shares = odds / np.bincount(owner, odds)[owner]
        _keep_best(start, venues, shares, lists.venues, lists.scores)
        return lists._replace(filled=lists.venues < 0)

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        _, candidates, features = self.knowledge.candidates(request, np.array([person]))
        rows = (venues[:, None] == candidates).argmax(axis=1)
        themes = by_theme(self.ranker.contributions(features))[rows]
        return give_reasons(self.knowledge, request, person, venues, features[rows], themes)


def fit_learned(training: Training) -> Recommender:
    """Learn, at several earlier cuts, which candidates people went on to visit."""
    learning = training.without_strays()
    network = learning.network
    shares = CUTS[:: 2 if len(network.time) > LARGE else 1] if len(network.time) else ()
    cuts = sorted({network.time_at(share) for share in shares})
    lessons = []
    for done, cut in enumerate(cuts):
        training.progress(0.7 * done / len(cuts), "Replaying earlier periods")
        lessons += _examples(learning, cut)
    discoveries = sum(int(labels.sum()) for _, labels, _ in lessons)
    if discoveries < MIN_DISCOVERIES:
        return fit_fallback(
            training, f"Too few first visits to learn from ({discoveries} of the {MIN_DISCOVERIES} needed)"
        )
    training.progress(0.7, "Fitting the ranker")
    features, labels, groups = (np.concatenate(parts) for parts in zip(*lessons, strict=True))
    ranker = fit_ranker(features, labels, groups, training.random_seed)
    training.progress(0.9, "Describing venues")
    summary = {
        "Learned from": f"{discoveries:,} first visits, counted at {len(lessons)} earlier dates",
        "What counts": _what_counts(ranker, features, groups),
    }
    return Learned(training.once(fit_knowledge), ranker, summary)


def _examples(training: Training, cut: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Features from before a cut, labels from after it and group sizes; or nothing, if nobody discovered a venue."""
    earlier = Training(training.network.before(cut), training.random_seed)
    found = find_discoveries(earlier.network, training.network, cut).sample(
        PEOPLE_PER_CUT, training.random_seed + abs(cut)
    )
    if not len(found.people):
        return []
    knowledge = fit_knowledge(earlier)
    request = plain_request(knowledge.network, knowledge.homes, knowledge.atlas)
    start, venues, features = knowledge.candidates(request, found.people)
    if not len(venues):
        return []
    owner = np.repeat(np.arange(len(found.people)), np.diff(start))
    labels = found.venues[owner, venues]
    drawn = np.random.default_rng([training.random_seed, abs(cut)]).random(len(labels)) < MISSES_KEPT
    kept = (labels | drawn) & (np.bincount(owner, labels) > 0)[owner]
    return [(features[kept], labels[kept], np.unique(owner[kept], return_counts=True)[1])]


def _what_counts(ranker: Ranker, features: np.ndarray, groups: np.ndarray) -> str:
    """Each theme's share of the variation in scores within a person's candidates, on a sample of people."""
    lists = np.split(features, np.cumsum(groups)[:-1])[:: len(groups) // 300 + 1]
    sway = np.abs(by_theme(np.vstack([ranker.contributions(rows) for rows in lists]))).sum(axis=0)
    shares = sorted(zip(sway / max(sway.sum(), 1e-9), THEMES, strict=True), reverse=True)
    return ", ".join(f"{theme} {share:.0%}" for share, theme in shares if share >= 0.005)


@kernel
def _keep_best(start: np.ndarray, venues: np.ndarray, shares: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
    for person in range(len(best)):
        own, top = best[person], scores[person]
        for at in range(start[person], start[person + 1]):
            offer(own, top, np.int64(venues[at]), shares[at])
