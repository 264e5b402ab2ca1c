import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.influence import INFLUENCE_MODELS, Site, folds, learned
from locpromo.engine.influence.activity_features import measure_activity
from locpromo.engine.influence.cases import HORIZON_SECONDS
from locpromo.engine.influence.edge_statistics import MEMORY_SECONDS, measure_edges
from locpromo.engine.influence.features import FEATURES
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.influence.surrogate import PAIR_FLOORS
from locpromo.engine.network import SECONDS_PER_HOUR
from tests.engine.influence.networks import (
    checkins_of,
    city,
    city_cut,
    city_model,
    city_training,
    hamlet,
    pairs_of_friends,
)


def table_at(model, venue):
    network = model.network
    edges = np.arange(network.friends.nnz)
    return edges, model.features.table(edges, PersonSitePairs.to_site(Site.of(network, venue), network.friends.indices))


def test_signs_of_a_tie_match_their_definitions():
    network = hamlet(checkins=400)
    lags, friends = measure_edges(Training(network)), network.friends.toarray()
    for edge, (seed, friend) in enumerate(pairs_of_friends(network)):
        ours, theirs = checkins_of(network, seed), checkins_of(network, friend)
        our_firsts, their_firsts = dict(reversed(ours)), dict(reversed(theirs))
        shared = our_firsts.keys() & their_firsts.keys()
        met = {
            v: time for v, time in theirs if any(v == w and abs(time - then) <= SECONDS_PER_HOUR for w, then in ours)
        }
        follows = [their_firsts[venue] for venue in shared if their_firsts[venue] > our_firsts[venue]]
        faded = [
            sum(math.exp((time - network.now) / MEMORY_SECONDS) for time in times) for times in (met.values(), follows)
        ]
        rare = sum(1 / network.visitors[[venue]].nnz for venue in shared)
        measured = [
            figure[edge] for figure in (lags.together, lags.follows, lags.shared, lags.rare_shared, lags.mutual)
        ]
        assert measured == pytest.approx([*faded, len(shared), rare, friends[seed] @ friends[friend]], rel=1e-5)


def test_how_a_person_stands_to_a_site_matches_its_definition():
    network = hamlet(checkins=70)
    activity, been = measure_activity(Training(network)), network.visits.toarray() > 0
    rows = list(product(range(network.people - 1), range(network.venues)))
    pairs = PersonSitePairs.to_venues(network, *np.transpose(rows))
    measured = activity.proximity(pairs) | activity.links_to_visitors(pairs)
    for row, (person, venue) in enumerate(rows):
        places, latest = map(np.array, zip(*dict(checkins_of(network, person)).items(), strict=True))
        km, recency = (
            distances_km(network.points[places], network.points[venue]),
            np.exp((latest - network.now) / MEMORY_SECONDS),
        )
        walks = sum((been[visitor] / been[visitor].sum() for visitor in np.flatnonzero(been[:, venue])), been[0] * 0.0)
        literal = {
            "nearest_km": km.min(),
            "within_3km": ((recency + 0.02) / (1 + (km / 3) ** 2) ** 2).sum(),
            "friends_been": been[network.friends[[person]].indices, venue].sum(),
            "covisitation": ((recency + 0.1) * walks[places] / been[:, places].sum(axis=0)).sum(),
        }
        assert {name: measured[name][row] for name in literal} == pytest.approx(literal, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("km_away", [0, 50, 65, 3000])
def test_proximity_of_everyone_is_exact_but_for_a_tenth_of_the_surrogates_floors(km_away):
    network = city()
    activity, site = (
        measure_activity(Training(network)),
        Site.at(network, network.lat[0] + km_away / 111, network.lon[0]),
    )
    exact = activity.proximity(PersonSitePairs.to_site(site, np.arange(network.people)))
    for name, values in activity.proximity_of_everyone(site).items():
        np.testing.assert_allclose(values, exact[name], rtol=1e-6, atol=abs(PAIR_FLOORS[name]) / 10)


def test_each_constrained_input_moves_the_score_one_way():
    model = city_model()
    table = table_at(model, 0)[1][:500]
    before = model.ensemble.log_odds(table)
    for column, group in enumerate(FEATURES.values()):
        raised = table.copy()
        raised[:, column] += abs(table[:, column]).mean()
        assert ((model.ensemble.log_odds(raised) - before) * group.direction >= -1e-9).all()


def test_the_driver_of_going_out_together_is_highest_for_friends_who_do():
    model = city_model()
    edges, _ = table_at(model, 0)
    added, together = model.drivers(Site.of(model.network, 0), edges)[Driver.TOGETHER], model.features.ties["together"]
    assert added[together == 0].mean() < 0 < added[together > 2].mean()


def test_thin_data_falls_back_and_says_so():
    model = INFLUENCE_MODELS["learned"].train(Training(hamlet(checkins=30)))
    assert "used instead, since friends have followed each other too rarely" in model.facts()["Fallback"]
    assert "Fallback" not in city_model().facts()


def test_trees_that_validate_worse_give_way_to_the_best_simpler_model(monkeypatch):
    ensemble = city_model().ensemble
    upside_down = tuple(forest._replace(leaf_values=-forest.leaf_values) for forest in ensemble.forests)
    monkeypatch.setattr(learned, "_grow", lambda *_: replace(ensemble, forests=upside_down))
    model = learned.fit_learned(city_training())
    simpler = [city_model(name) for name in ("locate", "recent-activity", "friend-count")]
    assert "better than the learned model" in model.facts()["Fallback"]
    assert model.calibration.loss == min(rival.calibration.loss for rival in simpler)


def test_a_big_network_is_replayed_at_fewer_cuts(monkeypatch):
    monkeypatch.setattr(folds, "CHECKIN_BUDGET", 1)
    assert "after 2 past moments" in learned.fit_learned(city_training(), trees=30).facts()["Learned from"]


def test_progress_never_goes_back():
    steps = []
    learned.fit_learned(replace(city_training(), progress=lambda done, _: steps.append(done)), trees=10)
    assert len(steps) > 5 and steps == sorted(steps) and steps[-1] <= 1


def test_chances_with_no_seed_add_up_to_the_next_months_first_visits():
    past, month = city_training().network, city().where(city().time >= city_cut()).before(city_cut() + HORIZON_SECONDS)
    people, venues = np.nonzero((past.visits.toarray() == 0) & past.active[:, None])
    chance = city_model().visit_model.chances(PersonSitePairs.to_venues(past, people, venues))
    came = month.visits.toarray()[people, venues] > 0
    assert 1 / 1.5 < chance.sum() / came.sum() < 1.5
    assert chance[came].mean() > 3 * chance[~came].mean()
