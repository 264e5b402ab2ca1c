import re

import numpy as np
import pytest

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.influence import INFLUENCE_MODELS, Site
from locpromo.engine.influence.model import Driver
from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.seeding import best_connected, forecast, graph, plan_seeds, reasons, regulars
from locpromo.errors import Refusal
from tests.engine.influence.networks import city_model, hamlet


@pytest.fixture
def model():
    return city_model()


@pytest.fixture
def site(model):
    return venue_ranked(model, 20)


def venue_ranked(model, rank):
    return Site.of(model.network, np.argsort(-np.diff(model.network.visitors.indptr), kind="stable")[rank])


def people(plan):
    return [seed.person for seed in plan.seeds]


def test_a_short_plan_is_the_beginning_of_a_long_one(model, site):
    assert plan_seeds(model, site, 7).seeds == plan_seeds(model, site, 200).seeds[:7]


def test_gains_add_up_to_the_totals_that_the_forecast_gives(model, site):
    plan = plan_seeds(model, site, 30)
    expected = forecast(model, site, people(plan))
    assert np.cumsum([seed.gain for seed in plan.seeds]) == pytest.approx(expected.totals)
    assert expected.chance.sum() == pytest.approx(plan.seeds[-1].total)
    assert expected.low < expected.total < expected.high
    assert 0 < expected.anyway < expected.total


@pytest.mark.parametrize("by_hand", [regulars, best_connected])
def test_the_plan_beats_picking_by_hand(model, site, by_hand):
    assert plan_seeds(model, site, 10).seeds[-1].total > forecast(model, site, by_hand(model, site, 10)).total


def test_picks_by_hand_are_the_most_frequent_and_the_best_connected(model, site):
    for by_hand, merit in (regulars, site.visitors(model.network)), (best_connected, model.network.friends.sum(axis=1)):
        picked = by_hand(model, site, 5, pool="everyone", excluded=[merit.argmax()])
        assert merit[picked].tolist() == sorted(merit, reverse=True)[1:6]


def test_pinned_people_come_first_unless_they_are_excluded(model, site):
    a, b, c, d = people(plan_seeds(model, site, 4))
    chosen = people(plan_seeds(model, site, 10, pinned=[d, c, d, b], excluded=[a, b]))
    assert chosen[:2] == [d, c] and len(set(chosen) - {a, b}) == 10


@pytest.mark.parametrize("option", ["visited_since", "removed"])
def test_those_who_have_since_visited_or_been_erased_do_not_follow(model, site, option):
    seeds = people(plan_seeds(model, site, 5))
    before = forecast(model, site, seeds)
    likeliest = before.people[before.chance.argmax()]
    after = forecast(model, site, seeds, **{option: [likeliest]})
    assert likeliest not in after.people and after.total < before.total
    assert not site.visitors(model.network)[after.people].any()


def test_erased_and_repeated_seeds_bring_nobody(model, site):
    a, b = people(plan_seeds(model, site, 2))
    alone = forecast(model, site, [b], removed=[a]).total
    assert forecast(model, site, [a, b, b], removed=[a]).totals.tolist() == [0, alone, alone]
    assert a not in people(plan_seeds(model, site, 200, pinned=[a], removed=[a]))


def test_fewer_follow_when_fewer_take_up_the_offer(model, site):
    seeds = people(plan_seeds(model, site, 10))
    none, half, whole = (forecast(model, site, seeds, take_up=share).total for share in (0, 0.5, 1))
    assert none == 0 and half == pytest.approx(whole / 2, rel=0.15)


def test_the_pool_never_shows_who_has_come_since_training(model, site):
    been = site.visitors(model.network) > 0
    newcomer = np.flatnonzero(~been & model.network.active)[0]
    plan = plan_seeds(model, site, 200, pool="customers", visited_since=[newcomer])
    assert set(people(plan)) == set(np.flatnonzero(been))
    assert "Fewer people fit these settings than the 200" in plan.warnings[0]


def test_nearby_means_seen_within_the_radius_in_the_last_90_days(model, site):
    network = model.network
    near = distances_km(network.points[network.venue], site.points[0]) <= 2
    seen = set(network.person[near & (network.time >= network.now - 90 * SECONDS_PER_DAY)])
    plan = plan_seeds(model, site, 50, radius_km=2)
    assert (plan.pool_size, plan.radius_km) == (len(seen), 2) and set(people(plan)) <= seen


def test_a_pool_with_too_few_is_widened_and_says_so_unless_the_radius_was_chosen(model):
    remote = Site.at(model.network, model.network.lat.max() + 0.4, model.network.lon.mean())
    plan = plan_seeds(model, remote, 5)
    assert len(plan.seeds) == 5 and plan.radius_km == 100 and "within 100 km" in plan.warnings[0]
    assert "Nobody fits" in plan_seeds(model, remote, 5, radius_km=1).warnings[0]


