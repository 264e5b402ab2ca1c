"""The LoCaTe paper's simple baseline (section 5.2): equation 1 with plain counts and mean lags."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.influence.factored import Factored, fit_factored, log_score
from locpromo.engine.influence.lags import measure_lags
from locpromo.engine.influence.locate import fit_floor
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import Outings
from locpromo.engine.influence.topics import category_counts
from locpromo.engine.network import Network
from locpromo.engine.sparse import entries, values_at
from locpromo.engine.store import stored

ALPHA = 0.5


@stored("influence.counts")
@dataclass(frozen=True, eq=False)
class Counts:
    """α·I_ℓ / |M_v| + (1 − α)·I_C / Σ|C_i|: the shares of the friend's check-ins at the venue and in its categories."""

    network: Network
    by_category: sp.csr_array  # people × categories
    alpha: float

    def of(self, outings: Outings) -> np.ndarray:
        people, visits = outings.people, self.network.visits
        here = values_at(visits, people, outings.venues) / np.maximum(np.diff(self.network.trail_start)[people], 1)
        row, entry = entries(outings.sites.categories, outings.site)
        alike = values_at(self.by_category, people[row], outings.sites.categories.indices[entry])
        alike = np.bincount(row, alike, len(people)) / np.maximum(self.by_category.sum(axis=1)[people], 1)
        return self.alpha * here + (1 - self.alpha) * alike

    def drivers(self, outings: Outings) -> dict[Driver, np.ndarray]:
        return {Driver.TASTE: log_score(self.of(outings))}


def fit_simple(training: Training, alpha: float = ALPHA) -> Factored:
    def affinity(source: Training) -> Counts:
        counts = category_counts(source.network).sorted_indices()
        return Counts(source.network, counts, alpha if counts.nnz else 1.0)

    def tie(source: Training) -> np.ndarray:
        lags = source.once(measure_lags)
        mean_lag = np.divide(lags.total, lags.number, out=np.full(len(lags.total), np.inf), where=lags.number > 0)
        return np.maximum(np.exp(-mean_lag / lags.mean), training.once(fit_floor))

    return fit_factored(training, affinity, tie)
