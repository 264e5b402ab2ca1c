"""Lists as pages, the API and the command give them."""

import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest

from apps.audit.models import Event
from apps.datasets.models import Person, Venue
from apps.datasets.services import add_tables
from apps.jobs.models import Job
from apps.recommendations.jobs import RankingInputs, set_up_ranking
from apps.training.delta import read_delta
from apps.training.serving import load_run, run_to_serve
from apps.venues import claims
from locpromo.engine import store
from locpromo.progress import silent
from tests.towns import succeeded, tables, trained

PHONE = "+33612345678"


@pytest.fixture(scope="module")
def street(database):
    """Anna has been everywhere but the shop, and her friend only to her home."""
    kinds = {"home": ["Home (private)"], "bar": ["Bar"], "quiet": [], "shop": ["Home Goods Store"], "flats": ["condo"]}
    venues = [(name, 1, 1 + at / 1000, f"The {name}", kinds[name]) for at, name in enumerate(kinds)]
    trail = enumerate(("home", "bar", "quiet", "flats"))
    visits = [("@anna", venue, f"2024-01-01T1{hour}:00Z") for hour, venue in trail] + [
        (PHONE, "home", "2024-01-02T10:00Z")
    ]
    return trained(add_tables(name="street", tables=tables(visits, venues, [("@anna", PHONE)]))[0])


def listed(client, dataset, **query):
    results = client.get(f"/api/v1/datasets/{dataset}/recommendations/", query).json()["results"]
    return {entry["venue"]["venue_id"]: entry["reason"] for entry in results}


def for_everyone(client, dataset, **options):
    job = succeeded(client.post(f"/api/v1/datasets/{dataset}/recommendations/", options).json())
    lists = pl.read_csv(job.file.read(), infer_schema=False)
    return set(lists.filter(user_id=PHONE)["venue_id"])


@pytest.mark.quick
@pytest.mark.parametrize("model", ["learned", "lore"])
def test_nobodys_home_is_recommended_or_named(api, cast, street, model):
    client = api(cast.analyst)
    reasons = listed(client, street, user_id=PHONE, model=model)
    assert set(reasons) == set(listed(client, street, model=model)) == {"bar", "shop"}
    assert "The home" not in " ".join(reasons.values())
    assert for_everyone(client, street, model=model) == {"bar", "shop"}


@pytest.mark.quick
def test_an_approved_owner_shows_a_quiet_venue_to_be_public(api, cast, street):
    client = api(cast.analyst)
    claim = claims.ask_for(owner=cast.rival, venue=Venue.objects.get(dataset=street, external_id="quiet"))
    assert "quiet" not in listed(client, street)
    claims.decide(claim=claim, approve=True)
    assert "quiet" in set(listed(client, street)) & for_everyone(client, street)
    claim.delete()
    assert "quiet" not in listed(client, street)


def test_analysts_can_ask_for_every_venue(api, visit, cast, site, street):
    client, everything = api(cast.analyst), {"bar", "shop", "quiet", "flats"}
    assert set(listed(client, street, user_id=PHONE, unfiltered=True)) == everything
    assert for_everyone(client, street, unfiltered=True) == everything
    assert Event.objects.filter(detail__contains="private places included").exists()
    printed = json.loads(site.run("recommend", street, PHONE, "--unfiltered", "--format", "json"))
    assert {row["venue_id"] for row in printed} == everything
    page = Person.objects.get(dataset=street, external_id=PHONE).get_absolute_url()
    assert "The flats" not in visit(cast.analyst).get(page).text
    assert "The flats" in visit(cast.analyst).get(page, {"unfiltered": "true"}).text
    refused = api(cast.owner).get(f"/api/v1/datasets/{street}/recommendations/", {"unfiltered": True})
    assert refused.status_code in (403, 404)


@pytest.mark.quick
def test_lists_from_the_page_keep_ids_as_they_are_and_hold_no_formula(visit, cast, street):
    visit(cast.analyst).post(f"/datasets/{street}/recommend/")
    job = succeeded(Job.objects.filter(dataset=street).latest("pk"))
    book = zipfile.ZipFile(io.BytesIO(job.file.read()))
    texts = book.read("xl/sharedStrings.xml").decode()
    assert f">{PHONE}<" in texts and ">@anna<" in texts
    assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.quick
def test_lists_for_everyone_before_training_lead_to_the_models(api, visit, cast, name):
    api(cast.analyst).post("/api/v1/datasets/", {"name": name})
    reply = visit(cast.analyst).post(f"/datasets/{name}/recommend/", headers={"X-Form-Script": "1"}).json()
    assert "Train" in visit(cast.analyst).get(reply["next_step"][1]).text


@pytest.mark.quick
@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"lat": 95, "lon": 0}, "Latitude: It must be at most 90."),
        ({"lat": 5}, "A point needs both a latitude and a longitude."),
        ({"k": "many"}, "How many: It must be a whole number."),
    ],
)
def test_the_page_says_what_is_wrong_in_its_own_words(visit, cast, street, query, words):
    assert words in visit(cast.analyst).get(f"/datasets/{street}/newcomer/", query).text


@pytest.mark.quick
def test_a_filter_that_is_changed_on_the_page_is_refused_at_its_field(visit, cast, street):
    reply = visit(cast.analyst).get(
        f"/datasets/{street}/newcomer/", {"lat": 95, "lon": 0}, headers={"HX-Request-Type": "partial"}
    )
    assert reply.json()["fields"] == {"lat": "It must be at most 90."}


@pytest.mark.quick
def test_the_filters_show_what_the_address_holds(visit, cast, street):
    page = Person.objects.get(dataset=street, external_id=PHONE).get_absolute_url()
    text = visit(cast.analyst).get(page, {"k": 20, "within_km": 5, "model": "lore"}).text
    assert all(f'<option value="{value}" selected>' in text for value in (20, 5, "lore"))


@pytest.mark.quick
def test_asking_for_the_same_spreadsheet_again_leads_to_the_first(visit, cast, street):
    client, address = visit(cast.analyst), f"/datasets/{street}/recommend/"
    first, again, other = (client.post(address, options).url for options in ({}, {}, {"unfiltered": "on"}))
    assert first == again != other


@pytest.mark.quick
def test_another_worker_ranks_alike_from_the_stored_inputs(street, tmp_path):
    run = run_to_serve(street)
    delta = read_delta(street, load_run(run).network, run.data_version, run.high_water_marks)
    inputs = RankingInputs(run.pk, None, delta, np.arange(2), 3, np.array([2]), False)
    store.save(inputs, tmp_path)
    ours, theirs = (set_up_ranking(each)([0, 2], silent).venues for each in (inputs, store.load(tmp_path)))
    assert ours.tolist() == theirs.tolist()
