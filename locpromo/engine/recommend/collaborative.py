"""The collaborative-filtering controls, user-kNN and ALS. Both look only at whether a person has been to a venue."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend.atlas import Atlas, fit_atlas
from locpromo.engine.recommend.filters import Sieve, passes
from locpromo.engine.recommend.recommender import Lists, Reason, Request
from locpromo.engine.recommend.rows import Rows, row
from locpromo.engine.recommend.scene import Scene, fit_homes
from locpromo.engine.recommend.tally import Tally, begin, clear, enter, new_tally, offer
from locpromo.engine.store import stored

SIMILAR_PEOPLE = Reason("People who go to the same places come here too.")
SCORE = 1  # the tally's column
ALS_BATCH = 32  # people whose scores for all venues are held at once


@stored("user-knn")
@dataclass(frozen=True, eq=False)
class UserKnn:
    """Everyone who shares a venue with the person votes for their own venues, by squared cosine similarity."""

    network: Network
    homes: np.ndarray
    atlas: Atlas

    def facts(self) -> dict[str, str]:
        return {"Neighbours": "everyone with a venue in common"}

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        venues, scores, _ = Lists.empty(len(people), k)
        tallies = new_tally(len(request.scene.lat), 2), new_tally(self.network.people, 1)
        visits = Rows.of_matrix(self.network.visits), Rows.of_matrix(self.network.visitors)
        _vote(request.scene, request.sieve, *tallies, *visits, people, venues, scores)
        return Lists(venues, scores, venues < 0)

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        return [SIMILAR_PEOPLE] * len(venues)


def fit_user_knn(training: Training) -> UserKnn:
    return UserKnn(training.network, training.once(fit_homes), training.once(fit_atlas))


@stored("als")
@dataclass(frozen=True, eq=False)
class Als:
    """Matrix factorisation for implicit feedback. It scores every venue, and knows only those who were fitted."""

    network: Network
    homes: np.ndarray
    atlas: Atlas
    tastes: np.ndarray  # (people, factors)
    traits: np.ndarray  # (venues, factors)

    def facts(self) -> dict[str, str]:
        return {"Factors": str(self.traits.shape[1])}

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        venues, scores, _ = Lists.empty(len(people), k)
        tally, fitted = new_tally(len(request.scene.lat), 1), np.flatnonzero(people < len(self.tastes))
        for start in range(0, len(fitted), ALS_BATCH):
            batch = fitted[start : start + ALS_BATCH]
            predicted = self.tastes[people[batch]] @ self.traits.T
            _keep_best(request.scene, request.sieve, tally, people, batch, predicted, venues, scores)
        return Lists(venues, scores, venues < 0)

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        return [SIMILAR_PEOPLE] * len(venues)


def fit_als(training: Training, factors: int, regularization: float, confidence: float) -> Als:
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    network = training.network
    training.progress(0, "Factorising visits")
    with threadpool_limits(1, "blas"):  # implicit has its own threads
        model = AlternatingLeastSquares(
            factors, regularization, confidence, iterations=10, random_state=training.random_seed
        )
        model.fit(csr_matrix(network.visits > 0, dtype=np.float32), show_progress=False)
    return Als(network, training.once(fit_homes), training.once(fit_atlas), model.user_factors, model.item_factors)


@kernel
def _vote(
    scene: Scene,
    sieve: Sieve,
    tally: Tally,
    crowd: Tally,
    visits: Rows,
    visitors: Rows,
    people: np.ndarray,
    venues: np.ndarray,
    scores: np.ndarray,
) -> None:
    for at, person in enumerate(people):
        places = begin(tally, row(scene.trails, person)[0])
        clear(crowd)
        for place in range(places):
            for visitor in row(visitors, np.int64(tally.members[place]))[0]:
                if visitor != person and scene.homes[visitor] >= 0:
                    crowd.sums[enter(crowd, visitor), 0] += 1
        for neighbour in range(crowd.size[0]):
            theirs = row(visits, np.int64(crowd.members[neighbour]))[0]
            weight = crowd.sums[neighbour, 0] ** 2 / (places * len(theirs))
            for venue in theirs:
                tally.sums[enter(tally, venue), SCORE] += weight
        best, top = venues[at], scores[at]
        for position in range(places, tally.size[0]):
            venue, score = np.int64(tally.members[position]), tally.sums[position, SCORE]
            if score >= top[-1] and passes(sieve, scene.lat, scene.lon, scene.points, venue):
                offer(best, top, venue, score)


@kernel
def _keep_best(
    scene: Scene,
    sieve: Sieve,
    tally: Tally,
    people: np.ndarray,
    batch: np.ndarray,
    predicted: np.ndarray,
    venues: np.ndarray,
    scores: np.ndarray,
) -> None:
    for index, at in enumerate(batch):
        begin(tally, row(scene.trails, people[at])[0])
        best, top = venues[at], scores[at]
        for venue in range(predicted.shape[1]):
            score = np.float64(predicted[index, venue])
            if score > top[-1] and not tally.slots[venue] and passes(sieve, scene.lat, scene.lon, scene.points, venue):
                offer(best, top, venue, score)
