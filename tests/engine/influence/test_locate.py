"""LoCaTe's equations against slow, literal versions."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.influence import INFLUENCE_MODELS, category_profile
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.edge_statistics import measure_edges
from locpromo.engine.influence.locate import fit_correlation_floor
from locpromo.engine.influence.location import (
    MIN_DENSITY,
    best_neighbours,
    fit_beta,
    fit_population,
    likelihood_by_neighbours,
    own_bandwidths,
    own_density,
)
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.influence.topics import FOLDING_STEPS, fit_category_affinity, fit_topics
from locpromo.engine.network import SECONDS_PER_DAY
from tests.engine.influence.networks import checkins_of, city_training, hamlet, lags_between, pairs_of_friends


def kernel_estimate(network, checkins, venue, k, places=None):
    """f_KD at a venue, from the venues of some check-ins."""
    places, total = sorted(set(places or checkins)), 0.0
    for place, count in Counter(checkins).items():
        others = np.sort(distances_km(network.points[places], network.points[place]))
        h = max(others[min(k, len(others) - 1)], 0.05)
        total += (
            count * math.exp(-distances_km(network.points[place], network.points[venue]) / h) / (2 * math.pi * h**2)
        )
    return total / max(len(checkins), 1)


def venues_of(network, person):
    return [venue for venue, _ in checkins_of(network, person)]


@pytest.mark.parametrize(("k", "east"), [(2, 10.0), (5, 180.0), (10, 10.0)])
def test_a_persons_density_is_the_mean_of_their_kernels(k, east):
    network = hamlet(checkins=80, east=east)
    people, venues = np.indices((network.people, network.venues)).reshape(2, -1)
    fast = own_density(
        network, own_bandwidths(Training(network), k), PersonSitePairs.to_venues(network, people, venues)
    )
    slow = [kernel_estimate(network, venues_of(network, p), v, k) for p, v in zip(people, venues, strict=True)]
    assert fast == pytest.approx(slow, rel=1e-5, abs=MIN_DENSITY)


def test_a_check_in_that_is_left_out_does_not_count():
    network = hamlet()
    mine = venues_of(network, 0)
    pair = PersonSitePairs.to_venues(network, [0], mine[:1])
    fast = own_density(network, own_bandwidths(Training(network), 3), pair, leave_out=True)
    assert fast[0] == pytest.approx(kernel_estimate(network, mine[1:], mine[0], 3, places=mine), rel=1e-5)


@pytest.mark.parametrize("k", [2, 10])
def test_cutting_off_the_populations_kernels_loses_under_half_a_percent_on_average(k):
    network = city_training().network
    visited, counts = np.unique(network.venue, return_counts=True)
    km = distances_km(network.points[visited, None], network.points[visited])
    h = np.maximum(np.sort(km, axis=1)[:, k], 0.05)
    exact = (np.exp(-km / h) / (2 * np.pi * h**2)) @ counts / counts.sum()
    error = abs(fit_population(city_training(), k).at(network.points[visited]) / exact - 1)
    assert error.mean() < 0.005 and error.max() < 0.05


def test_em_finds_the_most_likely_mixing_weight():
    first, second = np.random.default_rng(0).gamma([[1.2], [1.0]], size=(2, 5000))
    grid = np.linspace(0.01, 0.99, 99)
    best = grid[np.argmax([np.log(w * first + (1 - w) * second).sum() for w in grid])]
    assert mixing_weight(first, second) == pytest.approx(best, abs=0.01)


def test_beta_follows_a_persons_own_evidence_and_otherwise_the_populations():
    person = np.repeat([0, 1, 2], [95, 95, 1])
    own = np.where(person == 1, 1e-9, 1e9)
    shared = (96 + 1) / (191 + 2)
    expected = [(95 + 5 * shared) / 100, 5 * shared / 100, (1 + 5 * shared) / 6, shared]
    assert fit_beta(person, own, np.ones(len(own)), people=4) == pytest.approx(expected, rel=1e-5)


def test_k_is_the_likeliest_from_2_to_10():
    likelihood = city_training().once(likelihood_by_neighbours)
    assert list(likelihood) == list(range(2, 11))
    assert likelihood[best_neighbours(city_training())] == max(likelihood.values())


@pytest.mark.parametrize("random_seed", range(3))
def test_temporal_correlation_comes_from_strictly_later_check_ins_at_the_same_venue(random_seed):
    network = hamlet(random_seed, checkins=90)
    lags = [lags_between(network, *pair) for pair in pairs_of_friends(network)]
    rate = 1 / np.mean([lag for pair in lags for lag in pair])
    slow = [max(math.exp(-rate * min(pair, default=math.inf)), 0.2) for pair in lags]
    measured = measure_edges(Training(network))
    assert measured.mean_lag_days == pytest.approx(1 / rate / SECONDS_PER_DAY)
    assert measured.temporal_correlation(floor=0.2) == pytest.approx(slow, rel=1e-5)


def test_a_topic_mix_is_em_with_the_topics_fixed():
    network = hamlet()
    topics = np.random.default_rng(0).dirichlet(np.ones(4), 3).T.copy()
    words = [category for venue in venues_of(network, 2) for category in network.categories[[venue]].indices]
    mix = np.full(3, 1 / 3)
    for _ in range(FOLDING_STEPS):
        mix = (1 / 3 + sum(mix * topics[word] / (mix @ topics[word]) for word in words)) / (1 + len(words))
    assert fit_category_affinity(network, topics).mixes[2] == pytest.approx(mix, rel=1e-5)


def test_topics_tell_apart_people_with_different_tastes():
    random = np.random.default_rng(0)
    person = random.integers(60, size=1500)
    venue = 2 * (person % 2) + random.integers(2, size=1500)
    network = hamlet(people=60, checkins=1500, person=person, venue=venue, venue_categories=(range(4), range(4)))
    category = fit_category_affinity(network, fit_topics(Training(network), 2))
    lift = category.score(PersonSitePairs.to_venues(network, [0, 0, 1, 1], [0, 2, 0, 2]))
    assert lift == pytest.approx([2, 0, 0, 2], abs=0.25)


def test_the_score_is_equation_1():
    training = Training(network := hamlet(checkins=90))
    model = INFLUENCE_MODELS["locate"].train(training, neighbours=3, topics=3, alpha=0.7)
    category, beta = model.affinity.category, model.affinity.location.beta
    usual_mix = np.mean([category.mixes[person] for person in network.person], axis=0)
    for (seed, friend), venue in product(pairs_of_friends(network)[::5], range(network.venues)):
        everyone = kernel_estimate(network, network.venue.tolist(), venue, 3)
        location = beta[friend] * kernel_estimate(network, venues_of(network, friend), venue, 3)
        location += (1 - beta[friend]) * everyone
        kinds = category.topics[network.categories[[venue]].indices]
        lift = (kinds @ category.mixes[friend]).mean() / (kinds @ usual_mix).mean() if len(kinds) else 1
        least = min(lags_between(network, seed, friend), default=math.inf) / SECONDS_PER_DAY
        correlation = max(
            math.exp(-least / measure_edges(training).mean_lag_days), training.once(fit_correlation_floor)
        )
        expected = (0.7 * location + 0.3 * everyone * lift) * correlation
        assert model.score([seed], [friend], [venue])[0][0] == pytest.approx(expected, rel=2e-3)


def test_with_no_categories_alpha_is_1():
    training = Training(hamlet(venue_categories=((), ()), category_names=()))
    assert INFLUENCE_MODELS["locate"].train(training, alpha=0.3).affinity.alpha == 1


@pytest.mark.parametrize(("whole", "parts"), [("locate", ("lo-ca", "te")), ("locate-ca-te", ("ca", "te"))])
def test_the_parts_multiply_to_the_whole(whole, parts):
    training = Training(hamlet())
    seeds, friends = np.transpose(pairs_of_friends(training.network))

    def score(name):
        return INFLUENCE_MODELS[name].train(training).score(seeds, friends, np.full(len(seeds), 2))[0]

    assert score(whole) == pytest.approx(np.prod([score(f"locate-{part}") for part in parts], axis=0))


def test_a_category_profile_gives_shares_with_the_largest_first():
    network = hamlet(person=[0] * 3, venue=[0, 0, 1], time=[1, 2, 3], venue_categories=([0, 1, 1], [2, 0, 2]))
    assert category_profile(network, 0) == [("Gym", 0.75), ("Bar", 0.25)]
    assert category_profile(network, 1) == []
