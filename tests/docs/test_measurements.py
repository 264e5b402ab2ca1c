"""The docs' charts, tables and claims agree with the data file, and new measurements can go into it."""

import json

import pytest

from apps.lab import reports
from benchmarks.__main__ import figures_of
from benchmarks.figures.measurements import DATA_FILE, Key, Measurements, from_evaluation
from benchmarks.figures.pages import BOTH, IN_VENUE, LORE_ALONE, NETWORKS, PER_SEED, PRECISION, PUBLIC, render
from benchmarks.findings import duration, latencies
from locpromo.engine.report import Estimate, Report, Row, Table

pytestmark = pytest.mark.quick


@pytest.fixture
def data():
    return Measurements.load()


def test_the_docs_match_the_data_file(data):
    stale = [path.name for path, text in render(data).items() if path.read_text() != text]
    assert not stale, "Run `make figures`."


def test_the_data_file_is_written_as_it_was_read(data, tmp_path):
    data.save(tmp_path / "copy.toml")
    assert Measurements.load(tmp_path / "copy.toml") == data
    assert all(data.methods.values())


def test_the_claims_about_accuracy_hold(data):
    """If one fails after measuring again, reword the README and docs/results.md."""

    def ranking(table, column, network):
        return sorted(data.rows(table), key=lambda row: -data.number(table, row, column, network))

    for network in PUBLIC:
        assert ranking("recommendation", PRECISION, network)[0] == "Learned"
        assert ranking("influence", "AUC", network)[0] == "Learned"
        assert ranking("influence", "AUC", network)[1] != "LoCaTe"
        assert data.value("backtest", "Learned", "Against most friends", network)[1] > 1
        assert data.value("backtest", "Learned", f"Against most friends{IN_VENUE}", network)[1] < 1
        assert data.value("inferred-seeds", "Inferred ties", f"Against regulars{IN_VENUE}", network)[1] < 1
        ours, regulars = (data.number("backtest", row, PER_SEED + IN_VENUE, network) for row in ("Learned", "Regulars"))
        assert ours / regulars > 1.9
    orders = [ranking("influence", "AUC", network) for network in PUBLIC]
    assert sum(order.index("Recent activity") < order.index("LoCaTe") for order in orders) == 2


def test_the_claims_about_speed_hold(data):
    """If one fails after measuring again, reword the README and docs/speed.md."""
    assert [name for name in NETWORKS if data.number("commands", BOTH, "times as fast as ALS", name) > 1] == ["world"]
    for network in NETWORKS:
        assert data.number("commands", LORE_ALONE, "times as fast as ALS", network) > 1
        assert data.number("http", "Seeds for a venue not asked before", "p95 seconds", network) < 1
        assert data.number("http", "Other pages", "p95 seconds", network) < 0.1
        assert data.number("http", "50 people for two minutes", "errors", network) == 0


def test_an_evaluation_refreshes_only_the_figures_that_the_file_has(data):
    cells = {"Precision": Estimate(0.512345, 0.4, 0.6), "Ties": "1,200", "Recall": Estimate(None), "Other": Estimate(1)}
    report = Report([Table("inferred-ties", "", "", [Row("Inferred ties", cells)])])
    printed = reports.figures(report).write_json()

    left = data.refresh("gowalla-nyc", from_evaluation(json.loads(printed)))

    assert data.value("inferred-ties", "Inferred ties", "Precision", "gowalla-nyc") == [0.5123, 0.4, 0.6]
    assert data.value("inferred-ties", "Inferred ties", "Ties", "gowalla-nyc") == "1,200"
    assert left == [Key("inferred-ties", "Inferred ties", "Recall")]
    assert data.figures.keys() == Measurements.load().figures.keys()
    assert "0.51 (0.40–0.60)" in render(data)[DATA_FILE.parents[1] / "results.md"]


def test_a_benchmark_refreshes_its_figures(data):
    data.refresh("city", figures_of([duration("`--help`", 0.25), latencies("Map tiles", [0.5]), duration("Other", 1)]))
    assert data.number("commands", "`--help`", "seconds", "city") == 0.25
    assert data.number("http", "Map tiles", "p95 seconds", "city") == 0.5


def test_a_network_of_ones_own_stays_out_of_the_file(data):
    with pytest.raises(ValueError, match="a network called our-customers"):
        data.refresh("our-customers", figures_of([duration("`--help`", 0.25)]))
