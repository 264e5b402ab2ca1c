"""The lab's forms, and stored reports."""

import pytest
from django.urls import reverse

from apps.datasets.services import add_tables
from apps.lab import reports
from apps.lab.forms import TICK_SOME
from apps.lab.models import Evaluation
from locpromo.engine.evaluation.study import Study
from locpromo.engine.report import Chart, Estimate, Report, Row, Series, Table
from tests.towns import tables

pytestmark = pytest.mark.quick

ROWS = [Row("LORE", {"Recall": Estimate(0.5, 0.25, 0.75), "AUC": Estimate(None)}), Row("AMC", {"Note": "Too few"})]
REPORT = Report(
    [Table("accuracy", "Accuracy", "A note.", ROWS)],
    [Chart("roc", "ROC", "", "x", "y", [Series("LORE", [0.0, 1.0], [0.0, 1.0]), Series("AMC", ["a"], [1.0])])],
    ["A warning."],
)


@pytest.fixture
def dataset(name):
    return add_tables(name=name, tables=tables(venues=[("1", 39.7, -105.0, "Nook", [])]))[0]


@pytest.fixture
def client(visit, cast):
    return visit(cast.analyst)


def stored(dataset, **study):
    settings, report = vars(Study.of(**study)), reports.to_json(REPORT)
    evaluation = Evaluation.objects.create(dataset=dataset, settings=settings, report=report, data_version=1)
    return Evaluation.objects.get(pk=evaluation.pk)


def send(client, dataset, **fields):
    return client.post(reverse("lab:new", args=[dataset.name]), fields, headers={"X-Form-Script": "1"})


def test_a_stored_report_reads_back_with_its_columns_in_order(dataset, client):
    evaluation = stored(dataset)
    assert (report := reports.report_of(evaluation)) == REPORT
    assert reports.as_text(report.tables[0]).to_dicts() == [
        {"Model": "LORE", "Recall": "0.500 (0.250 to 0.750)", "AUC": "–", "Note": ""},
        {"Model": "AMC", "Recall": "", "AUC": "", "Note": "Too few"},
    ]
    assert "0.250 to 0.750" in client.get(evaluation.get_absolute_url()).text
    assert "Too few" in client.get(reverse("lab:export", args=[evaluation.pk])).text


def test_side_by_side_each_models_rows_and_series_stand_together(dataset):
    both = [stored(dataset), stored(dataset)]
    report = reports.side_by_side(both)
    names = [f"{model} · {evaluation.pk}" for model in ("LORE", "AMC") for evaluation in both]
    assert [row.name for row in report.tables[0].rows] == [each.name for each in report.charts[0].series] == names
    assert report.warnings == ["A warning."]


def test_the_form_starts_what_is_ticked_with_only_those_models_parameters(dataset, client):
    typed = {"recommend.amc.decay": "2", "recommend.lore.decay": "3", "seed": "7", "recommend_split": "0.6"}
    send(client, dataset, models=["recommend.amc"], **typed)
    study = Study.of(models=["amc"], parameters={"amc": {"decay": 2}}, seed=7, recommend_split=0.6)
    assert dataset.evaluations.get().settings == vars(study)


@pytest.mark.parametrize("field", ["seed", "influence_split", "recommend.amc.decay"])
@pytest.mark.parametrize("value", ["-1", "nan", "many"])
def test_a_wrong_number_is_refused_at_its_field(dataset, client, field, value):
    assert list(send(client, dataset, models=["recommend.amc"], **{field: value}).json()["fields"]) == [field]
    assert not dataset.evaluations.exists()


def test_running_the_same_again_leads_to_the_same_evaluation(dataset, client):
    for random_seed in ("1", "1", "2"):
        send(client, dataset, models=["recommend.amc"], seed=random_seed)
    assert [evaluation.settings["seed"] for evaluation in dataset.evaluations.all()] == [2, 1]


def test_something_must_be_ticked(dataset, client):
    assert send(client, dataset, seed="1").json()["detail"] == "Choose at least one model or experiment."


def test_varying_an_evaluation_opens_the_form_with_its_settings(dataset, client):
    earlier = stored(dataset, models=["amc"], parameters={"amc": {"decay": 2}}, seed=7)
    form = client.get(reverse("lab:new", args=[dataset.name]), {"id": earlier.pk}).context["form"]
    assert (form["seed"].value(), form["recommend.amc.decay"].value()) == (7, 2)
    assert form["models"].value() == earlier.settings["models"]


@pytest.mark.parametrize("others", [[], ["x"], ["9" * 30]])
def test_a_wrong_choice_to_compare_leads_back_to_the_list_and_stays_ticked(dataset, client, others):
    asked = {"dataset": dataset.name, "id": [stored(dataset).pk, *others]}
    page = client.get(reverse("lab:compare"), asked, follow=True).text
    assert TICK_SOME in page and "checked>" in page
