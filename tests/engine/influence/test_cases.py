import numpy as np
import pytest

from locpromo.engine.influence.calibration import PRIOR_LOG_ODDS, fit_logistic, sigmoid
from locpromo.engine.influence.cases import HORIZON_SECONDS, Cases, downsample_negatives, exposure, find_cases
from locpromo.engine.network import SECONDS_PER_DAY
from tests.engine.influence.networks import checkins_of, hamlet, pairs_of_friends


@pytest.mark.parametrize("random_seed", range(3))
def test_cases_are_first_visits_after_the_cut_with_a_row_for_each_friend(random_seed):
    network, cut = hamlet(random_seed, checkins=150), 30 * SECONDS_PER_DAY
    past, literal = network.before(cut), {}
    for person, friend in pairs_of_friends(past):
        firsts = {venue: time for venue, time in reversed(checkins_of(network, person)) if time >= cut}
        for venue, time in firsts.items():
            theirs = [then for place, then in checkins_of(network, friend) if place == venue]
            not_yet_visited, followed = all(then > time for then in theirs), any(then > time for then in theirs)
            literal[person, friend, venue] = (
                not_yet_visited,
                followed,
                not_yet_visited and followed and theirs[0] - time <= HORIZON_SECONDS,
            )
    cases = find_cases(past, network, cut, max_rows=10**6, random_seed=0)
    keys = zip(cases.seed, cases.friend, cases.venue, strict=True)
    assert (
        dict(zip(keys, zip(cases.not_yet_visited, cases.followed, cases.followed_in_time, strict=True), strict=True))
        == literal
    )


def test_a_sample_of_cases_keeps_each_case_whole():
    network = hamlet()
    past = network.before(30 * SECONDS_PER_DAY)
    whole, sample = (find_cases(past, network, 30 * SECONDS_PER_DAY, rows, random_seed=0) for rows in (10**6, 150))
    assert 75 < len(sample) < 250 < len(whole)
    assert np.array_equal(sample.edge, whole.edge[np.isin(whole.case, sample.case)])


def test_exposure_recovers_the_30_day_rate_from_rows_that_were_cut_short():
    random, rows = np.random.default_rng(0), 400_000
    lag, observed = random.exponential(20 * SECONDS_PER_DAY, rows), random.uniform(0, 40 * SECONDS_PER_DAY, rows)
    will_follow = random.random(rows) < 0.02
    followed, unused = will_follow & (lag <= observed), np.zeros(rows)
    cases = Cases(*[unused] * 6, observed, np.ones(rows, bool), followed, lag)
    rate = cases.followed_in_time.sum() / exposure(cases).sum()
    assert rate == pytest.approx((will_follow & (lag <= HORIZON_SECONDS)).mean(), rel=0.04)


def test_a_planted_logistic_is_recovered_from_thinned_rows():
    random = np.random.default_rng(0)
    values = random.normal(3, 1, 300_000)
    label = random.random(len(values)) < sigmoid(0.8 * values - 7)
    kept, weight = downsample_negatives(label, 10_000, random_seed=0)
    fitted = fit_logistic([values[kept]], label[kept], weight, prior_slope=0.2)
    assert fitted.log_odds(np.array([2.0, 5.0])) == pytest.approx([-5.4, -3.0], abs=0.1)


def test_with_no_rows_the_prior_decides():
    fitted = fit_logistic([np.zeros(0)], np.zeros(0, bool), np.zeros(0), prior_slope=0.2)
    assert fitted.log_odds(np.array([0.0, 1.0])) == pytest.approx([PRIOR_LOG_ODDS, PRIOR_LOG_ODDS + 0.2])
