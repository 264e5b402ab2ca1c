"""Erasures and opt-outs pass to other data sets of the same people, and to no others."""

import re

import polars as pl
import pytest

from apps.audit.models import Event
from apps.datasets import links, services
from apps.datasets.jobs import summarise
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Person
from apps.datasets.people import opt_out_id
from apps.datasets.people_matching import are_same_people
from apps.jobs.services import submit
from apps.privacy.services import apply_new_links, erase_id
from locpromo.demo import generate
from locpromo.intake.tables import Tables
from tests.towns import succeeded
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


@pytest.mark.quick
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


@pytest.mark.quick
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


def batch(client, name, user_ids, **fields):
    rows = [{"user_id": user_id, "venue_id": "w", "time": "2024-05-01T10:00Z"} for user_id in user_ids]
    rows[0] |= {"lat": 1, "lon": 1}
    reply = client.post(f"/api/v1/datasets/{name}/batches/", {"checkins": rows} | fields)
    assert reply.status_code == 200, reply.json()
    return reply.json()


@pytest.mark.quick
def test_a_live_batch_sets_aside_only_the_doubtful_people_and_an_admin_is_asked(city, ids, client, visit, cast):
    ask(city, ids)
    live = f"{city}-live"
    client.post("/api/v1/datasets/", {"name": live})
    reply = batch(client, live, ids, friendships=[{"user_id": ids[2], "friend_id": each} for each in (ids[3], ids[0])])
    set_aside = [(row["list"], row["record"]) for row in reply["set_aside"] if "erased or opted out" in row["reason"]]
    assert set_aside == [("checkins", 1), ("checkins", 2), ("friendships", 2)]
    assert (reply["added"]["checkins"], reply["added"]["friendships"], people(live)) == (2, 1, untouched(ids[2:]))
    assert f"the same people as in {city}?" in visit(cast.admin).get(f"/datasets/{live}/").text

    assert batch(client, live, ids, same_people_as=[city.name])["added"]["erased_rows"] == 1
    assert (people(live), links.open_questions(live)) == (respected(ids), [])
    entries = Event.objects.filter(subject=live, actor="the-admin").values_list("detail", flat=True)
    assert sorted(entries) == ["Created it, empty.", f"It holds the same people as {city}.", services.BATCHES]


@pytest.mark.quick
@pytest.mark.parametrize("answer", ["same_people_as", "other_people_than"])
def test_an_analysts_answer_about_stored_people_is_left_to_an_admin(city, ids, api, cast, answer):
    analyst, other = api(cast.analyst), f"{city}-b"
    succeeded(imported(analyst, other, checkins=visits(*ids, lat=48.2)))
    ask(city, ids)
    job = succeeded(imported(analyst, other, checkins=visits(*ids, lat=48.2, month=4), **{answer: [city.name]}))
    assert job.result["details"]["added"]["erased_rows"] == (1 if answer == "same_people_as" else 0)
    batch(analyst, other, ids, **{answer: [city.name]})
    apply_new_links()
    assert (people(other), links.open_questions(other)) == (untouched(ids), [city.name])


@pytest.mark.quick
def test_an_analyst_cannot_link_data_sets_about_which_no_question_was_raised(city, ids, api, cast):
    analyst, other = api(cast.analyst), f"{city}-b"
    succeeded(imported(analyst, other, checkins=visits(*ids, lat=48.2), same_people_as=[city.name]))
    ask(city, ids)
    assert (people(other), links.open_questions(other)) == (untouched(ids), [city.name])


@pytest.mark.quick
def test_an_analysts_answer_holds_for_the_arriving_rows(city, ids, api, cast):
    ask(city, ids)
    analyst, other = api(cast.analyst), f"{city}-b"
    succeeded(imported(analyst, other, checkins=visits(ids[3], lat=48.2)))
    assert "these rows only" in batch(analyst, other, ids, same_people_as=[city.name])["notes"][-1]
    assert (people(other), links.open_questions(other)) == (respected(ids), [city.name])


@pytest.mark.quick
@pytest.mark.parametrize("answers", [("same_people_as", "other_people_than"), ("other_people_than", "same_people_as")])
def test_an_import_never_changes_a_settled_link(city, ids, client, answers):
    for answer in answers:
        job = succeeded(imported(client, f"{city}-b", checkins=visits(*ids, lat=48.2), **{answer: [city.name]}))
    assert "the answer was not used" in job.result["notes"][-1]
    assert (city.name in links.linked_names(f"{city}-b")) == (answers[0] == "same_people_as")


@pytest.mark.quick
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


def test_an_answer_in_a_command_reaches_the_stored_people_before_it_ends(city, ids, client, site, tmp_path):
    succeeded(imported(client, f"{city}-b", checkins=visits(*ids, lat=48.2)))
    ask(city, ids)
    (tmp_path / "b.csv").write_text(visits(ids[3], lat=48.2, month=4))
    site.call("import", f"{city}-b", "--checkins", tmp_path / "b.csv", "--same-people-as", city.name)
    assert people(f"{city}-b") == respected(ids)


def test_a_copy_that_was_made_with_no_link_is_found_when_it_is_next_summarised(city, ids):
    everyone = load_tables(city)
    ask(city, ids)
    copy, _ = services.add_tables(name=f"{city}-v2", tables=everyone)
    succeeded(submit(summarise, {}, title="Summarise", user=None, dataset=copy))
    assert people(copy.name) == respected(ids)


@pytest.mark.quick
def test_habits_show_the_same_people_in_later_months_and_not_others_at_the_same_venues(name):
    rows = generate(people=1500, seed=5)
    early = pl.col("time") < rows.checkins["time"].median()
    dataset, _ = services.add_tables(name=name, tables=Tables(rows.checkins.filter(early), rows.venues), generated=True)
    later, user_ids = rows.checkins.remove(early), rows.checkins["user_id"].unique().sort()
    others = later.with_columns(pl.col("user_id").replace(user_ids, user_ids.shuffle(seed=1)))
    assert are_same_people(None, Tables(later, rows.venues), dataset)
    assert not are_same_people(None, Tables(others, rows.venues), dataset)
