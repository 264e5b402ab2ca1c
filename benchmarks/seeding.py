"""Seed selection beside pynetim's IMM and OPIM-C, which have no threads. cynetdiff judges every list of seeds."""

import multiprocessing
import resource
from array import array
from collections.abc import Iterator
from functools import partial

import numpy as np
import psutil
import pynetim
import scipy.sparse as sp
from cynetdiff.models import IndependentCascadeModel

from benchmarks.findings import Finding, as_fast, best_of, span
from locpromo.engine.fitting import Training
from locpromo.engine.influence import DEFAULT_INFLUENCE, INFLUENCE_MODELS, Site
from locpromo.engine.network import Network
from locpromo.engine.seeding.greedy import choose_seeds
from locpromo.runtime.native import load_openmp

EPSILON = 0.1
VENUE_RANK = 40
PEERS = ("IMM", "OPIM-C")
PEER_SECONDS, PEER_GIB = 30, 8  # tiny chances can make a peer sample until memory runs out
SIMULATED_PEOPLE = 3_000_000


def compare(network: Network) -> Iterator[Finding]:
    """Time our choice of seeds and each peer's, and compare the followers that they bring."""
    for name, graph in {"learned chances": _learned(network), "deep cascades": _deep(network)}.items():
        choose_seeds(graph[:50, :50], 1)  # loads the compiled kernels
        for k in (10, 50):
            seconds, seeds = best_of(partial(choose_seeds, graph, k))
            ours = _followers(graph, seeds.tolist())
            for peer in PEERS:
                row = partial(Finding, f"{k} seeds, {name}", f"{span(seconds)}, {ours:.4g} followers")
                speed, followers = f"times as fast as {peer}", f"share of {peer}'s followers"
                if answer := _within_limits(peer, graph, k):
                    took, theirs = answer[0], _followers(graph, answer[1])
                    share = f", {ours / theirs:.1%} of its followers" if theirs else ""
                    figures = {"seconds": seconds, speed: took / seconds}
                    figures |= {followers: ours / theirs} if theirs else {}
                    verdict = as_fast(seconds, took) + share
                    yield row(f"{peer} {span(took)}, {theirs:.4g} followers", verdict, figures=figures)
                else:
                    stopped: dict[str, float | str] = dict.fromkeys((speed, followers), "past the limit")
                    yield row(
                        f"{peer} needs over {PEER_SECONDS} s or {PEER_GIB} GiB", figures=stopped | {"seconds": seconds}
                    )


def _learned(network: Network) -> sp.csr_array:
    """Give the default model's chances for a busy venue."""
    load_openmp()
    model = INFLUENCE_MODELS[DEFAULT_INFLUENCE].train(Training(network))
    site = Site.of(network, int(np.argsort(-network.visitor_counts, kind="stable")[VENUE_RANK]))
    graph = network.friends.astype(float)
    graph.data = model.chances(site, np.arange(graph.nnz)) * (site.visitors(network) == 0)[graph.indices]
    graph.eliminate_zeros()
    return graph


def _deep(network: Network) -> sp.csr_array:
    graph = network.friends.astype(float)
    graph.data /= np.diff(graph.indptr)[graph.indices]
    return graph


def _within_limits(peer: str, graph: sp.csr_array, k: int) -> tuple[float, list[int]] | None:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(_run_peer, (peer, graph, k)).get(PEER_SECONDS)
        except (multiprocessing.TimeoutError, MemoryError):
            return None


def _run_peer(peer: str, graph: sp.csr_array, k: int) -> tuple[float, list[int]]:
    """Time one peer's choice of seeds, in limited memory. Building its graph is not timed."""
    most = psutil.Process().memory_info().vms + PEER_GIB * 2**30
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    people, edges = np.unique(np.array(graph.tocoo().coords), return_inverse=True)
    theirs = pynetim.IMGraph(list(zip(*edges.tolist(), strict=True)), graph.data.tolist(), renumber=False)
    if peer == "IMM":
        seconds, seeds = best_of(lambda: pynetim.IMMAlgorithm(theirs, "IC", EPSILON, random_seed=0).run(k))
    else:
        seconds, seeds = best_of(lambda: pynetim.OPIMCAlgorithm(theirs, "IC", random_seed=0).run(k, EPSILON))
    return seconds, people[list(seeds)].tolist()


def _followers(graph: sp.csr_array, seeds: list[int]) -> float:
    starts, targets = array("I", graph.indptr[:-1].tolist()), array("I", graph.indices.tolist())
    model = IndependentCascadeModel(starts, targets, activation_probs=array("f", graph.data.tolist()), rng=0)
    model.set_seeds(seeds)
    reached = rounds = 0
    while reached < SIMULATED_PEOPLE or rounds < 200:
        model.reset_model()
        model.advance_until_completion()
        reached, rounds = reached + model.get_num_activated_nodes(), rounds + 1
    return reached / rounds - len(seeds)
