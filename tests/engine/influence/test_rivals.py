"""The models that the paper compares with, and the controls, against slow, literal versions."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km, to_points
from locpromo.engine.influence import INFLUENCE_MODELS
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.dmm import pareto_exponent
from locpromo.engine.influence.gmm import MIN_VARIANCE_KM2, STEPS, flatten
from locpromo.engine.influence.locate import fit_correlation_floor
from locpromo.engine.network import SECONDS_PER_DAY
from tests.engine.influence.networks import checkins_of, hamlet, lags_between, pairs_of_friends

NETWORK = hamlet(checkins=120)
TRAINING = Training(NETWORK)


def assert_scores(name, literal):
    rows = [(*pair, venue) for pair, venue in product(pairs_of_friends(NETWORK)[::4], range(NETWORK.venues))]
    scores = INFLUENCE_MODELS[name].train(TRAINING).score(*np.transpose(rows))[0]
    assert scores == pytest.approx([literal(*row) for row in rows], rel=1e-4, abs=1e-12)


def km(venue, other):
    return distances_km(NETWORK.points[venue], NETWORK.points[other])


def moves():
    """The length plus 1 of each move, and whether a friend had been where it ends."""
    listed = []
    for person in range(NETWORK.people):
        theirs = [checkin for friend in NETWORK.friends[[person]].indices for checkin in checkins_of(NETWORK, friend)]
        for (start, _), (end, time) in pairwise(checkins_of(NETWORK, person)):
            listed.append((km(start, end) + 1, any(venue == end and then < time for venue, then in theirs)))
    return map(np.array, zip(*listed, strict=True))


def power_law(friend, venue, exponent):
    return np.mean([(km(place, venue) + 1) ** -exponent for place, _ in checkins_of(NETWORK, friend)])


def test_a_planted_pareto_exponent_is_recovered():
    lengths = np.random.default_rng(0).pareto(1.5, 20_000) + 1
    assert pareto_exponent(np.log(lengths)) == pytest.approx(2.5, abs=0.03)


def test_dmm_basic_is_a_power_law_from_each_check_in():
    lengths, _ = moves()
    assert_scores("dmm-basic", lambda _, friend, venue: power_law(friend, venue, 1 + 1 / np.log(lengths).mean()))


def test_dmm_social_mixes_moves_after_a_friend_with_the_others():
    lengths, social = moves()
    a, b = (1 + 1 / np.log(lengths[kind]).mean() for kind in (~social, social))
    w = mixing_weight((a - 1) * lengths**-a, (b - 1) * lengths**-b)
    assert_scores("dmm-social", lambda _, v, venue: w * power_law(v, venue, a) + (1 - w) * power_law(v, venue, b))


def test_flattening_keeps_distance_and_bearing_across_the_antimeridian():
    origins, points = to_points([0, 0], [179.5, 179.5]), to_points([0, -40], [-179.5, 179.5])
    across, down = distances_km(origins, points)
    assert np.allclose(flatten(points, origins), [[across, 0], [0, -down]], atol=1e-6)


def test_gmm_is_two_gaussians_fitted_by_em():
    def mixture(person):
        venues = [venue for venue, _ in checkins_of(NETWORK, person)]
        home = max(venues, key=venues.count)
        places = np.transpose(flatten(NETWORK.points, NETWORK.points[[home] * NETWORK.venues]))
        mine = places[venues]
        far = np.hypot(*mine.T) > np.hypot(*mine.T).mean()
        shares = np.array([~far, far], float)
        for _ in range(STEPS):
            spreads = [np.cov(mine.T, aweights=share, bias=True) + MIN_VARIANCE_KM2 * np.eye(2) for share in shares]
            densities = np.array(
                [
                    share.mean() * multivariate_normal(np.average(mine, 0, share), spread).pdf(places)
                    for share, spread in zip(shares, spreads, strict=True)
                ]
            )
            shares = densities[:, venues] / densities[:, venues].sum(axis=0)
        return densities.sum(axis=0)

    mixtures = {person: mixture(person) for person in np.flatnonzero(NETWORK.active)}
    assert_scores("gmm", lambda _, friend, venue: mixtures[friend][venue])


def test_the_simple_baseline_uses_the_friends_counts_and_the_pairs_mean_lag():
    usual_lag = np.mean([lag for pair in pairs_of_friends(NETWORK) for lag in lags_between(NETWORK, *pair)])

    def literal(seed, friend, venue):
        venues = [place for place, _ in checkins_of(NETWORK, friend)]
        words = np.concatenate([NETWORK.categories[[place]].indices for place in venues])
        alike = np.isin(words, NETWORK.categories[[venue]].indices).mean()
        lag = np.mean(lags_between(NETWORK, seed, friend) or [math.inf])
        tie = max(math.exp(-lag / usual_lag), TRAINING.once(fit_correlation_floor))
        return (venues.count(venue) / len(venues) + alike) / 2 * tie

    assert_scores("simple", literal)


def test_the_constant_is_constant():
    assert_scores("constant", lambda *_: 1)


def test_friend_count_favours_seeds_with_few_friends():
    assert_scores("friend-count", lambda seed, *_: 1 / NETWORK.friends[[seed]].nnz)


def test_recent_activity_counts_the_friends_new_places_fading_over_a_month():
    def literal(_, friend, __):
        first_times = dict(reversed(checkins_of(NETWORK, friend))).values()
        return 0.05 + sum(math.exp((time - NETWORK.now) / (30 * SECONDS_PER_DAY)) for time in first_times)

    assert_scores("recent-activity", literal)
