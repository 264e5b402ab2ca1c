"""Batches of live rows, and what is served after them with no retraining."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from django.db import connections
from django.utils import timezone

from apps.datasets.loading import load_network
from apps.datasets.models import CheckIn, Dataset, Person, Venue
from apps.datasets.services import add_tables
from apps.training.serving import live_run, load_with_fallback
from locpromo.demo import generate
from locpromo.engine.fitting import Training
from locpromo.engine.recommend import RECOMMENDERS
from locpromo.engine.recommend.sparse_rows import row
from locpromo.intake.tables import Tables
from tests.towns import busiest, succeeded, tables, trained


def batch(client, dataset, **records):
    reply = client.post(f"/api/v1/datasets/{dataset}/batches/", records)
    assert reply.status_code == 200, reply.content
    return reply.json()


def listed(client, dataset, **query):
    reply = client.get(f"/api/v1/datasets/{dataset}/recommendations/", query).json()
    return [(entry["venue"]["venue_id"], entry["score"]) for entry in reply["results"]]


@pytest.mark.quick
def test_an_empty_data_set_fills_from_batches_that_are_safe_to_retry(api, cast, name):
    client = api(cast.analyst)
    assert client.post("/api/v1/datasets/", {"name": name}).status_code == 201
    records = {
        "venues": [{"venue_id": "v", "lat": 39.7, "lon": -105, "categories": ["Bar"]}],
        "checkins": [{"user_id": 7, "venue_id": "v", "time": "2024-03-02 08:00"}, {"user_id": "8", "venue_id": "?"}, 5],
        "friendships": [{"user_id": "7", "friend_id": "9"}],
    }
    first, again = batch(client, name, **records), batch(client, name, **records)
    assert [first["added"][kind] for kind in ("checkins", "venues", "friendships", "people")] == [1, 1, 1, 2]
    assert [entry["record"] for entry in first["set_aside"]] == [2, 3]
    assert not any(again["added"].values())
    assert "check_ins" in client.post(f"/api/v1/datasets/{name}/batches/", {"check_ins": []}).json()["detail"]
    assert client.post(f"/api/v1/datasets/{name}/batches", records).status_code == 308
    assert CheckIn.objects.get(dataset__name=name).time.hour == 15  # local at the venue


@pytest.mark.parametrize("model", ["lore", "learned"])
def test_a_list_reflects_the_newest_check_in(api, cast, village, model):
    client, who = api(cast.analyst), Person.objects.filter(dataset=village).order_by("-checkin_count")[20].external_id
    before = listed(client, village, user_id=who, model=model)
    now = (timezone.now() + timedelta(minutes=1)).isoformat()
    batch(client, village, checkins=[{"user_id": who, "venue_id": before[0][0], "time": now}])
    after = listed(client, village, user_id=who, model=model)
    assert len(after) == len(before)
    assert before[0][0] not in dict(after)
    assert after[:5] != before[1:6]


def test_keeping_up_takes_in_new_rows_before_anyone_asks(api, cast, village):
    person, venue, serving = (
        Person.objects.filter(dataset=village).first(),
        busiest(village)[9],
        load_with_fallback(live_run(village)),
    )
    later = timezone.now() + timedelta(minutes=1)
    batch(api(cast.analyst), village, checkins=[{"user_id": str(person), "venue_id": venue.external_id, "time": later}])
    assert serving.live(village) is None  # `village` is as it was before the batch
    serving.refresh_overlay(Dataset.objects.get(pk=village.pk))
    venues, times = row(serving.live(village).view().trails, person.number)
    assert (venues[-1], times[-1]) == (venue.number, int(later.timestamp()))


@pytest.mark.parametrize("model", ["lore", "learned"])
def test_filters_see_a_corrected_or_new_venue_as_it_now_is(api, cast, village, model):
    client, who = api(cast.analyst), Person.objects.filter(dataset=village).order_by("-checkin_count")[20].external_id
    venue = Venue.objects.get(dataset=village, external_id=listed(client, village, user_id=who, model=model)[0][0])
    other_kind = next(v.categories[0] for v in busiest(village) if v.categories[0] not in venue.categories)

    def found(**filters):
        return set(dict(listed(client, village, user_id=who, model=model, k=100, **filters)))

    here, there = ({"lat": venue.lat, "lon": venue.lon + east, "within_km": 1} for east in (0, 9))
    assert venue.external_id in found(**here) & found(category=venue.categories[0])
    moved = {"lat": there["lat"], "lon": there["lon"], "categories": [other_kind]}
    batch(client, village, venues=[moved | {"venue_id": name} for name in (venue.external_id, "new")])
    assert venue.external_id not in found(**here) | found(category=venue.categories[0])
    assert found(**there, category=other_kind) == {venue.external_id, "new"}
    assert load_with_fallback(live_run(village)).network.lon[venue.number] == venue.lon


def test_a_plan_is_for_where_a_corrected_venue_now_is(api, cast, village):
    client, venue = api(cast.analyst), busiest(village)[0]
    address = f"/api/v1/venues/{venue.pk}/plan/?radius_km=5"
    assert client.get(address).json()["seeds"]
    batch(client, village, venues=[{"venue_id": venue.external_id, "lat": venue.lat, "lon": venue.lon + 9}])
    assert client.get(address).json()["seeds"] == []


def test_the_incremental_graph_equals_a_rebuilt_one_after_late_repeated_and_concurrent_batches(api, cast, name):
    whole = generate(people=100)
    shuffled = whole.checkins.sample(fraction=1, shuffle=True, seed=0)
    dataset = trained(add_tables(name=name, tables=Tables(shuffled[:2000], whole.venues, whole.friendships))[0])
    later = shuffled[2000:].with_columns(pl.col("time").dt.to_string("%+")).to_dicts()
    client, someone = api(cast.analyst), later[0]["user_id"]

    def send(start):
        batch(client, name, checkins=later[start : start + 300])
        listed(client, name, user_id=someone)  # catches up while other batches are arriving
        connections.close_all()

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(send, range(0, len(later), 150)))

    dataset.refresh_from_db()
    assert dataset.counts.checkins == len(whole.checkins)
    serving = load_with_fallback(live_run(dataset))
    incremental = serving.live(dataset).transitions(serving.model("recommend", "lore").graph)
    rebuilt = RECOMMENDERS["lore"].train(Training(load_network(dataset))).graph.counts.toarray()
    for venue, wanted in enumerate(rebuilt):
        successors, counts = row(incremental, venue)
        assert np.array_equal(np.bincount(successors, counts, len(wanted)), wanted)


def test_ties_are_inferred_and_labelled_where_there_is_no_friend_list(api, cast, name):
    whole, client = generate(people=300), api(cast.analyst)
    dataset = trained(add_tables(name=name, tables=Tables(whole.checkins, whole.venues))[0])
    assert live_run(dataset).inferred_ties > 0
    assert dataset.counts.friendships == 0
    venue = client.get(f"/api/v1/datasets/{name}/venues/").json()["results"][5]["id"]
    plan = client.get(f"/api/v1/venues/{venue}/plan/").json()
    assert plan["seeds"][-1]["total"] > 0
    assert any("inferred" in warning for warning in plan["warnings"])
    assert client.get(f"/api/v1/datasets/{name}/recommendations/").json()["inferred_ties"]


def test_a_friendship_counts_from_the_first_check_in_of_someone_known_only_as_a_friend(api, cast, name):
    venues = [("a", 1, 1, "", []), ("b", 1, 1.001, "", ["Bar"])]
    visits = [("regular", "a", "2024-01-01T10:00Z"), ("regular", "b", "2024-01-01T11:00Z")]
    trained(add_tables(name=name, tables=tables(visits, venues, [("regular", "late")]))[0])
    client = api(cast.analyst)
    batch(client, name, checkins=[{"user_id": "late", "venue_id": "a", "time": "2024-01-02T10:00Z"}])
    ((venue, score),) = listed(client, name, user_id="late", model="lore")
    assert (venue, score > 0) == ("b", True)


def test_categories_that_came_after_training_filter_and_can_be_private(api, cast, village):
    client, who = api(cast.analyst), Person.objects.filter(dataset=village).order_by("-checkin_count")[20].external_id
    best, second = (
        Venue.objects.get(dataset=village, external_id=v) for v, _ in listed(client, village, user_id=who)[:2]
    )
    kinds = {best.external_id: "Home (private)", second.external_id: "Crêperie", "new": "creperie", "flat": "Apartment"}
    place = {"lat": best.lat, "lon": best.lon}
    batch(client, village, venues=[place | {"venue_id": venue, "categories": [kinds[venue]]} for venue in kinds])
    nearby = dict(listed(client, village, user_id=who, within_km=0.001, **place))
    assert set(nearby) == {second.external_id, "new"}
    assert set(dict(listed(client, village, user_id=who, category="CREPERIE"))) == {second.external_id, "new"}
    job = succeeded(client.post(f"/api/v1/datasets/{village}/recommendations/", {}).json())
    assert best.external_id not in pl.read_csv(job.file.read(), infer_schema=False)["venue_id"]
