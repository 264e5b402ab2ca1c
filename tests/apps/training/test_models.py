"""Training, serving and evaluating through the API."""

import csv
import io

import pytest

from apps.audit.models import Event
from apps.datasets.models import CheckIn, Friendship, Person
from apps.datasets.services import add_tables
from apps.lab.models import Evaluation
from apps.training import rollout
from apps.training.serving import live_run
from locpromo.engine.geo import distances_km, to_points
from tests.towns import busiest, finished, succeeded, tables, trained

pytestmark = pytest.mark.quick


@pytest.fixture
def client(api, cast):
    return api(cast.analyst)


@pytest.fixture
def someone(town):
    return Person.objects.filter(dataset=town).order_by("-checkin_count")[50]


def recommended(client, town, **query):
    return client.get(f"/api/v1/datasets/{town}/recommendations/", query).json()["results"]


def test_a_run_records_its_settings_and_rolling_back_restores_the_old_answers(client, village):
    who, first = Person.objects.filter(dataset=village).order_by("-checkin_count")[9].external_id, live_run(village)
    before = recommended(client, village, user_id=who, model="lore")
    succeeded(
        client.post(f"/api/v1/datasets/{village}/runs/", {"seed": 3, "parameters": {"lore": {"decay": 1}}}).json()
    )
    latest = client.get(f"/api/v1/datasets/{village}/runs/").json()["results"][0]
    assert (latest["live"], latest["seed"], latest["parameters"]) == (True, 3, {"recommend.lore": {"decay": 1}})
    assert recommended(client, village, user_id=who, model="lore") != before
    assert client.post(f"/api/v1/datasets/{village}/runs/{first.pk}/go-live/").json()["live"]
    assert recommended(client, village, user_id=who, model="lore") == before
    for _ in range(rollout.RUNS_KEPT + 1):  # held ones
        village.runs.create(data_version=1, high_water_marks={}, checkins=0, seed=0, status="held")
    rollout.prune(village, None)
    assert village.runs.filter(status="accepted").count() == 2
    rollout.prune(village, None, keep=0)
    assert list(village.runs.all()) == [first]
    assert (
        f"Pruned Run {latest['id']}, " in Event.objects.filter(subject=village.name, action="training").first().detail
    )


def test_one_check_in_is_enough_to_train_and_serve(client, name):
    rows = tables([("u", "a", "2024-01-01T00:00Z")], [("a", 1, 1, "A", []), ("b", 1, 1.01, "B", ["Bar"])])
    dataset = trained(add_tables(name=name, tables=rows)[0])
    assert [entry["venue"]["name"] for entry in recommended(client, name, user_id="u")] == ["B"]
    warnings = " ".join(client.get(f"/api/v1/venues/{busiest(dataset)[0].pk}/plan/").json()["warnings"])
    assert "no friendships" in warnings
    assert "from January 2024" in warnings


def test_an_empty_data_set_says_why_it_cannot_train_or_serve(client, name):
    client.post("/api/v1/datasets/", {"name": name})
    assert "no check-ins" in finished(client.post(f"/api/v1/datasets/{name}/runs/").json()).error
    assert "Train it first" in client.get(f"/api/v1/datasets/{name}/recommendations/").json()["detail"]


def test_a_list_holds_new_venues_with_reasons(client, town, someone):
    entries = recommended(client, town, user_id=someone.external_id, k=20)
    been = set(CheckIn.objects.filter(person=someone).values_list("venue", flat=True))
    assert len({entry["venue"]["id"] for entry in entries} - been) == 20
    assert all(entry["reason"] and "{" not in entry["reason"] for entry in entries)


def test_filters_hold_for_a_person_and_for_a_newcomer(client, town, someone, cafe):
    for who in (someone.external_id, "never seen"):
        entries = recommended(client, town, user_id=who, category="bar", lat=cafe.lat, lon=cafe.lon, within_km=3)
        assert entries
        for venue in (entry["venue"] for entry in entries):
            assert "Bar" in venue["categories"]
            assert distances_km(to_points(venue["lat"], venue["lon"]), to_points(cafe.lat, cafe.lon)) <= 3


