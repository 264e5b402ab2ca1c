from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from locpromo.demo import generate
from locpromo.engine import catalogue
from locpromo.engine.evaluation import gate
from locpromo.engine.evaluation.gate import Lead
from locpromo.engine.evaluation.influence import cases_after
from locpromo.engine.frames import network_from_frames
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.runtime.native import load_openmp


@pytest.fixture(scope="module")
def network():
    load_openmp()
    made = generate(people=400)
    return network_from_frames(made.checkins, made.venues, made.friendships).network


def judge(network, live=None, parameters=None):
    def live_network():
        assert live, "the live run's data was not needed"
        return live

    return gate.run_checks(
        network, parameters=parameters or {}, live_parameters={}, live_network=live_network, random_seed=0
    )


def failures(findings):
    return [finding.text for finding in findings if not finding.passed]


def test_sound_data_passes_and_harmful_parameters_do_not(network):
    findings = judge(network, network, {"recommend.lore": {"gap_days": 0.001}})
    assert [finding.passed for finding in findings] == [False, True, True]
    assert "LORE does worse" in findings[0].text


def test_a_month_of_scrambled_venues_is_a_collapse(network):
    cut, venue = network.time_at(0.85), network.venue.copy()
    late = network.time >= cut
    venue[late] = np.random.default_rng(0).permutation(venue[late])
    pairs = {"friendships": network.friends.tocoo().coords, "lat": network.lat, "lon": network.lon}
    scrambled = Network.build(people=network.people, person=network.person, venue=venue, time=network.time, **pairs)
    assert "Check the latest data" in " ".join(failures(judge(scrambled, network.before(cut))))


def test_the_influence_figure_is_the_auc(network):
    held_out, key = gate.HeldOut(network, 0), "influence.recent-activity"
    cases = cases_after(held_out.training, network, held_out.cut)
    cases = cases.where(cases.not_yet_visited)
    score = catalogue.MODELS[key].train(held_out.training).score(cases.seed, cases.friend, cases.venue)[0]
    lead = held_out.lead_over_control(key, {})
    assert (lead.ours, lead.theirs) == pytest.approx((roc_auc_score(cases.followed, score), 0.5))


def test_a_stray_date_in_the_future_does_not_empty_the_held_out_period(network):
    time = network.time.copy()
    time[-1] += 3650 * SECONDS_PER_DAY
    assert np.mean(time >= gate.HeldOut(replace(network, time=time), 0).cut) == pytest.approx(0.1, abs=0.01)


def test_too_little_data_passes_the_same_parameters_and_holds_new_ones():
    tiny = Network.build(people=1, person=[0], venue=[0], time=[0], lat=[1], lon=[1])
    assert not failures(judge(tiny, tiny))
    assert "too few people" in failures(judge(tiny, tiny, {"recommend.lore": {"decay": 1}}))[0]


def lead(low, high, people=200):
    return Lead(people, 0.5, 0.5, low, high)


@pytest.mark.parametrize(
    ("now", "before", "passes"),
    [
        (lead(-0.05, -0.01), lead(-0.02, 0.02), False),
        (lead(-0.05, -0.01), lead(-0.06, -0.02), True),  # it never led, and the live models are no better
        (lead(-0.02, 0.02), lead(0.1, 0.2), False),
        (lead(-0.02, 0.12), lead(0.1, 0.2), True),
        (Lead(3), lead(0.1, 0.2), False),
        (Lead(28), lead(0.1, 0.2, people=33), True),
    ],
)
def test_only_a_fall_beyond_chance_is_a_collapse(now, before, passes):
    assert gate.against_control("recommend.learned", now, before).passed == passes
