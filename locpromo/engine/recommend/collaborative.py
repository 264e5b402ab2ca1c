"""The collaborative-filtering controls, user-kNN and ALS. Both look only at whether a person has been to a venue."""

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.recommend.accumulator import SCORE, SparseAccumulator, clear, enter, start_person
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.recommender import Reason, Recommender
from locpromo.engine.recommend.selection import select_from_accumulator
from locpromo.engine.recommend.sparse_rows import SparseRows, keys_of
from locpromo.engine.recommend.top_k import Lists, TopK
from locpromo.engine.store import stored

SIMILAR_PEOPLE = Reason("People who go to the same places come here too.")
SHARED_PLACES = 0  # the one column of the accumulator of neighbours
ALS_ITERATIONS = 10


@stored("user-knn")
class UserKnn(Recommender):
    """Everyone who shares a venue with the person votes for their own venues, by squared cosine similarity."""

    def describe(self) -> dict[str, str]:
        """Say who counts as a neighbour."""
        return {"Neighbours": "everyone with a venue in common"}

    def rank(self, query: CompiledQuery, lists: Lists) -> None:
        """List the venues with the most votes."""
        visits, visitors = SparseRows.of_matrix(self.network.visits), SparseRows.of_matrix(self.network.visitors)
        votes = SparseAccumulator.empty(len(query.network.lat))
        _vote(query, visits, visitors, votes, SparseAccumulator.empty(self.network.people, columns=1), lists)

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """Give every venue the same reason."""
        return [SIMILAR_PEOPLE] * len(venues)


@stored("als")
class Als(Recommender):
    """Matrix factorisation for implicit feedback. It knows only those who were fitted."""

    person_factors: np.ndarray  # (people, factors)
    venue_factors: np.ndarray  # (venues, factors)

    def describe(self) -> dict[str, str]:
        """Say how many factors there are."""
        return {"Factors": str(self.venue_factors.shape[1])}

    def score(self, query: CompiledQuery) -> np.ndarray:
        """Multiply the factors into (people, venues) scores, which are 0 for someone who came after training."""
        fitted = query.people < len(self.person_factors)
        factors = np.zeros((len(fitted), self.person_factors.shape[1]), np.float32)
        factors[fitted] = self.person_factors[query.people[fitted]]
        return factors @ self.venue_factors.T

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """Give every venue the same reason."""
        return [SIMILAR_PEOPLE] * len(venues)


def fit_als(training: Training, factors: int, regularization: float, confidence: float) -> Als:
    """Factorise who has been where, with the `implicit` library."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    network = training.network
    training.progress(0, "Factorising visits")
    with threadpool_limits(1, "blas"):  # implicit has its own threads
        model = AlternatingLeastSquares(
            factors, regularization, confidence, iterations=ALS_ITERATIONS, random_state=training.random_seed
        )
        model.fit(csr_matrix(network.visits > 0, dtype=np.float32), show_progress=False)
    return Als.build(training, person_factors=model.user_factors, venue_factors=model.item_factors)


@kernel
def _vote(
    query: CompiledQuery,
    visits: SparseRows,
    visitors: SparseRows,
    votes: SparseAccumulator,
    neighbours: SparseAccumulator,
    lists: Lists,
) -> None:
    """Sum each person's neighbours' votes into lists. `visits` is people × venues, and `visitors` its transpose."""
    for at, person in enumerate(query.people):
        places = start_person(votes, keys_of(query.network.trails, person))
        clear(neighbours)
        for place in votes.members[:places]:
            for visitor in keys_of(visitors, place):
                if visitor != person and query.network.homes[visitor] >= 0:
                    neighbours.sums[enter(neighbours, visitor), SHARED_PLACES] += 1
        for neighbour in range(neighbours.size[0]):
            theirs = keys_of(visits, neighbours.members[neighbour])
            weight = neighbours.sums[neighbour, SHARED_PLACES] ** 2 / (places * len(theirs))
            for venue in theirs:
                votes.sums[enter(votes, venue), SCORE] += weight
        select_from_accumulator(query.filter, votes, TopK(lists.venues[at], lists.scores[at]))
