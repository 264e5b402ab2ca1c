"""No list holds a home, or a place of no known kind that few have been to."""

from dataclasses import replace

import numpy as np
import pytest

from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_HOUR, Network, ones_at
from locpromo.engine.recommend import (
    RECOMMENDERS,
    Filters,
    LiveOverlay,
    Query,
    recommend_all,
    recommend_for,
    recommend_one,
)

HOME, BAR, QUIET, KNOWN, SHOP = range(5)


@pytest.fixture(scope="module")
def with_homes(training):
    """The city with every third venue a home and every third of no kind, and which venues may be recommended."""
    network = training.network
    third = np.arange(network.venues) % 3
    venues = np.flatnonzero(third < 2)
    categories = ones_at(venues, third[venues], shape=(network.venues, 2))
    network = replace(network, categories=categories, category_names=("Home (private)", "Bar"))
    return Training(network), (third == 1) | ((third == 2) & (np.diff(network.visitors.indptr) >= 5))


@pytest.fixture
def street():
    """LORE where people 0 to 4 went from a home to KNOWN, 0 to 3 on to QUIET, and 5 has been only to the home."""
    visits = [(person, venue) for person in range(5) for venue in (HOME, KNOWN, QUIET)][:-1]
    visits += [(5, HOME), (0, BAR)]
    person, venue = np.transpose(visits)
    network = Network.build(
        people=6,
        person=person,
        venue=venue,
        time=np.arange(len(visits)) * SECONDS_PER_HOUR,
        lat=np.arange(5) * 0.001,
        lon=np.zeros(5),
        friendships=([5], [0]),
        venue_categories=([HOME, BAR, SHOP], [0, 1, 2]),
        category_names=("Residential Building (Apartment / Condo)", "Bar", "Home Goods Store"),
    )
    return RECOMMENDERS["lore"].train(Training(network))


def listed(model, person=None, live=None, **options):
    return {pick.venue for pick in recommend_for(model, Query(person, k=100, **options), live)}


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_lists_are_full_of_what_may_be_shown(with_homes, name):
    training, allowed = with_homes
    model, people = RECOMMENDERS[name].train(training), np.arange(-1, training.network.people)
    lists = recommend_all(model, people, Query(k=20)).venues
    assert (lists >= 0).all()
    assert allowed[lists].all()
    assert not allowed[recommend_all(model, people, Query(k=20, unfiltered=True)).venues].all()
    for person in people[::20]:
        picks = recommend_one(model, person, 20)
        assert [pick.venue for pick in picks] == lists[person + 1].tolist()
        for pick in picks:
            assert pick.because_of is None or allowed[pick.because_of]
            assert pick.reason.count("{venue}") == (pick.because_of is not None)
            assert "theirs, a place" not in pick.reason


def test_an_owner_vouches_for_a_quiet_venue_but_not_for_a_home(street):
    assert listed(street) == {BAR, KNOWN, SHOP}
    assert listed(street, claimed=[HOME, QUIET, 99]) == {BAR, KNOWN, SHOP, QUIET}
    assert listed(street, filters=Filters(category=street.network.category_names[0])) == set()
    assert listed(street, unfiltered=True) == {HOME, BAR, KNOWN, SHOP, QUIET}


def test_a_reason_does_not_name_a_home(street):
    reason = "People come here after {}, and a friend has been here."
    pick, papers = (recommend_for(street, Query(5, k=1, unfiltered=unfiltered))[0] for unfiltered in (False, True))
    assert (pick.venue, pick.reason, pick.because_of) == (KNOWN, reason.format("a place of theirs"), None)
    assert (papers.reason, papers.because_of) == (reason.format("{venue}"), HOME)


def test_visitors_are_counted_as_they_come_and_go(street):
    live = LiveOverlay(street.network)
    live.add_checkins([0, 0], [QUIET, QUIET], [50 * SECONDS_PER_HOUR, 60 * SECONDS_PER_HOUR])
    assert QUIET not in listed(street, live=live)
    live.add_checkins([7], [QUIET], [70 * SECONDS_PER_HOUR])
    assert {QUIET, KNOWN} <= listed(street, live=live)
    live.remove_people([4])
    assert listed(street, live=live) == {BAR, SHOP, QUIET}


def test_venues_that_arrive_or_are_corrected_are_judged_as_they_now_are(street):
    live, (flat, cafe, unknown) = LiveOverlay(street.network), range(5, 8)
    live.add_venues([0, 0, 0], [0.001, 0.002, 0.003])
    corrections = {flat: "apartments", cafe: "Café", BAR: "Home", HOME: "Hotel"}
    live.categorise([*corrections, unknown, SHOP], list(corrections), list(corrections.values()))
    live.add_checkins([0, 0, 0], [flat, cafe, unknown], np.array([50, 51, 52]) * SECONDS_PER_HOUR)
    assert listed(street, live=live) == {HOME, KNOWN, cafe}
    assert listed(street, 5, live=live) == {KNOWN, cafe}


@pytest.mark.parametrize("name", ["learned", "lore"])
def test_a_category_that_came_after_training_filters_like_any_other(training, name):
    model, network = RECOMMENDERS[name].train(training), training.network
    live, person = LiveOverlay(network), int(np.diff(network.trail_start).argmax())
    been = network.venue[network.trail(person)]
    by_visitors = np.argsort(-network.visitor_counts, kind="stable")
    busy, quiet = by_visitors[~np.isin(by_visitors, been)][[0, 100]].tolist()
    live.add_venues([network.lat[busy]], [network.lon[busy]])
    venues = [quiet, busy, network.venues, been[0]]
    live.categorise(venues, venues, ["Crêperie", "Crêperie", "CREPERIE", "Crêperie"])

    def matching(category, who=person):
        return [pick.venue for pick in recommend_for(model, Query(who, k=10, filters=Filters(category)), live)]

    assert set(matching("Crêperie")) == {busy, quiet}
    assert matching("CREPERIE") == [network.venues]
    assert set(matching(" creperie")) == {busy, quiet, network.venues}
    assert [venue for venue in matching("Crêperie", None) if venue != been[0]] == [busy, quiet]
