"""The controls that are the same for everyone. Within one city they are hard to beat."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.recommend.atlas import Atlas, build_atlas, fit_atlas
from locpromo.engine.recommend.lists import fill_popular
from locpromo.engine.recommend.recommender import Lists, Reason, Request
from locpromo.engine.recommend.scene import fit_homes
from locpromo.engine.recommend.tally import new_tally
from locpromo.engine.store import stored

TREND_DAYS = 45.0


@stored("popular")
@dataclass(frozen=True, eq=False)
class Popular:
    network: Network
    homes: np.ndarray
    atlas: Atlas
    memory_days: float | None  # None: old visits count as much as new ones

    def facts(self) -> dict[str, str]:
        fading = f", fading over {self.memory_days:g} days" if self.memory_days else ""
        return {"Ranked by": f"distinct visitors{fading}"}

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        scene, venues = request.scene, Lists.empty(len(people), k).venues
        anywhere = np.zeros((len(people), 3)), np.full(len(people), np.inf)
        fill_popular(request.popularity, scene, request.sieve, new_tally(len(scene.lat), 1), people, *anywhere, venues)
        known = (venues >= 0) & (venues < self.network.venues)
        scores = np.zeros(venues.shape)
        scores[known] = self.atlas.popularity[venues[known]]
        return Lists(np.where(scores > 0, venues, np.int32(-1)), scores, scores == 0)

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        return [Reason(f"Among the most visited {'lately' if self.memory_days else 'overall'}.")] * len(venues)


def fit_popular(training: Training) -> Popular:
    return Popular(training.network, training.once(fit_homes), training.once(fit_atlas), None)


def fit_trending(training: Training, memory_days: float = TREND_DAYS) -> Popular:
    """Each visitor counts by the sum of their visits' fading weights, and at most once."""
    network = training.network
    weights = np.exp(np.maximum(-network.age(network.time) / (memory_days * SECONDS_PER_DAY), -10))
    faded = sp.csr_array((weights, (network.person, network.venue)), shape=network.visits.shape)
    atlas = build_atlas(network, np.bincount(faded.indices, np.minimum(faded.data, 1), network.venues).astype(float))
    return Popular(network, training.once(fit_homes), atlas, memory_days)
