"""Erasures and opt-outs pass to other data sets of the same people, and to no others."""

import re

import polars as pl
import pytest

from apps.audit.models import Event
from apps.datasets import services
from apps.datasets.jobs import summarise
from apps.datasets.likeness import are_same_people
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Person
from apps.datasets.people import opt_out_id
from apps.jobs.services import submit
from apps.privacy.services import apply_new_links, erase_id
from locpromo.demo import generate
from locpromo.intake.tables import Tables
from tests.towns import finished, succeeded
from tests.uploading import imported, uploaded, visits


@pytest.fixture
def ids(name):
    """Four people whom no other test has: the first is to be erased, and the second to opt out."""
    return [f"{name[-8:]}-{number}" for number in range(4)]


@pytest.fixture
def client(api, cast):
    return api(cast.admin)


@pytest.fixture
def city(name, ids, client):
    succeeded(imported(client, name, checkins=visits(*ids)))
    return Dataset.objects.get(name=name)


def ask(city, ids):
    erasure = erase_id(dataset=city, user_id=ids[0], user=None)
    opt_out_id(dataset=city, user_id=ids[1])
    succeeded(erasure.job)
    return erasure.message


def people(name):
    return list(
        Person.objects.filter(dataset__name=name).order_by("external_id").values_list("external_id", "opted_out")
    )


def respected(ids):
    return [(ids[1], True), (ids[2], False), (ids[3], False)]


def untouched(ids):
    return [(user_id, False) for user_id in ids]


def test_the_same_files_under_a_new_name_inherit_erasures_and_opt_outs(city, ids, client):
    ask(city, ids)
    job = succeeded(imported(client, f"{city}-v2", checkins=visits(*ids)))
    assert people(f"{city}-v2") == respected(ids)
    assert f"the same people as in {city}" in job.result["notes"][-1]
    opt_out_id(dataset=Dataset.objects.get(name=f"{city}-v2"), user_id=ids[1], opted_out=False)
    assert people(city.name) == untouched(ids[1:])


def test_equal_ids_in_another_network_are_asked_about_once(city, ids, client, site, tmp_path):
    ask(city, ids)
    elsewhere = visits(*ids, lat=48.2)
    job = imported(client, f"{city}-b", checkins=elsewhere)
    assert (job.status, job.error_options) == ("failed", ["same_people_as", "other_people_than"])
    assert city.name in job.error
    (tmp_path / "b.csv").write_text(elsewhere)
    refused = site.call("import", f"{city}-b", "--checkins", tmp_path / "b.csv")
    assert "--same-people-as DATA_SET, --other-people-than DATA_SET" in refused.stderr
    succeeded(imported(client, f"{city}-b", checkins=visits(ids[3], lat=48.2), other_people_than=[city.name]))
    succeeded(imported(client, f"{city}-b", checkins=elsewhere))
    assert people(f"{city}-b") == untouched(ids)


def test_the_review_page_asks_about_a_data_set_that_was_deleted(city, ids, client, visit, cast):
    ask(city, ids)
    succeeded(imported(client, f"{city}-copy", checkins=visits(*ids)))
    services.delete(Dataset.objects.get(name=f"{city}-copy"), None)
    services.delete(city, None)
    page = visit(cast.analyst)
    review = uploaded(page, f"{city}-v2", a=visits(*ids))
    shown = page.get(review).text
    assert re.findall(r"The same people as in (.*)\?", shown) == [city.name]
    assert ids[0] not in shown
    form = {"role-0": "checkins", "import": ""}
    assert page.post(review, form | {f"same.{city}": ""}).status_code == 200
    succeeded({"id": page.post(review, form | {f"same.{city}": "yes"}).url.split("/")[-2]})
    assert people(f"{city}-v2") == respected(ids)


def test_a_live_batch_into_an_empty_data_set_is_asked_too(city, ids, client):
    ask(city, ids)
    client.post("/api/v1/datasets/", {"name": f"{city}-live"})
    rows = [{"user_id": user_id, "venue_id": "w", "time": "2024-05-01T10:00Z", "lat": 1, "lon": 1} for user_id in ids]
    path = f"/api/v1/datasets/{city}-live/batches/"
    assert client.post(path, {"checkins": rows[2:3]}).json()["added"]["checkins"] == 1
    refused = client.post(path, {"checkins": rows})
    assert (refused.status_code, refused.json()["options"]) == (400, ["same_people_as", "other_people_than"])
    assert client.post(path, {"checkins": rows, "same_people_as": [city.name]}).json()["added"]["erased_rows"] == 1
    assert people(f"{city}-live") == respected(ids)
    entries = Event.objects.filter(subject=f"{city}-live", actor="the-admin").values_list("detail", flat=True)
    assert sorted(entries) == ["Created it, empty.", f"It holds the same people as {city}.", services.BATCHES]


def test_a_later_request_reaches_a_copy_and_asks_about_a_stranger(city, ids, client, visit, cast):
    succeeded(imported(client, f"{city}-v2", checkins=visits(*ids)))
    succeeded(imported(client, f"{city}-b", checkins=visits(*ids, lat=48.2)))
    message = ask(city, ids)
    assert f"holds in {city}-v2 too" in message
    assert f"Someone in {city}-b has that id too" in message
    assert (people(f"{city}-v2"), people(f"{city}-b")) == (respected(ids), untouched(ids))

    admin, question = visit(cast.admin), f"the same people as in {city}-b?"
    assert question in admin.get(city.get_absolute_url()).text
    answer = f"/datasets/{city}/same-people/"
    assert question not in admin.post(answer, {"other": f"{city}-b", "same": "true"}, follow=True).text
    assert people(f"{city}-b") == respected(ids)
    assert "no longer open" in admin.post(answer, {"other": f"{city}-b", "same": "false"}).text


def test_an_answer_at_an_import_reaches_the_people_who_are_stored_already(city, ids, client):
    succeeded(imported(client, f"{city}-b", checkins=visits(*ids, lat=48.2)))
    ask(city, ids)
    finished(imported(client, f"{city}-b", checkins=visits(ids[3], lat=48.2, month=4), same_people_as=[city.name]))
    apply_new_links()
    assert people(f"{city}-b") == respected(ids)


def test_a_copy_that_was_made_with_no_link_is_found_when_it_is_next_summarised(city, ids):
    everyone = load_tables(city)
    ask(city, ids)
    copy, _ = services.add_tables(name=f"{city}-v2", tables=everyone)
    succeeded(submit(summarise, {}, title="Summarise", user=None, dataset=copy))
    apply_new_links()
    assert people(copy.name) == respected(ids)


def test_habits_show_the_same_people_in_later_months_and_not_others_at_the_same_venues(name):
    rows = generate(people=1500, seed=5)
    early = pl.col("time") < rows.checkins["time"].median()
    dataset, _ = services.add_tables(name=name, tables=Tables(rows.checkins.filter(early), rows.venues), generated=True)
    later, user_ids = rows.checkins.remove(early), rows.checkins["user_id"].unique().sort()
    others = later.with_columns(pl.col("user_id").replace(user_ids, user_ids.shuffle(seed=1)))
    assert are_same_people(None, Tables(later, rows.venues), dataset)
    assert not are_same_people(None, Tables(others, rows.venues), dataset)
