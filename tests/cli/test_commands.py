"""The command line, in a home where `up` is not running."""

import io
import json
import subprocess
import sys
from datetime import UTC, datetime

import polars as pl
import pytest

from locpromo.demo import generate
from locpromo.intake.writing import write
from tests.support import Site

ROLES = ("checkins", "venues", "friendships")
CITY = generate(people=150, end=datetime(2026, 6, 1, tzinfo=UTC))
VENUE, PERSON = CITY.checkins["venue_id"].mode().min(), CITY.checkins["user_id"].mode().min()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write(CITY, folder := tmp_path_factory.mktemp("files"))
    return folder


@pytest.fixture(scope="module")
def product(tmp_path_factory, files):
    product = Site(tmp_path_factory.mktemp("home"))
    assert (
        product.run("import", "city", *(part for role in ROLES for part in (f"--{role}", files / f"{role}.csv"))) == ""
    )
    product.run("train", "city")
    return product


def table(product, *arguments):
    return pl.read_csv(io.StringIO(product.run(*arguments, "--format", "csv")))


def test_export_writes_what_was_imported(product, files, tmp_path):
    product.run("export", "city", tmp_path)
    for role in ("checkins", "venues"):
        assert (tmp_path / f"{role}.csv").read_text() == (files / f"{role}.csv").read_text()


def test_seeds_are_ranked_and_their_gains_add_up(product):
    seeds = table(product, "seeds", "city", VENUE, "-k", 5, "--pool", "everyone", "--model", "locate")
    assert seeds.columns == ["rank", "user_id", "gain", "total", "reason"]
    assert seeds["rank"].to_list() == [1, 2, 3, 4, 5]
    assert seeds["gain"].cum_sum().to_list() == pytest.approx(seeds["total"].to_list())


def test_score_answers_each_row_in_order(product, tmp_path):
    rows = CITY.friendships.select(seed_id="user_id", friend_id="friend_id", venue_id=pl.lit(VENUE))
    rows.write_csv(tmp_path / "rows.csv")
    scores = table(product, "score", "city", tmp_path / "rows.csv")
    assert scores.drop("score", "probability").equals(rows)
    assert 0 < scores["probability"].max() < 1


def test_recommend_for_one_agrees_with_all(product):
    own = json.loads(product.run("recommend", "city", PERSON, "-k", 3, "--format", "json"))
    everyone = table(product, "recommend", "city", "--all", "-k", 3)
    assert everyone.columns[:4] == ["user_id", "rank", "venue_id", "score"]
    assert everyone.filter(user_id=PERSON)["venue_id"].to_list() == [entry["venue_id"] for entry in own]


def test_lists_for_everyone_are_a_job_that_leaves_no_file(product):
    product.run("recommend", "city", "--all")
    assert table(product, "jobs", "-n", 1).select("title", "status").row(0) == ("Recommend to all of city", "done")
    assert not list(product.home.glob("files/jobs/*"))


def test_a_terminal_that_cannot_spell_a_name_gets_the_rest(product):
    plain = Site(product.home, settings={"PYTHONIOENCODING": "ascii"})
    assert "Caf?" in plain.run("venues", "city", "--category", "Café")


def test_evaluate_runs_every_model_and_experiment(product):
    from locpromo.engine.catalogue import MODELS

    printed = product.run("evaluate", "city", "--model", "influence", "--model", "recommend", "--experiment", "all")
    assert [recipe.label for recipe in MODELS.values() if f"\n{recipe.label} " not in printed] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "town"), "There is no data set named town. There are: city."),
        (("seeds", "city", "nowhere"), "city has no venue with the id nowhere."),
        (("recommend", "city"), "Give a USER_ID, or --all, or --near LAT,LON for a newcomer."),
    ],
)
def test_a_mistake_gets_one_sentence(product, arguments, message):
    done = product.call(*arguments)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (1, "", message)


def test_help_loads_nothing_heavy():
    code = "import sys, locpromo.cli; print({'django', 'numpy', 'polars'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
