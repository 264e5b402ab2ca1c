import subprocess
import sys

import lightgbm
import numpy as np
import pytest

from locpromo.engine import store
from locpromo.engine.trees import Examples, fit_forest, from_booster

BINARY = {"objective": "binary", "num_leaves": 12, "num_threads": 1}


def examples(random_seed=0, rows=1000):
    random = np.random.default_rng(random_seed)
    features = random.normal(size=(rows, 4)).astype(np.float32)
    features[:, 3] = 1
    labels = features[:, 0] + features[:, 1] ** 2 + random.normal(size=rows) > 1
    features[labels & (random.random(rows) < 0.3), 1] = np.nan
    return Examples(features, labels)


@pytest.mark.parametrize("objective", ["binary", "regression", "lambdarank"])
def test_scores_equal_lightgbms_even_on_thresholds_and_unknowns(objective):
    features, labels, *_ = examples()
    data = lightgbm.Dataset(features, labels, group=[20] * 50)
    booster = lightgbm.train({"objective": objective, "verbosity": -1, "num_threads": 1}, data, 20)
    forest = from_booster(booster)
    edges = np.repeat(np.r_[forest.threshold, np.nextafter(forest.threshold, np.inf)][:, None], 4, axis=1)
    rows = np.vstack([examples(1).features, edges, np.full((1, 4), np.nan, np.float32)])
    assert forest.predict(rows) == pytest.approx(booster.predict(rows, raw_score=True, num_threads=1), abs=1e-12)


def test_contributions_add_up_to_the_score_and_credit_the_features_that_matter():
    data = examples()
    forest = fit_forest(data, BINARY, rounds=20, random_seed=0)
    added = forest.contributions(data.features)
    assert added.sum(axis=1) + forest.baseline == pytest.approx(forest.predict(data.features))
    credit = np.abs(added).mean(axis=0)
    assert min(credit[:2]) > 3 * credit[2]
    assert credit[3] == 0


def test_a_random_seed_repeats_its_forest():
    data = examples()
    bagged = BINARY | {"bagging_fraction": 0.5, "bagging_freq": 1}
    first, again, other = (
        fit_forest(data, bagged, rounds=5, random_seed=number).predict(data.features) for number in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_monotone_constraint_holds():
    forest = fit_forest(examples(), BINARY | {"monotone_constraints": [0, 1, 0, 0]}, rounds=20, random_seed=0)
    rows = np.zeros((50, 4))
    rows[:, 1] = np.linspace(-3, 3, 50)
    scores = forest.predict(rows)
    assert (np.diff(scores) >= 0).all()
    assert scores[-1] > scores[0]


def test_with_nothing_to_split_on_the_score_is_the_weighted_log_odds():
    data = Examples(np.zeros((2, 1)), np.array([0, 1]), weights=np.array([3.0, 1.0]))
    assert fit_forest(data, BINARY, rounds=5, random_seed=0).predict(data.features) == pytest.approx(np.log(1 / 3))


def test_too_few_features_are_refused():
    with pytest.raises(ValueError, match="need more"):
        fit_forest(examples(), BINARY, rounds=5, random_seed=0).predict(np.zeros((1, 1)))


def test_a_saved_forest_predicts_without_lightgbm(tmp_path):
    forest = fit_forest(examples(), BINARY, rounds=5, random_seed=0)
    store.save(forest, tmp_path)
    script = f"""
import pathlib, sys, numpy
from locpromo.engine import store, trees
print(store.load(pathlib.Path({str(tmp_path)!r})).predict(numpy.ones((1, 4)))[0], "lightgbm" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [str(forest.predict(np.ones((1, 4)))[0]), "False"]
