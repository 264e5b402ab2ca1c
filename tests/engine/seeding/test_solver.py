"""The cascade and the greedy solver, against every possible world of tiny graphs and plain simulation of big ones."""

from itertools import combinations, product

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.engine.seeding.cascade import spread
from locpromo.engine.seeding.greedy import choose_seeds

PEOPLE, EDGES = 7, 11


class TinyGraph:
    def __init__(self, random_seed, highest):
        random = np.random.default_rng(random_seed)
        pairs = random.permutation(np.argwhere(~np.eye(PEOPLE, dtype=bool)))[:EDGES]
        chance = random.uniform(0, highest, EDGES)
        self.highest = highest
        self.graph = sp.csr_array((chance, pairs.T), shape=(PEOPLE, PEOPLE))
        live = np.array(list(product([0, 1], repeat=EDGES)))
        self.likelihood = np.where(live, chance, 1 - chance).prod(axis=1)
        steps = np.tile(np.eye(PEOPLE), (len(live), 1, 1))
        steps[:, *pairs.T] = live
        self.reaches = np.linalg.matrix_power(steps, PEOPLE) > 0  # world, from, to

    def chances(self, seeds, coming=None):
        reached = self.likelihood @ self.reaches[:, list(seeds if coming is None else coming)].any(axis=1)
        reached[list(seeds)] = 0
        return reached

    def followers(self, seeds):
        return self.chances(seeds).sum()


tiny_graphs = given(st.builds(TinyGraph, st.integers(0, 10**6), st.sampled_from([0.01, 0.3, 1.0])))
quickly = settings(derandomize=True, max_examples=30, deadline=None)


@quickly
@tiny_graphs
def test_totals_and_chances_match_every_possible_world(tiny):
    seeds = [4, 0, 2]
    result = spread(tiny.graph, seeds)
    exact = [tiny.followers(seeds[:count]) for count in (1, 2, 3)]
    assert result.totals == pytest.approx(exact, rel=0.05, abs=0.001)
    assert result.chance == pytest.approx(tiny.chances(seeds), abs=0.025)
    assert result.outcomes.mean() == pytest.approx(exact[-1], abs=0.06)


@quickly
@tiny_graphs
def test_seeds_who_may_not_come_match_every_possible_world(tiny):
    subsets = [subset for size in range(4) for subset in combinations((4, 0, 2), size)]
    exact = sum(0.3 ** len(s) * 0.7 ** (3 - len(s)) * tiny.chances((4, 0, 2), coming=s).sum() for s in subsets)
    assert spread(tiny.graph, [4, 0, 2], take_up=0.3).totals[-1] == pytest.approx(exact, rel=0.06, abs=0.003)


@quickly
@tiny_graphs
def test_each_pick_is_the_best_next_one_by_exhaustive_search(tiny):
    picks = choose_seeds(tiny.graph, 4).tolist()
    for count in range(4):
        best = max(tiny.followers([*picks[:count], other]) for other in set(range(PEOPLE)) - set(picks[:count]))
        assert tiny.followers(picks[: count + 1]) >= (0.99 if tiny.highest < 1 else 0.85) * best


def test_picks_lose_little_on_average_even_where_near_certain_paths_meet():
    shares = []
    for tiny in (TinyGraph(seed, 1.0) for seed in range(40)):
        best = max(map(tiny.followers, combinations(range(PEOPLE), 2)))
        shares.append(tiny.followers(choose_seeds(tiny.graph, 2)) / best)
    assert np.mean(shares) >= 0.97


@quickly
@tiny_graphs
def test_two_picks_come_near_the_best_pair(tiny):
    best = max(map(tiny.followers, combinations(range(PEOPLE), 2)))
    assert tiny.followers(choose_seeds(tiny.graph, 2)) >= (1 - 1 / np.e) * best


def test_tiny_chances_are_told_apart_with_no_noise():
    graph = sp.csr_array(([1e-7, 1.01e-7], ([0, 1], [2, 3])), shape=(4, 4))
    assert choose_seeds(graph, 2).tolist() == [1, 0]
    assert spread(graph, [1, 0]).totals == pytest.approx([1.01e-7, 2.01e-7])


def test_a_long_chain_beats_a_wide_first_hop():
    chain, star = [(i, i + 1) for i in range(10)], [(11, i) for i in range(12, 17)]
    graph = sp.csr_array((np.ones(15), np.transpose(chain + star)), shape=(17, 17))
    assert choose_seeds(graph, 2).tolist() == [0, 11]
    assert spread(graph, [0, 11]).totals.tolist() == [10, 15]


def test_the_rest_is_chosen_around_pinned_seeds_and_among_candidates():
    graph = sp.csr_array(([0.9, 0.8, 0.5, 1.0], ([0, 1, 2, 3], [4, 4, 5, 6])), shape=(7, 7))
    assert choose_seeds(graph, 9, candidates=np.array([0, 1, 2]), pinned=(1,)).tolist() == [1, 2, 0]


@pytest.mark.parametrize("each", [None, 0.05, 0.15, 0.4], ids=["1 / in-degree", "dying", "critical", "sweeping"])
def test_deep_cascades_match_greedy_on_plain_simulations(each):
    random, people, worlds = np.random.default_rng(0), 150, 400
    ends = (people * random.random((2, 300)) ** 2).astype(int)
    friends = np.zeros((people, people))
    friends[*ends] = friends[*ends[::-1]] = 1
    np.fill_diagonal(friends, 0)
    chance = friends * (each or 1 / np.maximum(friends.sum(axis=0), 1))
    lives = (sp.csr_array(random.random(chance.shape) < chance) for _ in range(2 * worlds))
    reaches = np.array([np.isfinite(sp.csgraph.shortest_path(live, unweighted=True)) for live in lives])

    plain, covered = [], np.zeros((worlds, 1, people), bool)
    for _ in range(8):
        plain.append(np.argmax((reaches[:worlds] | covered).sum(axis=(0, 2))))
        covered |= reaches[:worlds, plain[-1:]]
    picks = choose_seeds(sp.csr_array(chance), 8)
    ours, theirs = (reaches[worlds:, seeds].any(axis=1).sum(axis=1).mean() - 8 for seeds in (picks, plain))
    assert ours >= 0.99 * theirs
    assert spread(sp.csr_array(chance), picks).totals[-1] == pytest.approx(ours, rel=0.03)


@pytest.mark.parametrize("random_seed", range(5))
@pytest.mark.parametrize("take_up", [0.2, 0.5, 0.8])
def test_whether_a_hub_takes_up_the_offer_adds_no_noise_to_the_total(take_up, random_seed):
    # The hub, 0, all but always comes: by its own offer, or after one of 40 other seeds. Its 3,000 friends then follow.
    others, friends = np.arange(1, 41), np.arange(41, 3041)
    graph = sp.csr_array((np.ones(3040), (np.r_[others, friends * 0], np.r_[others * 0, friends])), shape=(3041, 3041))
    assert spread(graph, [0, *others], take_up, random_seed).totals[-1] == pytest.approx(3000, rel=0.006)
