"""LoCaTe's category affinity (section 4.2): LDA, with people as documents and categories as words."""

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.influence.factored import Affinity
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import Network
from locpromo.engine.sparse import Csr
from locpromo.engine.store import stored

TOPICS = 50
DOCUMENTS = 4000  # topics are learned from at most this many people
FOLDING_STEPS = 10


@stored("influence.category-affinity")
class CategoryAffinity(Affinity):
    """P_C(v, C_ℓ) = Σ_Z P(C_ℓ | Z)·P(Z | v), where P(C_ℓ | Z) is the mean over the venue's categories."""

    driver = Driver.TASTE
    topics: np.ndarray  # (categories, topics) P(c | Z)
    mixes: np.ndarray  # (people, topics) P(Z | v)
    usual_mix: np.ndarray  # (topics,) of the person behind a random check-in

    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Divide the person's P_C by the population's, as (pairs,). That is 1 at a site with no category."""
        by_topic = pairs.sites.category_shares() @ self.topics
        usual = (by_topic @ self.usual_mix)[pairs.site]
        own = _row_products(self.mixes, pairs.people, by_topic, pairs.site)
        return np.divide(own, usual, out=np.ones(len(own)), where=usual > 0)


def category_counts(network: Network) -> sp.csr_array:
    """Count each person's check-ins by category, as people × categories: their bag of words."""
    return network.visits @ network.categories


def category_profile(network: Network, person: int) -> list[tuple[str, float]]:
    """List the share of each category in one person's check-ins, the largest first."""
    counts = (network.visits[[person]] @ network.categories).toarray()[0].astype(float)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return [(network.category_names[category], float(counts[category] / counts.sum())) for category in order]


def fit_topics(training: Training, topics: int) -> np.ndarray:
    """Fit P(c | Z), as (categories, topics). There are no topics if no check-in has a category."""
    counts = category_counts(training.network.without_strays())
    if not counts.nnz:
        return np.zeros((counts.shape[1], 0))
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    people = np.random.default_rng(training.random_seed).permutation(np.flatnonzero(np.diff(counts.indptr)))[:DOCUMENTS]
    model = LdaModel(
        Sparse2Corpus(sp.csr_matrix(counts[people]), documents_columns=False),
        num_topics=topics,
        id2word=dict(enumerate(training.network.category_names)),
        chunksize=250,
        passes=min(DOCUMENTS // len(people), 10),
        iterations=25,
        eval_every=None,
        random_state=training.random_seed % 2**32,
    )
    return np.ascontiguousarray(model.get_topics().T, float)


def fit_category_affinity(network: Network, topics: np.ndarray) -> CategoryAffinity:
    """Infer each person's mix of given topics. gensim's own inference loops in Python, too slowly for everyone."""
    counts = category_counts(network)
    mixes = np.zeros((network.people, topics.shape[1]), np.float32)
    if topics.size:
        in_blocks(lambda start, stop: _fold_in(Csr.of(counts), topics, start, stop, mixes), network.people, 10_000)
    checkins = np.diff(network.trail_start).astype(np.float32)
    usual_mix = np.einsum("p,pz->z", checkins, mixes).astype(float) / max(len(network.time), 1)
    return CategoryAffinity(topics, mixes, usual_mix)


@kernel
def _fold_in(bags: Csr, topics: np.ndarray, start: int, stop: int, mixes: np.ndarray) -> None:
    """Fill rows `start` to `stop` of (people, topics) `mixes` with P(Z | v), from people × categories counts.

    It is EM with the (categories, topics) table fixed, under LDA's prior of one imagined word spread over all topics.
    """
    indptr, categories, counts = bags
    size = topics.shape[1]
    mix, words = np.empty(size), np.empty(size)
    for person in range(start, stop):
        mix[:] = 1 / size
        for _ in range(FOLDING_STEPS):
            words[:] = 1 / size
            length = 1.0
            for entry in range(indptr[person], indptr[person + 1]):
                category, chance = categories[entry], 0.0
                for z in range(size):
                    chance += mix[z] * topics[category, z]
                scale = counts[entry] / chance
                for z in range(size):
                    words[z] += scale * mix[z] * topics[category, z]
                length += counts[entry]
            for z in range(size):
                mix[z] = words[z] / length
        for z in range(size):
            mixes[person, z] = mix[z]


@kernel
def _row_products(left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    """Take the dot product of each pair of rows, as (pairs,), without copying the rows as numpy would."""
    products = np.zeros(len(left_rows))
    for i in range(len(left_rows)):
        for z in range(left.shape[1]):
            products[i] += left[left_rows[i], z] * right[right_rows[i], z]
    return products
