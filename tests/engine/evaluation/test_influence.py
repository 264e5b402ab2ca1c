import json
from dataclasses import asdict

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from locpromo.engine.evaluation.backtest import backtest, top_share
from locpromo.engine.evaluation.influence import evaluate_influence
from locpromo.engine.evaluation.influence_curves import Ranking, calibration_curve
from locpromo.engine.evaluation.influence_experiments import EXPERIMENTS
from locpromo.engine.fitting import Training
from locpromo.engine.influence.cases import find_cases
from locpromo.engine.report import merge
from locpromo.errors import Refusal
from tests.engine.influence.networks import DEGENERATE, city, city_cut, city_model, city_training


def evaluate(name):
    return evaluate_influence(city_training(), city(), city_cut(), name, {})


def figures(report):
    return {row.name: row.cells for row in report.tables[0].rows}


def assert_plain_and_finite(report):
    json.dumps(asdict(report), allow_nan=False)
    assert all(0 < len(series.x) == len(series.y) <= 300 for chart in report.charts for series in chart.series)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_auc_and_average_precision_match_scikit_learn_with_ties(decimals):
    random = np.random.default_rng(0)
    label = random.random(3000) < 0.1
    score = (random.normal(size=3000) + label).round(decimals)
    ranking = Ranking(score, label, random.integers(100, size=3000))
    auc, (curve,) = ranking.auc(random_seed=0), ranking.roc("model")
    assert auc.low < auc.value == pytest.approx(roc_auc_score(label, score)) and auc.value < auc.high
    assert ranking.average_precision(random_seed=0).value == pytest.approx(average_precision_score(label, score))
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(auc.value, abs=0.002)


def test_true_chances_lie_on_the_calibration_diagonal():
    random = np.random.default_rng(0)
    chance = random.beta(0.5, 20, 400_000)
    (curve,) = calibration_curve("model", chance, random.random(len(chance)) < chance)
    assert len(curve.x) == 10 and curve.y == pytest.approx(curve.x, rel=0.1)


def test_the_learned_model_beats_locate_which_beats_the_constant():
    rows = figures(merge(evaluate(name) for name in ("learned", "locate", "constant")))
    assert rows["Learned"]["AUC"].low > rows["LoCaTe"]["AUC"].high and rows["LoCaTe"]["AUC"].low > 0.5
    assert 1 / 1.5 < rows["Learned"]["Predicted / actual followers"].value < 1.5


def test_the_papers_way_flatters_a_constant():
    constant = figures(evaluate("constant"))["Constant"]
    assert constant["AUC"].value == 0.5 < constant["AUC as in the paper"].low


def test_the_papers_auc_normalises_each_case_that_has_a_follower():
    cases = find_cases(city_training().network, city(), city_cut(), 10**7, random_seed=0)
    score = city_model("locate").score(cases.seed, cases.friend, cases.venue)[0]
    kept = [np.flatnonzero(cases.case == case) for case in np.unique(cases.case[cases.followed])]
    literal = roc_auc_score(
        cases.followed[np.concatenate(kept)], np.concatenate([score[k] / score[k].sum() for k in kept])
    )
    assert figures(evaluate("locate"))["LoCaTe"]["AUC as in the paper"].value == pytest.approx(literal)


def test_a_report_has_four_charts_under_its_label_and_repeats_exactly():
    report = evaluate("locate")
    assert [[series.name for series in chart.series] for chart in report.charts] == [["LoCaTe"]] * 4
    assert report == evaluate("locate")
    assert_plain_and_finite(report)


def test_an_unknown_model_is_refused():
    with pytest.raises(Refusal, match="Choose from: learned, locate"):
        evaluate("oracle")


@pytest.mark.parametrize("kind", sorted(DEGENERATE.keys() - {"no check-in"}))
def test_too_little_data_gives_warnings_and_no_crash(kind):
    network = DEGENERATE[kind]()
    cut = network.time_at(0.8)
    training = Training(network.before(cut))
    report = evaluate_influence(training, network, cut, "learned", {})
    assert report.warnings
    assert_plain_and_finite(merge([report, *(study.run(training, network, cut) for study in EXPERIMENTS.values())]))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_draws_something(name):
    report = EXPERIMENTS[name].run(city_training(), city(), city_cut())
    assert report.charts and all(chart.series for chart in report.charts) and not report.warnings
    assert_plain_and_finite(report)


def test_friends_arrive_sooner_after_each_other_than_strangers():
    everyone, friends = EXPERIMENTS["time-lags"].run(city_training(), city(), city_cut()).charts[0].series
    assert sum(friends.y[:6]) > 2 * sum(everyone.y[:6])


def test_ties_share_the_top_places_of_their_group():
    merit, group = np.array([9, 5, 5, 1, 3, 3, 3, 3]), np.repeat([7, 2], 4)
    assert top_share(merit, group, 0.5).tolist() == [1, 0.5, 0.5, 0, 0.5, 0.5, 0.5, 0.5]


def test_the_backtest_puts_the_learned_model_above_most_friends_and_random_at_the_average():
    rows = figures(backtest(city_training(), city(), city_cut()))
    cases = find_cases(city_training().network, city(), city_cut(), 10**7, random_seed=0)
    average = (cases.followed & cases.not_yet_visited).sum() / len(np.unique(cases.case))
    assert rows["Random"]["Followers per seed"].value == pytest.approx(average)
    assert rows["Learned"]["Against most friends"].value > 1 == rows["Most friends"]["Against most friends"].value
