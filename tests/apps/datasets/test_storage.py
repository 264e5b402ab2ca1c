import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from django.db import connection, connections, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from apps.datasets import rows, services
from apps.datasets.loading import load_network, load_tables
from apps.datasets.locking import lock_dataset
from apps.datasets.models import CheckIn, Dataset, Person, RowCounts, Venue
from apps.datasets.services import add_tables
from apps.datasets.venue_columns import CELL_BITS, MAX_ZOOM, min_zooms
from locpromo.demo import generate
from locpromo.engine.frames import network_from_frames
from locpromo.errors import Refusal
from locpromo.intake.tables import Tables
from tests.towns import tables

VENUES = [("a", 1.5, 2.5, "Alpha", ["Bar", "Pub"]), ("b", -3.25, 179.5, "", [])]
CHECKINS = [("007", "a", "2024-01-02T03:04:05Z"), ("7", "b", "2024-01-02T03:04:05.250Z")]


def assert_same(stored, offered):
    assert_frame_equal(stored.checkins, offered.checkins)
    assert_frame_equal(stored.venues, offered.venues)
    assert set(map(frozenset, stored.friendships.rows())) == set(map(frozenset, offered.friendships.rows()))


awkward = st.sampled_from(["\\.", "\\N", "NULL", '"', "{}", "a,b", "x\ny", "\r", "\\", "'", "%s", " "])
texts = awkward | st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8)
venue_rows = st.tuples(
    texts, st.floats(-90, 90), st.floats(-180, 180), st.just("") | texts, st.lists(texts, max_size=3)
)
moments = st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC)).map(datetime.isoformat)


@st.composite
def networks(draw):
    venues = draw(st.lists(venue_rows, min_size=1, max_size=4, unique_by=lambda row: row[0]))
    checkins = draw(
        st.lists(st.tuples(texts, st.sampled_from([v[0] for v in venues]), moments), max_size=5, unique=True)
    )
    pairs = draw(st.sets(st.frozensets(texts, min_size=2, max_size=2), max_size=3))
    return tables(checkins, venues, map(sorted, pairs))


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(offered=networks(), into_empty=st.booleans())
def test_any_rows_come_back_as_they_went_in(name, offered, into_empty):
    if into_empty:
        add_tables(name=name, tables=Tables())
    dataset, _ = add_tables(name=name, tables=offered)
    try:
        assert_same(load_tables(dataset), offered)
    finally:
        services.delete(dataset, None)


@pytest.mark.quick
@pytest.mark.parametrize("lookup_limit", [0, rows.LOOKUP_LIMIT])
def test_overlapping_parts_add_up_to_the_whole(name, monkeypatch, lookup_limit):
    monkeypatch.setattr(rows, "LOOKUP_LIMIT", lookup_limit)
    whole = generate(people=60)
    add_tables(name=name, tables=Tables(whole.checkins[:900], whole.venues, whole.friendships[:100]))
    backwards = whole.friendships.select(user_id="friend_id", friend_id="user_id")
    dataset, added = add_tables(name=name, tables=Tables(whole.checkins[500:], friendships=backwards))
    assert (added.checkins, added.friendships) == (len(whole.checkins) - 900, len(whole.friendships) - 100)
    assert_same(load_tables(dataset), whole)
    assert dataset.counts.checkins == CheckIn.objects.filter(dataset=dataset).count()
    visitors = dict(whole.checkins.group_by("venue_id").agg(pl.col("user_id").n_unique()).rows())
    assert (
        dict(Venue.objects.filter(dataset=dataset, visitor_count__gt=0).values_list("external_id", "visitor_count"))
        == visitors
    )


@pytest.mark.quick
def test_the_engine_gets_the_network_that_the_frames_give(name):
    made = generate(people=60)
    stored = load_network(add_tables(name=name, tables=made)[0])
    direct = network_from_frames(made.checkins, made.venues, made.friendships).network
    for field in ("person", "venue", "time", "lat", "lon"):
        assert np.array_equal(getattr(stored, field), getattr(direct, field))
    assert stored.friends.nnz == direct.friends.nnz
    assert (stored.categories != direct.categories).nnz == 0


@pytest.mark.quick
def test_the_same_rows_again_change_nothing(name):
    offered = tables(CHECKINS, VENUES, [("007", "7")])
    first, _ = add_tables(name=name, tables=offered)
    again, added = add_tables(name=name, tables=offered)
    assert not any(vars(added).values())
    assert (again.version, again.high_water_marks, again.counts) == (
        first.version,
        first.high_water_marks,
        first.counts,
    )


@pytest.mark.quick
def test_a_later_file_corrects_a_venue_but_blanks_remove_nothing(name):
    add_tables(name=name, tables=tables(CHECKINS, VENUES))
    dataset, added = add_tables(
        name=name, tables=tables(venues=[("a", 1.6, 2.5, "", []), ("b", -3.25, 179.5, "Beta", [])])
    )
    assert added.updated_venues == 2
    assert load_tables(dataset).venues.rows() == [
        ("a", 1.6, 2.5, "Alpha", ["Bar", "Pub"]),
        ("b", -3.25, 179.5, "Beta", []),
    ]


