import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km, to_points
from locpromo.engine.network import Network
from locpromo.engine.recommend import RECOMMENDERS, Filters, Query, recommend_all, recommend_one
from locpromo.errors import Refusal

LAT, LON = st.floats(49.8, 50.2), st.floats(179.8, 180.2).map(lambda lon: (lon + 180) % 360 - 180)


@pytest.fixture(scope="module")
def model(village):
    return RECOMMENDERS["lore"].train(Training(Network.build(**village(3, 60, 500, 2000, lon=180))))


def km_from(network, point):
    return distances_km(network.points, to_points(*point))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    category=st.sampled_from([None, "Bar", "Park"]),
    near=st.none() | st.tuples(LAT, LON),
    within_km=st.none() | st.floats(0.5, 30),
    box=st.none() | st.tuples(LON, st.floats(49.8, 50), LON, st.floats(50, 50.2)),
    k=st.integers(1, 100),
)
def test_a_newcomer_gets_what_a_scan_of_all_venues_would_give(model, category, near, within_km, box, k):
    network, within_km = model.network, within_km if near else None
    scores = np.diff(network.visitors.indptr) / (1 + (km_from(network, near) / 3) ** 2 if near else 1)
    matches = km_from(network, near) <= within_km if within_km else np.ones(network.venues, bool)
    if category:
        matches &= network.categories.toarray()[:, network.category_names.index(category)] > 0
    if box:
        west, south, east, north = box
        beyond, before = network.lon >= west, network.lon <= east
        matches &= (
            (beyond & before if west <= east else beyond | before) & (network.lat >= south) & (network.lat <= north)
        )
    venues = [pick.venue for pick in recommend_one(model, None, k, filters=Filters(category, near, within_km, box))]
    assert matches[venues].all()
    assert scores[venues] == pytest.approx(np.sort(scores[matches])[::-1][:k], rel=1e-4)


def test_someone_with_no_checkin_or_an_unknown_number_is_a_newcomer(model):
    assert recommend_one(model, 59, 5) == recommend_one(model, 10**6, 5) == recommend_one(model, None, 5)


def test_a_distance_alone_is_measured_from_the_usual_place(model):
    network, home = model.network, model.homes[0]
    close = set(np.flatnonzero(km_from(network, (network.lat[home], network.lon[home])) <= 6))
    picks = recommend_one(model, 0, 100, filters=Filters(within_km=6))
    assert {pick.venue for pick in picks} == close - set(network.venue[network.trail(0)]) != set()


def test_a_point_alone_keeps_personal_entries_close_and_the_list_full(model):
    picks = recommend_one(model, 0, 100, filters=Filters(near=(50.15, 180)))
    km = km_from(model.network, (50.15, 180))
    assert len(picks) == 100
    assert km[picks[0].venue] <= 10
    assert all(km[pick.venue] <= 10 or "near this point" in pick.reason for pick in picks)


@pytest.mark.parametrize("filters", [Filters("bar"), Filters(near=(50.1, 180)), Filters(near=(50, 180), within_km=4)])
def test_a_query_for_many_gives_each_their_own_answer(model, filters):
    lists = recommend_all(model, np.arange(60), Query(k=5, filters=filters))
    singly = [[pick.venue for pick in recommend_one(model, person, 5, filters=filters)] for person in range(60)]
    assert lists.venues.tolist() == singly


def test_an_unknown_category_matches_nothing(model):
    assert recommend_one(model, 0, 5, filters=Filters(category="Zoo")) == []


def test_a_newcomers_distance_needs_a_point(model):
    with pytest.raises(Refusal, match="Give a point"):
        recommend_one(model, None, 5, filters=Filters(within_km=2))


@pytest.mark.parametrize(
    "bad", [{"near": (91, 0)}, {"near": (0, np.nan)}, {"within_km": 0}, {"within_km": np.nan}, {"box": (0, 2, 1, 1)}]
)
def test_impossible_filters_are_refused(bad):
    with pytest.raises(Refusal):
        Filters(**bad)