def test_lists_for_everyone_agree_with_each_persons_own(client, town, someone):
    job = succeeded(client.post(f"/api/v1/datasets/{town}/recommendations/", {"k": 3}).json())
    rows = list(csv.DictReader(io.StringIO(job.file.read().decode())))
    assert len(rows) == 3 * town.counts.people
    own = [entry["venue"]["venue_id"] for entry in recommended(client, town, user_id=someone.external_id, k=3)]
    assert [row["venue_id"] for row in rows if row["user_id"] == someone.external_id] == own


def test_scores_keep_their_order_and_are_zero_for_a_friend_who_has_been(client, town, cafe):
    been = set(CheckIn.objects.filter(venue=cafe).values_list("person", flat=True))
    pairs = list(Friendship.objects.filter(dataset=town).select_related("person", "friend")[:200])
    rows = [{"seed_id": str(p.person), "friend_id": str(p.friend), "venue_id": cafe.external_id} for p in pairs]
    scored = client.post(f"/api/v1/datasets/{town}/scores/", {"rows": rows}).json()["rows"]
    assert [row["friend_id"] for row in scored] == [row["friend_id"] for row in rows]
    assert [row["probability"] == 0 for row in scored] == [pair.friend_id in been for pair in pairs]
    refused = client.post(f"/api/v1/datasets/{town}/scores/", {"rows": [rows[0], rows[1] | {"venue_id": "nope"}]})
    assert refused.json()["detail"] == "Row 2: venue_id 'nope' is not in town."


def evaluated(client, town, **study):
    reply = client.post(f"/api/v1/datasets/{town}/evaluations/", study).json()
    succeeded(reply["job"])
    return client.get(f"/api/v1/datasets/{town}/evaluations/{reply['id']}/").json()


def test_the_same_seed_gives_the_same_figures_beside_the_controls(client, town):
    first, again = (evaluated(client, town, models=["locate", "lore"], seed=5) for _ in range(2))
    assert first["report"] == again["report"]
    names = [row["name"] for table in first["report"]["tables"] for row in table["rows"]]
    assert names == ["LoCaTe", "Constant", "LORE", "Popular"]
    assert {"roc-first-visits", "roc-paper", "precision-at-k"} <= {chart["key"] for chart in first["report"]["charts"]}


def test_evaluations_side_by_side_show_only_what_differs(client, visit, cast, town):
    ids = [evaluated(client, town, models=["amc"], parameters={"amc": {"decay": d}})["id"] for d in (0.05, 2)]
    page = visit(cast.analyst).get("/evaluations/compare/", {"id": ids})
    assert page.context["differences"] == [("AMC: Decay rate, α", ["0.05", "2"])]
    assert [row.name for row in page.context["tables"][0][0].rows][:2] == [f"AMC · {id}" for id in ids]
    text = visit(cast.analyst).get(f"/evaluations/{ids[0]}.csv").content.decode("utf-8-sig")
    figure = next(csv.DictReader(io.StringIO(text)))
    assert float(figure["low"]) <= float(figure["value"]) <= float(figure["high"])


@pytest.mark.parametrize(
    ("study", "word"),
    [
        ({"models": ["magic"]}, "magic"),
        ({"parameters": {"lore": {"decay": -1}}}, "decay"),
        ({"parameters": {"lore": {"speed": 1}}}, "speed"),
        ({"influence_split": 1}, "influence_split"),
    ],
)
def test_a_bad_study_is_refused_before_any_job(client, town, study, word):
    before = Evaluation.objects.count()
    assert word in client.post(f"/api/v1/datasets/{town}/evaluations/", study).json()["detail"]
    assert Evaluation.objects.count() == before