@pytest.mark.quick
@pytest.mark.parametrize("exists", [False, True])
def test_a_failure_at_the_last_step_leaves_nothing(name, exists):
    def fail_at_the_end(done, step):
        if done == 1:
            raise Refusal("stopped")

    if exists:
        add_tables(name=name, tables=Tables())
    with pytest.raises(Refusal):
        add_tables(name=name, tables=tables(CHECKINS, VENUES), progress=fail_at_the_end)
    assert Dataset.objects.filter(name=name).exists() == exists
    assert not Person.objects.filter(dataset__name=name).exists()


def test_writers_at_once_lose_and_double_nothing(name):
    whole = generate(people=40)

    def add(start):
        add_tables(name=name, tables=Tables(whole.checkins[start : start + 600], whole.venues))
        connections.close_all()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(0, len(whole.checkins), 300)))
    assert_frame_equal(load_tables(Dataset.objects.get(name=name)).checkins, whole.checkins, check_row_order=False)


@pytest.mark.parametrize(
    ("method", "path", "body"), [("post", "batches/", {}), ("post", "erasures/", {"user_id": "a"}), ("delete", "", {})]
)
def test_a_request_does_not_wait_out_an_import(name, api, cast, settings, method, path, body):
    add_tables(name=name, tables=tables(friendships=[("a", "b")]))
    settings.WORKER_PATIENCE, client = 1, api(cast.admin)
    with transaction.atomic(), ThreadPoolExecutor(1) as thread:
        lock_dataset(name, wait=True)
        reply = thread.submit(getattr(client, method), f"/api/v1/datasets/{name}/{path}", body).result()
    assert (reply.status_code, reply["Retry-After"]) == (409, "5")


def test_deleting_drops_the_partitions_and_the_model_files(village, settings):
    folder, table = settings.MEDIA_ROOT / village.runs.get().folder, f"datasets_checkin_{village.pk}"
    with connection.cursor() as cursor:
        assert folder.exists()
        assert cursor.execute("SELECT to_regclass(%s)", [table]).fetchone() == (table,)
        services.delete(village, None)
        assert cursor.execute("SELECT to_regclass(%s)", [table]).fetchone() == (None,)
    assert not folder.exists()


@pytest.mark.quick
@pytest.mark.parametrize("bad", ["", "a/b", "..", " a", "a\n", "x" * 61])
def test_a_name_must_suit_an_address(database, bad):
    with pytest.raises(Refusal, match="letters"):
        add_tables(name=bad, tables=Tables())


def test_each_zoom_shows_the_busiest_venue_of_each_cell():
    random = np.random.default_rng(0)
    lat, lon, visitors = random.normal(40, 0.3, 500), random.normal(-105, 0.3, 500), random.permutation(500)
    zooms = min_zooms(lat, lon, visitors)
    x, y = lon / 360 + 0.5, 0.5 - np.log(np.tan(np.pi / 4 + np.radians(lat) / 2)) / (2 * np.pi)
    for zoom in range(0, MAX_ZOOM, 3):
        busiest = {
            (int(x[v] * 2 ** (zoom + CELL_BITS)), int(y[v] * 2 ** (zoom + CELL_BITS))): v for v in visitors.argsort()
        }
        assert set(np.flatnonzero(zooms <= zoom)) == set(busiest.values())


@pytest.mark.quick
def test_a_summary_that_an_earlier_release_stored_still_opens(name, visit, cast):
    dataset, _ = add_tables(name=name, tables=tables(CHECKINS, VENUES))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE datasets_dataset SET summary = summary - 'venues' WHERE id = %s", [dataset.pk])
        (counts,) = cursor.execute("SELECT counts FROM datasets_dataset WHERE id = %s", [dataset.pk]).fetchone()
    assert json.loads(counts) == {"person": 2, "venue": 2, "friendship": 0, "checkin": 2}
    dataset.refresh_from_db()
    assert (dataset.counts, dataset.summary.venues) == (RowCounts(people=2, venues=2, checkins=2), 0)
    assert dataset.summary.period == (date(2024, 1, 2), date(2024, 1, 2))
    assert "Next, train the models" in visit(cast.analyst).get(dataset.get_absolute_url()).text
    assert "Not trained" in visit(cast.analyst).get("/datasets/").text


@pytest.mark.quick
def test_the_summary_says_what_would_weaken_the_models(name, town):
    thin = " ".join(add_tables(name=name, tables=tables(CHECKINS, VENUES))[0].summary.weaknesses)
    assert all(words in thin for words in ("only 2 check-ins", "no friend list", "fewer than five", "no category"))
    assert town.summary.weaknesses == []
    assert sum(town.summary.timeline["series"][0]["y"]) == town.counts.checkins
