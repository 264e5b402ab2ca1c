from collections import defaultdict
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.demo import generate
from locpromo.engine.frames import network_from_frames
from locpromo.engine.network import SECONDS_PER_DAY, SECONDS_PER_HOUR, Network
from locpromo.engine.ties import MAX_STRANGERS, NEARBY_DAYS, WINDOW_SECONDS, infer_ties, tie_strengths


def network_of(visits):
    person, venue, time = np.array(visits, np.int64).reshape(-1, 3).T
    venues = venue.max(initial=0) + 1
    return Network.build(
        people=person.max(initial=0) + 1, person=person, venue=venue, time=time, lat=[1] * venues, lon=[1] * venues
    )


def ties_of(visits):
    return list(zip(*infer_ties(network_of(visits)), strict=True))


def slow_strengths(visits):
    arrivals = [
        (person, venue, time)
        for person, venue, time in set(visits)
        if not any((p, v) == (person, venue) and 0 < time - t <= 2 * WINDOW_SECONDS for p, v, t in visits)
    ]

    def strangers(venue, time):
        days = range(-NEARBY_DAYS, NEARBY_DAYS + 1)
        there = [
            sum(v == venue and abs(time + day * SECONDS_PER_DAY - t) <= WINDOW_SECONDS for _, v, t in arrivals)
            for day in days
        ]
        present = there.pop(NEARBY_DAYS)
        return present - 2 + np.mean(there)

    weights = defaultdict(list)
    for (one, venue, time), (other, v, t) in combinations(sorted(arrivals), 2):
        if (
            venue == v
            and abs(time - t) <= WINDOW_SECONDS
            and (crowd := max(strangers(venue, time), strangers(v, t))) < MAX_STRANGERS
        ):
            weights[one, other, venue].append(1 / (1 + crowd))
    strengths = defaultdict(float)
    for (one, other, _), meetings in weights.items():
        strengths[one, other] += np.linalg.norm(meetings)
    return strengths


TIMES = st.builds(
    lambda day, half: day * SECONDS_PER_DAY + half * SECONDS_PER_HOUR // 2,
    st.sampled_from([0, 1, 7, 8]),
    st.integers(0, 6),
)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.integers(0, 130).flatmap(lambda n: st.lists(st.tuples(st.integers(0, 19), st.integers(0, 1), TIMES), min_size=n))
)
def test_strengths_match_a_slow_version(visits):
    person, friend, strength = tie_strengths(network_of(visits))
    assert dict(zip(zip(person, friend, strict=True), strength, strict=True)) == pytest.approx(slow_strengths(visits))


def test_one_meeting_is_no_tie_and_two_are():
    once = [(0, 0, 0), (1, 0, 60), (1, 0, 120)]
    assert ties_of(once) == []
    assert ties_of([*once, (0, 1, SECONDS_PER_DAY), (1, 1, SECONDS_PER_DAY + 60)]) == [(0, 1)]


def test_meetings_in_a_crowd_make_no_tie():
    assert (
        ties_of([(person, venue, venue * SECONDS_PER_DAY + person) for person in range(8) for venue in range(3)]) == []
    )


def test_meetings_at_an_hour_that_is_always_busy_make_no_tie():
    pair = [(person, venue, 7 * SECONDS_PER_DAY) for person in (0, 1) for venue in (0, 1)]
    usual = [(2 + day * 4 + n, venue, day * SECONDS_PER_DAY) for day in range(7) for n in range(4) for venue in (0, 1)]
    assert ties_of(pair) == [(0, 1)]
    assert ties_of(pair + usual) == []


def test_ten_thousand_people_at_one_instant_have_not_met():
    assert len(tie_strengths(network_of([(person, 0, 0) for person in range(10_000)]))[0]) == 0


@pytest.mark.parametrize(("precision", "every"), [(0.9, "1s"), (0.75, "1d")])
def test_most_ties_in_a_generated_city_are_friendships_even_from_dates_alone(precision, every):
    tables = generate(people=600, seed=3)
    checkins = tables.checkins.with_columns(pl.col("time").dt.truncate(every))
    network = network_from_frames(checkins, tables.venues, tables.friendships).network
    person, friend = infer_ties(network)
    assert len(person) > 200
    assert network.friends[person, friend].mean() > precision
