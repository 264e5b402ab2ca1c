"""Fitting and ranking for everyone, beside implicit's ALS."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from implicit.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from benchmarks.findings import Finding, as_fast, best_of, span
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.recommend import RECOMMENDERS, Query, recommend_all

ALS_SAMPLE = 10_000


def als_seconds(network: Network) -> tuple[float, str]:
    """Time ALS's fit and top 10 for everyone, on all cores. Ranking costs the same for each, so a sample tells."""
    seen = sp.csr_matrix(network.visits > 0, dtype=np.float32)
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = AlternatingLeastSquares(64, regularization=20, alpha=10, iterations=10, random_state=0)
        fitting, _ = best_of(lambda: model.fit(seen, show_progress=False))
    people = np.arange(min(network.people, ALS_SAMPLE))
    ranking, _ = best_of(lambda: model.recommend(people, seen[people], N=10))
    seconds = fitting + ranking * network.people / len(people)
    scaled = f", ranking scaled from {ALS_SAMPLE:,} people" if network.people > ALS_SAMPLE else ""
    return seconds, f"ALS {span(seconds)}{scaled}"


def lore(network: Network, als: tuple[float, str]) -> Iterator[Finding]:
    """Time LORE's fit and top 10 for everyone, beside what `als_seconds` gave."""

    def everyone(network: Network) -> None:
        recommend_all(RECOMMENDERS["lore"].train(Training(network)), np.arange(network.people), Query(k=10))

    everyone(network.where(network.person < 50))  # loads the compiled kernels
    seconds, _ = best_of(lambda: everyone(network))
    work = "LORE alone, fit and top 10 for everyone"
    figures = {"seconds": seconds, "times as fast as ALS": als[0] / seconds}
    yield Finding(work, span(seconds), als[1], as_fast(seconds, als[0]), {"time": seconds}, figures)
