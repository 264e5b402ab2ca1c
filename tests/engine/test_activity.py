import math

import numpy as np
import pytest

from locpromo.engine.activity import NO_HOME, find_homes, popularity, recency
from locpromo.engine.network import SECONDS_PER_DAY, Network

OLD_HAUNT, NEW_HAUNT, ABROAD = range(3)


@pytest.fixture
def network():
    trails = {
        0: [(OLD_HAUNT, 0), (OLD_HAUNT, 1), (OLD_HAUNT, 2), (ABROAD, 3), (NEW_HAUNT, 5), (NEW_HAUNT, 6)],
        1: [(NEW_HAUNT, 4), (OLD_HAUNT, 6)],
    }
    person, venue, day = np.array([(person, *checkin) for person, trail in trails.items() for checkin in trail]).T
    return Network.build(people=3, person=person, venue=venue, time=day * SECONDS_PER_DAY, lat=[0, 0, 9], lon=[0] * 3)


def test_recency_falls_to_one_over_e_in_one_memory():
    assert recency(np.array([0, 30]), 30) == pytest.approx([1, 1 / math.e])


def test_home_is_the_most_visited_venue_and_the_earliest_on_a_tie(network):
    assert find_homes(network).tolist() == [OLD_HAUNT, NEW_HAUNT, NO_HOME]
    assert find_homes(network, np.array([2, 1, 1])).tolist() == [NO_HOME, NEW_HAUNT, NEW_HAUNT]


def test_home_may_favour_recent_venues_or_those_near_a_point(network):
    assert find_homes(network, memory=SECONDS_PER_DAY).tolist() == [NEW_HAUNT, OLD_HAUNT, NO_HOME]
    assert find_homes(network, np.array([0]), near=network.points[ABROAD]).tolist() == [ABROAD]


def test_popularity_counts_each_visitor_at_most_once(network):
    assert popularity(network).tolist() == [2, 2, 1]
    assert popularity(network, SECONDS_PER_DAY)[NEW_HAUNT] == pytest.approx(1 + math.exp(-2))
    assert popularity(network, SECONDS_PER_DAY, newcomers=True)[NEW_HAUNT] == pytest.approx(math.exp(-1) + math.exp(-2))
