import numpy as np
import pytest

from locpromo.engine.evaluation import recommend
from locpromo.engine.evaluation.recommend import evaluate_recommender
from locpromo.engine.evaluation.recommend_experiments import EXPERIMENTS, sweep_gap
from locpromo.engine.evaluation.study import EvaluationRunner, Study
from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_HOUR, Network
from locpromo.engine.recommend import RECOMMENDERS, Query, recommend_all
from locpromo.engine.report import Estimate, merge
from locpromo.errors import Refusal


@pytest.fixture(scope="module")
def split():
    random = np.random.default_rng(0)
    network = Network.build(
        people=200,
        person=(random.random(3000) ** 3 * 200).astype(int),
        venue=(random.random(3000) ** 3 * 400).astype(int),
        time=random.integers(600, size=3000) * SECONDS_PER_HOUR,
        lat=random.normal(0, 0.02, 400),
        lon=random.normal(0, 0.02, 400),
        friendships=tuple(random.integers(200, size=(2, 900))),
    )
    cut = network.time_at(0.5)
    return Training(network.before(cut)), network, cut


def curve(report, key, series=0):
    found = next(chart for chart in report.charts if chart.key == key).series[series]
    return dict(zip(found.x, found.y, strict=True))


def cells(report):
    return report.tables[0].rows[0].cells


def test_figures_are_means_over_people_with_a_known_venue_new_to_them(split):
    training, network, cut = split
    lists = recommend_all(RECOMMENDERS["lore"].train(training), np.arange(200), Query(k=50, unfiltered=True)).venues
    known, judged = set(training.network.venue), []
    for person in range(200):
        venues, times = network.venue[network.trail(person)], network.time[network.trail(person)]
        before = set(venues[times < cut])
        if before and (new := set(venues[times >= cut]) & known - before):
            judged.append((lists[person], new, len(before)))
    report = evaluate_recommender(*split, "lore", {})
    for k in (2, 10, 50):
        hits = np.array([len(new & set(top[:k])) for top, new, _ in judged])
        assert curve(report, "precision-at-k")[k] == pytest.approx(hits.mean() / k)
        assert curve(report, "recall-at-k")[k] == pytest.approx(np.mean(hits / [len(new) for _, new, _ in judged]))
    given = [len(new & set(top[:10])) / 10 for top, new, places in judged if places in (4, 5)]
    assert curve(report, "precision-given-n")[4.5] == pytest.approx(np.mean(given))
    precision = cells(report)["Precision at 10"]
    assert precision.low < precision.value == pytest.approx(curve(report, "precision-at-k")[10])
    assert 0 < cells(report)["Precision without filling"].value < precision.value < precision.high


def test_reports_merge_under_their_labels(split):
    report = merge([evaluate_recommender(*split, "amc", {"decay": 1}), evaluate_recommender(*split, "popular", {})])
    assert [row.name for row in report.tables[0].rows] == ["AMC", "Popular"]
    assert {len(chart.series) for chart in report.charts} == {2}


def test_a_sample_is_seeded_and_declared(split, monkeypatch):
    monkeypatch.setattr(recommend, "MAX_PEOPLE", 50)
    training, *rest = split
    first, again, other = (evaluate_recommender(Training(training.network, s), *rest, "popular", {}) for s in (1, 1, 2))
    assert first == again
    assert first.charts != other.charts
    assert "a random 50 of" in first.warnings[0]


def test_nothing_to_judge_gives_a_warning_and_empty_estimates(split):
    _, network, _ = split
    empty = Training(network.before(0)), network, 0
    report = evaluate_recommender(*empty, "learned", {})
    assert set(cells(report).values()) == {Estimate(None)}
    for found in (report, *(experiment.run(*empty) for experiment in EXPERIMENTS.values())):
        assert "cannot be judged" in found.warnings[0]


def test_a_parameter_out_of_range_is_refused(split):
    with pytest.raises(Refusal, match="decay"):
        evaluate_recommender(*split, "lore", {"decay": -1})


@pytest.mark.parametrize(
    ("experiment", "chart", "series", "parameter", "value"),
    [("gap-sweep", "precision-by-gap", 3, "gap_days", 0.1), ("decay-sweep", "precision-by-decay", 2, "decay", 0.5)],
)
def test_a_sweeps_point_is_lore_with_that_setting(split, experiment, chart, series, parameter, value):
    points = curve(EXPERIMENTS[experiment].run(*split), chart, series)
    alone = cells(evaluate_recommender(*split, "lore", {parameter: value}))["Precision without filling"]
    assert points[value] == pytest.approx(alone.value)
    assert len(set(points.values())) > 1


def test_a_sweep_in_parts_has_the_curves_of_a_whole_one(split):
    study, whole = Study.of(experiments=["gap-sweep"]), sweep_gap(*split)
    assert len(study.parts) == len(whole.charts[0].series[0].x) > 1
    assert merge(EvaluationRunner(study, split[1]).run(part) for part in study.parts) == whole
