"""One invented network, saved in twenty ways."""

import csv
import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import pytest

from locpromo.errors import Refusal
from locpromo.intake.options import Source
from locpromo.intake.previewing import preview
from locpromo.intake.reading import guess_role, read

FOLDER = Path(__file__).parent / "cases"
CASES = {path.parent.name: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*/case.json"))}
SOUND = [name for name, case in CASES.items() if "refused_naming" not in case]


def sources(name):
    return {role: Source(FOLDER / name / file, file) for role, file in CASES[name]["files"].items()}


def clean(table):
    with (FOLDER / "clean" / f"{table}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", SOUND)
def test_each_way_of_saving_gives_the_same_tables(name):
    tables = read(sources(name)).tables
    assert tables.checkins.rows() == [
        (row["user_id"], row["venue_id"], datetime.fromisoformat(row["time"])) for row in clean("checkins")
    ]
    venues = [
        row | {"lat": float(row["lat"]), "lon": float(row["lon"]), "categories": row["categories"].split("|")}
        for row in clean("venues")
    ]
    columns = ["venue_id", "lat", "lon", *CASES[name]["venue_columns"]]
    assert sorted(tables.venues.select(columns).rows()) == sorted(tuple(row[c] for c in columns) for row in venues)
    pairs = clean("friendships") if "friendships" in CASES[name]["files"] else []
    assert sorted(map(sorted, tables.friendships.rows())) == sorted(sorted(pair.values()) for pair in pairs)


@pytest.mark.parametrize("name", sorted(CASES.keys() - SOUND))
def test_a_bad_file_is_refused_with_its_cause_and_the_preview_says_so(name):
    with pytest.raises(Refusal, match="|".join(CASES[name]["refused_naming"])) as refusal:
        read(sources(name))
    assert preview(sources(name)).problem == str(refusal.value)


@pytest.mark.parametrize("name", SOUND)
def test_a_file_is_known_by_its_content(name):
    for role, source in sources(name).items():
        assert guess_role(Source(source.path, "file")) == role


@pytest.mark.parametrize("name", SOUND)
def test_the_preview_shows_rows_check_ins_and_points_as_json(name):
    shown = json.loads(json.dumps(asdict(preview(sources(name)))))
    assert shown["problem"] is None
    assert len(shown["files"][0]["rows"]) == 8
    assert shown["checkins"][0]["time"] == "2024-03-02T15:40:34Z"
    assert [-104.999102, 39.752301] in shown["points"]


def test_unusable_rows_are_listed_and_repeats_counted():
    intake = read(sources("repeats-and-bad-rows"))
    assert intake.set_aside.rows() == [
        ("checkins.csv", 41, "no person id", ",v3,2024-03-05T10:00:00Z"),
        ("checkins.csv", 42, "the date and time cannot be read", "007,v3,not recorded"),
        ("venues.csv", 7, "the venue has no usable position", "v9,0,0,Unplaced,Bar"),
        ("friendships.csv", 9, "a person is their own friend", "u6,u6"),
    ]
    assert (sum(intake.reasons.values()), intake.repeats) == (4, 4)
