import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.engine import lift

NOBODY = np.array([], int)


def graph(people, pairs):
    one, other = np.array([pair for pair in pairs if pair[0] != pair[1]], int).reshape(-1, 2).T
    return sp.csr_array((np.ones(2 * len(one)), (np.r_[one, other], np.r_[other, one])), shape=(people, people))


def experiment(random, sizes, moved, season=1.0):
    """Differences by pair, and the extra visitors that the offer brings on average. Friends' habits move together."""
    usual = random.beta(1, 15, len(sizes))
    earlier = random.binomial(sizes[:, None], usual[:, None], (len(sizes), 6))
    anyway = random.binomial(sizes, np.minimum(season * usual * random.gamma(4, 1 / 4, len(sizes)), 1))
    extra = random.binomial(sizes - anyway, moved)
    held_back = lift.hold_back(len(sizes) // 2, random)
    return lift.pair_differences(anyway + extra * ~held_back, earlier, held_back, random), extra.sum() / 2


def circle_sizes(random, pairs):
    return np.sort(1 + random.lognormal(2.2, 0.9, 2 * pairs).astype(int))


@pytest.mark.parametrize(("pairs", "season"), [(8, 1), (11, 2), (30, 1), (30, 3)])
def test_with_no_lift_the_interval_covers_zero_as_often_as_it_claims(pairs, season):
    random = np.random.default_rng(pairs)
    found = [lift.estimate(experiment(random, circle_sizes(random, pairs), 0, season)[0]) for _ in range(800)]
    assert np.mean([each.low <= 0 <= each.high for each in found]) == pytest.approx(0.95, abs=0.022)


def test_a_planted_lift_is_recovered():
    random = np.random.default_rng(0)
    trials = [experiment(random, circle_sizes(random, 25), 0.12) for _ in range(400)]
    found, planted = [lift.estimate(by_pair) for by_pair, _ in trials], [extra for _, extra in trials]
    assert np.mean([each.value for each in found]) == pytest.approx(np.mean(planted), rel=0.04)
    assert np.mean([each.low <= extra <= each.high for each, extra in zip(found, planted, strict=True)]) >= 0.94
    assert np.mean([each.low > 0 for each in found]) > 0.9


def test_campaigns_too_small_alone_show_a_lift_together():
    random = np.random.default_rng(1)
    campaigns = [experiment(random, circle_sizes(random, 5), 0.12)[0] for _ in range(8)]
    assert all(lift.estimate(each).value is None for each in campaigns)
    assert lift.estimate(np.concatenate(campaigns)).low > 0


def test_the_detectable_lift_is_found_about_four_times_in_five_and_half_of_it_is_not():
    random = np.random.default_rng(2)
    sizes = circle_sizes(random, 20)
    promised = lift.minimum_detectable(sizes, random.binomial(sizes[:, None], 1 / 16, (40, 6)))

    def power(extra):
        return np.mean(
            [lift.estimate(experiment(random, sizes, 2 * extra / sizes.sum())[0]).low > 0 for _ in range(300)]
        )

    assert power(promised) > 0.7
    assert power(promised / 2) < 0.6


def test_too_few_pairs_can_detect_nothing():
    assert lift.minimum_detectable(np.full(10, 100), np.zeros((10, 6))) is None


def test_one_visit_is_lost_in_the_blur():
    random, held_back = np.random.default_rng(3), np.tile([False, True], 8)
    totals = [lift.pair_differences(np.zeros(16), np.zeros((16, 3)), held_back, random).sum() for _ in range(2000)]
    assert np.std(totals) == pytest.approx(lift.NOISE_VISITORS, rel=0.05)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 79), st.integers(0, 79)), max_size=200), st.integers(1, 50))
def test_nobody_is_a_friend_of_another_circles_seed(pairs, k):
    friends = graph(80, pairs)
    circles = lift.pair_circles(friends, np.arange(k), np.array([60, 61]))
    circle_of = {person: at for at, circle in enumerate(circles) for person in circle.people}
    assert len(circle_of) == sum(len(circle.people) for circle in circles)
    assert len(circles) % 2 == 0
    assert not {60, 61} & circle_of.keys()
    for at, circle in enumerate(circles):
        assert all(circle_of.get(friend, at) == at for friend in friends[circle.seeds].indices)


def test_a_hub_who_knows_every_seed_is_set_aside_and_the_rest_are_compared():
    own_friends = [(seed, 100 + seed) for seed in range(1, 21)]
    friends = graph(130, [(0, seed) for seed in range(1, 21)] + own_friends)
    circles = lift.pair_circles(friends, np.arange(21), NOBODY)
    assert [circle.people.tolist() for circle in circles] == [list(pair) for pair in own_friends]


def test_seeds_with_the_same_friends_stay_together():
    friends = graph(20, [(seed, friend) for seed in (0, 1) for friend in (10, 11, 12)])
    assert lift.pair_circles(friends, np.arange(3), NOBODY)[1].people.tolist() == [0, 1, 10, 11, 12]


def test_each_circle_is_as_likely_held_back_as_its_partner():
    random = np.random.default_rng(4)
    draws = np.array([lift.hold_back(5, random) for _ in range(2000)])
    assert (draws[:, ::2] != draws[:, 1::2]).all()
    assert draws.mean(axis=0) == pytest.approx(0.5, abs=0.04)
