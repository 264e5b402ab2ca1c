"""What every model in the registry promises."""

import subprocess
import sys

import numpy as np
import pytest

from locpromo.engine import store
from locpromo.engine.activity import find_homes
from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.influence import INFLUENCE_MODELS, Site
from locpromo.engine.influence.factored import Affinity, fit_factored
from locpromo.engine.influence.model import Driver
from locpromo.engine.network import Network
from locpromo.engine.seeding import forecast, plan_seeds
from tests.engine.influence.networks import DEGENERATE, city, city_cut, city_model, city_training, every_triple

every_model = pytest.mark.parametrize("name", INFLUENCE_MODELS)


def questions(network):
    """Every pair of friends, each at some venue."""
    venues = np.random.default_rng(0).integers(network.venues, size=network.friends.nnz)
    return *network.friends.tocoo().coords, venues


@pytest.fixture(scope="module", params=DEGENERATE)
def degenerate(request):
    return Training(DEGENERATE[request.param]())


@pytest.fixture(scope="module")
def training_with_another_future():
    network, random = city(), np.random.default_rng(0)
    later = network.time >= city_cut()
    changed = Network.build(
        people=network.people,
        person=np.where(later, random.integers(network.people, size=len(later)), network.person),
        venue=np.where(later, random.integers(network.venues, size=len(later)), network.venue),
        time=network.time + later * random.integers(10**7, size=len(later)),
        lat=network.lat,
        lon=network.lon,
        friendships=network.friends.tocoo().coords,
        venue_categories=network.categories.tocoo().coords,
        category_names=network.category_names,
    )
    return Training(changed.before(city_cut()))


@every_model
def test_a_degenerate_network_is_fitted_scored_and_planned(name, degenerate):
    network, model = degenerate.network, INFLUENCE_MODELS[name].train(degenerate)
    seeds, friends, venues = every_triple(network)
    score, chance = model.score(seeds, friends, venues)
    are_friends, been = network.friends.toarray()[seeds, friends] > 0, network.visits.toarray()[friends, venues] > 0
    assert np.isfinite(score).all() and (score >= 0).all() and (chance < 1).all()
    assert not score[~are_friends].any()
    assert np.array_equal(chance > 0, are_friends & ~been)
    for site in Site.of(network, 0), Site.at(network, -33.0, 151.0, ["Café"]):
        plan = plan_seeds(model, site, 3, pool="everyone")
        assert len(plan.seeds) == min(3, network.active.sum())
        expected = forecast(model, site, [seed.person for seed in plan.seeds])
        assert 0 <= expected.anyway <= expected.chance.sum()


@every_model
def test_a_saved_model_answers_the_same(name, tmp_path):
    model = city_model(name)
    store.save(model, tmp_path)
    loaded, site = store.load(tmp_path), Site.of(model.network, 3)
    assert np.array_equal(loaded.score(*questions(model.network)), model.score(*questions(model.network)))
    assert plan_seeds(loaded, site, 5) == plan_seeds(model, site, 5)
    assert loaded.facts() == model.facts()


@every_model
def test_the_same_past_and_random_seed_give_the_same_files_whatever_follows_the_cut(
    name, training_with_another_future, tmp_path
):
    def files(model, folder):
        store.save(model, folder)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    other = INFLUENCE_MODELS[name].train(training_with_another_future)
    assert files(other, tmp_path / "other") == files(city_model(name), tmp_path / "real")


@every_model
def test_rows_may_come_in_any_order_and_in_blocks(name, monkeypatch):
    model = city_model(name)
    rows = np.array(questions(model.network))
    whole, order = np.array(model.score(*rows)), np.random.default_rng(1).permutation(rows.shape[1])
    monkeypatch.setattr("locpromo.engine.influence.model.ROWS_AT_ONCE", 1000)
    assert np.allclose(model.score(*rows[:, order]), whole[:, order], rtol=1e-12, atol=0)
    assert np.shape(model.score(*rows[:, :0])) == (2, 0)


@every_model
def test_seeding_sees_the_chances_that_scoring_gives(name):
    model = city_model(name)
    seeds, friends, _ = questions(model.network)
    site = Site.of(model.network, 7)
    new = np.flatnonzero(site.visitors(model.network)[friends] == 0)
    assert np.allclose(model.chances(site, new), model.score(seeds[new], friends[new], np.full(len(new), 7))[1])


@every_model
def test_a_dropped_pin_is_like_a_venue_that_nobody_has_been_to(name):
    model = city_model(name)
    network, edges = model.network, np.arange(model.network.friends.nnz)
    venue = np.flatnonzero(np.diff(network.visitors.indptr) == 0)[0]
    kinds = [network.category_names[category] for category in network.categories[[venue]].indices]
    pin = Site.at(network, network.lat[venue], network.lon[venue], [*kinds, "No such kind"])
    assert np.allclose(model.chances(pin, edges), model.chances(Site.of(network, venue), edges))


def test_a_new_model_needs_only_an_affinity(tmp_path):
    @store.stored("test.near-home")
    class NearHome(Affinity):
        driver = Driver.NEARBY
        home_points: np.ndarray

        def score(self, pairs):
            return 1 / (1 + distances_km(self.home_points[pairs.people], pairs.points))

    def near_home(training):
        return NearHome(training.network.points[find_homes(training.network)])

    store.save(fit_factored(city_training(), near_home), tmp_path)
    model = store.load(tmp_path)
    assert "spend time near here" in plan_seeds(model, Site.of(model.network, 0), 1).seeds[0].reason


def test_a_class_that_is_not_marked_as_stored_is_named(tmp_path):
    with pytest.raises(TypeError, match="object cannot be saved"):
        store.save(object(), tmp_path)


def test_serving_needs_none_of_the_libraries_that_fit(tmp_path):
    store.save(city_model(), tmp_path)
    program = """
import pathlib, sys
from locpromo.engine import influence, seeding, store
model = store.load(pathlib.Path(sys.argv[1]))
assert len(seeding.plan_seeds(model, influence.Site.of(model.network, 0), 3).seeds) == 3
assert not {"gensim", "lightgbm", "sklearn", "scipy.optimize", "scipy.spatial"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
