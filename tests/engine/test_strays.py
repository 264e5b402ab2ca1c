"""A few check-ins dated years from the rest leave the served models much as they were."""

import numpy as np
import pytest

from locpromo.demo import generate
from locpromo.engine.fitting import Training
from locpromo.engine.frames import network_from_frames
from locpromo.engine.influence import INFLUENCE_MODELS
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.recommend import RECOMMENDERS, LiveOverlay, Query, recommend_all

YEARS = 4000 * SECONDS_PER_DAY


@pytest.fixture(scope="module")
def clean():
    city = generate(people=300, seed=1)
    return Training(network_from_frames(city.checkins, city.venues, city.friendships).network)


@pytest.fixture(scope="module")
def strayed(clean):
    """With three repeat visits: one years before the rest, and two years after."""
    network, repeated = clean.network, [10, 2000, 4000]
    return Training(
        Network.build(
            people=network.people,
            person=np.r_[network.person, network.person[repeated]],
            venue=np.r_[network.venue, network.venue[repeated]],
            time=np.r_[network.time, network.now + np.array([-YEARS, YEARS, YEARS + SECONDS_PER_DAY])],
            lat=network.lat,
            lon=network.lon,
            friendships=network.friends.tocoo().coords,
            venue_categories=network.categories.tocoo().coords,
            category_names=network.category_names,
        )
    )


def top_ten(model, live=None):
    return recommend_all(model, np.arange(model.network.people), Query(k=10), live).venues


def overlap(lists, others):
    return (lists[:, :, None] == others[:, None, :]).any(axis=2).mean()


def test_the_data_begins_and_ends_where_it_did(clean, strayed):
    assert (strayed.network.start, strayed.network.now) == (clean.network.time.min(), clean.network.time.max())


@pytest.mark.parametrize("name", ["learned", "trending"])
def test_lists_stay_much_the_same(clean, strayed, name):
    assert overlap(*(top_ten(RECOMMENDERS[name].train(training)) for training in (clean, strayed))) > 0.97


@pytest.mark.parametrize("name", ["learned", "locate"])
def test_chances_of_following_stay_much_the_same(clean, strayed, name):
    seeds, friends = clean.network.friends.tocoo().coords
    venues = np.argsort(-clean.network.visitor_counts)[seeds % 20]
    before, after = (INFLUENCE_MODELS[name].train(each).score(seeds, friends, venues)[1] for each in (clean, strayed))
    assert np.abs(after - before).sum() < 0.03 * before.sum()


def test_a_live_stray_counts_as_made_at_the_end_until_the_network_resumes(clean):
    model, network = RECOMMENDERS["learned"].train(clean), clean.network
    people = np.flatnonzero(network.active)[:10]
    on_time, late = LiveOverlay(network), LiveOverlay(network)
    for live, time in ((on_time, network.period[1]), (late, network.now + YEARS)):
        live.add_checkins(people, np.arange(10), np.full(10, time))
    assert overlap(top_ten(model, on_time)[people], top_ten(model, late)[people]) > 0.9
    assert late.view().period == network.period
    late.add_checkins(network.person[:500], network.venue[:500], network.now + YEARS + np.arange(500))
    assert late.view().period[1] >= network.now + YEARS
