"""The LoCaTe paper's simple baseline (section 5.2): equation 1 with plain counts and mean lags."""

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.influence.edge_statistics import measure_edges
from locpromo.engine.influence.factored import Affinity, Factored, fit_factored
from locpromo.engine.influence.locate import fit_correlation_floor
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.influence.topics import category_counts
from locpromo.engine.network import Network
from locpromo.engine.sparse import entries, values_at
from locpromo.engine.store import stored

ALPHA = 0.5


@stored("influence.counts")
class CountAffinity(Affinity):
    """α·I_ℓ / |M_v| + (1 − α)·I_C / Σ|C_i|: the shares of the friend's check-ins at the venue and in its categories."""

    driver = Driver.TASTE
    network: Network
    by_category: sp.csr_array  # people × categories
    alpha: float

    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Mix the two shares, as (pairs,)."""
        people, visits = pairs.people, self.network.visits
        here = values_at(visits, people, pairs.venues) / np.maximum(np.diff(self.network.trail_start)[people], 1)
        row, entry = entries(pairs.sites.categories, pairs.site)
        alike = values_at(self.by_category, people[row], pairs.sites.categories.indices[entry])
        alike = np.bincount(row, alike, len(people)) / np.maximum(self.by_category.sum(axis=1)[people], 1)
        return self.alpha * here + (1 - self.alpha) * alike


def fit_simple(training: Training, alpha: float = ALPHA) -> Factored:
    """Fit the baseline. The tie is exp(−the pair's mean lag / everyone's)."""

    def affinity(source: Training) -> CountAffinity:
        counts = category_counts(source.network).sorted_indices()
        return CountAffinity(source.network, counts, alpha if counts.nnz else 1.0)

    def tie(source: Training) -> np.ndarray:
        edges = source.once(measure_edges)
        mean_lag = np.where(edges.lags > 0, edges.total_lag_days / np.maximum(edges.lags, 1), np.inf).astype(float)
        return np.maximum(np.exp(-mean_lag / edges.mean_lag_days), training.once(fit_correlation_floor))

    return fit_factored(training, affinity, tie)