def test_a_seed_is_placed_near_the_site_and_not_at_a_home_far_away():
    network = hamlet(person=[0] * 9, venue=[0] * 8 + [1], time=range(9), lat=np.r_[60.0, np.full(14, 50.0)])
    model = INFLUENCE_MODELS["constant"].train(Training(network))
    assert plan_seeds(model, Site.of(network, 2), 1).seeds[0].lat == 50


def test_thin_evidence_is_warned_of(model, site):
    thin = INFLUENCE_MODELS["learned"].train(Training(hamlet(checkins=30)))
    assert any("rough guesses" in warning for warning in plan_seeds(thin, Site.of(thin.network, 0), 3).warnings)
    assert plan_seeds(model, site, 20).warnings == []


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 201}, {"k": 1, "pool": "vips"}, {"k": 1, "radius_km": np.nan}])
def test_bad_settings_are_refused(model, site, options):
    with pytest.raises(Refusal):
        plan_seeds(model, site, **options)


def test_reasons_are_varied_sentences_with_no_figures(model, site):
    said = [seed.reason for seed in plan_seeds(model, site, 20).seeds]
    assert len(set(said)) >= 6
    assert all(re.fullmatch(r"[A-Z][a-z ,:]{20,160}\.", reason) for reason in said)


def reasons_given(model, site, monkeypatch, k, **strengths):
    """The drivers that each reason names, were every seed's likelier friends lifted by these."""

    def fixed(graph, pool, edges):
        return {Driver[name]: np.full(len(edges), strength) for name, strength in strengths.items()}

    monkeypatch.setattr(reasons, "_beyond_typical", fixed)
    said = [seed.reason for seed in plan_seeds(model, site, k).seeds]
    return [{driver.name for driver in Driver if driver.value in reason} for reason in said]


def test_like_seeds_get_different_true_reasons_and_the_first_gets_the_strongest(model, site, monkeypatch):
    named = reasons_given(model, site, monkeypatch, 4, NEARBY=1.0, TASTE=0.6, ACTIVE=0.5, CLOSE=0.2, FOLLOWS=-1.0)
    assert named == [{"NEARBY", "TASTE"}, {"NEARBY", "ACTIVE"}, {"TASTE", "ACTIVE"}, {"NEARBY"}]


def test_variety_never_drops_a_driver_that_outweighs_the_rest(model, site, monkeypatch):
    named = reasons_given(model, site, monkeypatch, 10, NEARBY=1.0, TASTE=0.4, ACTIVE=0.3)
    assert all("NEARBY" in drivers for drivers in named)


@pytest.mark.parametrize("driver", Driver)
def test_a_reason_names_what_drove_the_chances(model, site, driver, monkeypatch):
    def only_one(self, site, edges):
        return {other: np.log(self.chances(site, edges)) * (1 if other is driver else -1) for other in Driver}

    monkeypatch.setattr(type(model), "drivers", only_one)
    reason = plan_seeds(model, site, 1).seeds[0].reason
    assert [other for other in Driver if other.value in reason] == [driver]


@pytest.mark.parametrize("rank", [0, 20, 200])
def test_scoring_a_fraction_of_the_edges_loses_under_2_percent_and_claims_within_3(model, rank, monkeypatch):
    site, scored, chances = venue_ranked(model, rank), [], type(model).chances
    exact = plan_seeds(model, site, 10, pool="everyone")
    with monkeypatch.context() as small:
        small.setattr(graph, "EDGE_BUDGET", model.network.friends.nnz // 5)
        small.setattr(graph, "MAX_SEEDS", 20)
        small.setattr("locpromo.engine.influence.surrogate.CHECKED_EDGES", 200)
        small.setattr(type(model), "chances", lambda *asked: scored.append(len(asked[2])) or chances(*asked))
        pruned = plan_seeds(model, site, 10, pool="everyone")
    real = forecast(model, site, people(pruned)).total
    assert sum(scored) < model.network.friends.nnz / 2
    assert real >= 0.98 * exact.seeds[-1].total
    assert pruned.seeds[-1].total == pytest.approx(real, rel=0.03)


def test_looking_ahead_extends_the_gains_and_changes_no_seed(model, site):
    short, ahead, long = (plan_seeds(model, site, k, look_ahead=more) for k, more in ((3, 0), (3, 8), (8, 0)))
    assert ahead.seeds == short.seeds
    assert ahead.gains == [seed.gain for seed in long.seeds]
