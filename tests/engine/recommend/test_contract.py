"""What every recommender in the registry promises."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from locpromo.engine import store
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.recommend import (
    DEFAULT_RECOMMENDER,
    RECOMMENDERS,
    Filters,
    Query,
    recommend_all,
    recommend_for,
    recommend_one,
)
from locpromo.errors import Refusal

DEGENERATE = {
    "no venue": {"checkins": [], "venues": 0},
    "no check-in": {"checkins": []},
    "one check-in": {"checkins": [(0, 1, 5)]},
    "one venue": {"checkins": [(0, 0, 1), (1, 0, 2), (0, 0, 3)], "venues": 1, "friends": [(0, 1)]},
    "equal times": {"checkins": [(0, 0, 1), (0, 1, 1), (1, 1, 1), (1, 2, 1)], "friends": [(0, 1)]},
    "before 1970": {"checkins": [(0, 0, -90), (1, 1, -80), (1, 2, -70), (0, 1, -9), (1, 0, -1)]},
}


@pytest.fixture(params=RECOMMENDERS)
def recipe(request):
    return RECOMMENDERS[request.param]


def everyone(model, k=10):
    return recommend_all(model, np.arange(model.network.people), Query(k=k, unfiltered=True))


def assert_full_and_new(network, lists):
    for person, (venues, scores, filled) in enumerate(zip(*lists, strict=True)):
        new = set(range(network.venues)) - set(network.venue[network.trail(person)])
        count = min(len(new), len(venues))
        assert len(set(venues[:count]) & new) == count
        assert (venues[count:] == -1).all()
        assert np.array_equal(scores > 0, ~filled)
        assert (np.diff(scores) <= 1e-5).all()


def assert_same(lists, others):
    for values, other in zip(lists, others, strict=True):
        np.testing.assert_array_equal(values, other)


def test_everyone_gets_a_full_list_of_new_venues_best_first(recipe, training):
    model = recipe.train(training)
    assert_full_and_new(model.network, everyone(model, 100))
    assert model.facts()


def test_a_short_list_is_the_start_of_a_long_one(recipe, training):
    model = recipe.train(training)
    assert np.array_equal(everyone(model, 3).venues, everyone(model, 40).venues[:, :3])


def test_one_persons_list_is_their_row_with_reasons(recipe, training):
    model = recipe.train(training)
    lists, network = everyone(model), model.network
    for person in range(0, network.people, 15):
        picks = recommend_for(model, Query(person, k=10, unfiltered=True))
        assert [pick.venue for pick in picks] == lists.venues[person].tolist()
        assert [pick.filled for pick in picks] == lists.filled[person].tolist()
        assert [pick.score for pick in picks] == pytest.approx(lists.scores[person], rel=1e-4)
        for pick in picks:
            assert pick.reason.endswith(".")
            assert pick.reason.count("{venue}") == (pick.because_of is not None)
            assert pick.because_of in (None, *network.venue[network.trail(person)])


def test_a_filtered_list_is_full_of_matching_venues(recipe, training):
    model = recipe.train(training)
    network, person = model.network, int(np.diff(model.network.trail_start).argmax())
    category, south = int(network.categories.sum(axis=0).argmax()), np.median(network.lat)
    matching = set(np.flatnonzero(network.categories.toarray()[:, category] * (network.lat >= south)))
    matching -= set(network.venue[network.trail(person)])
    filters = Filters(category=network.category_names[category], box=(-180, south, 180, 90))
    venues = {pick.venue for pick in recommend_one(model, person, 100, filters=filters)}
    assert venues <= matching
    assert len(venues) == min(len(matching), 100) > 0


def test_a_loaded_model_gives_the_same_lists(recipe, training, tmp_path):
    model = recipe.train(training)
    store.save(model, tmp_path)
    loaded = store.load(tmp_path)
    assert_same(everyone(loaded), everyone(model))
    assert loaded.facts() == model.facts()


def test_the_same_seed_gives_the_same_lists_whatever_follows_the_cut(recipe, city, training):
    cut = city.time_at(0.6)
    later = city.time >= cut
    changed = replace(city, venue=np.where(later, city.venue[::-1], city.venue), time=city.time + 999 * later)
    assert_same(everyone(recipe.train(Training(changed.before(cut)))), everyone(recipe.train(training)))


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_networks_are_served(recipe, tiny, case, tmp_path):
    network = tiny(**DEGENERATE[case])
    store.save(recipe.train(Training(network)), tmp_path)
    model = store.load(tmp_path)
    lists = everyone(model)
    assert_full_and_new(network, lists)
    assert len(recommend_for(model, Query(0, k=10, unfiltered=True))) == np.count_nonzero(lists.venues[0] >= 0)


def test_a_town_on_the_antimeridian_is_served(recipe, village):
    network = Network.build(**village(0, lon=180))
    assert_full_and_new(network, everyone(recipe.train(Training(network))))


@pytest.mark.parametrize("k", [0, 101])
def test_a_length_out_of_range_is_refused(training, k):
    with pytest.raises(Refusal, match="from 1 to 100"):
        recommend_one(RECOMMENDERS["popular"].train(training), 0, k)


def test_serving_the_default_needs_no_library_for_fitting(training, tmp_path):
    assert RECOMMENDERS[DEFAULT_RECOMMENDER].served
    store.save(RECOMMENDERS[DEFAULT_RECOMMENDER].train(training), tmp_path)
    script = f"""
import pathlib, sys
from locpromo.engine import recommend, store
picks = recommend.recommend_one(store.load(pathlib.Path({str(tmp_path)!r})), 0, 3)
print(len(picks), *{{"lightgbm", "implicit", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["3"]
