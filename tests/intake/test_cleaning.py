import json
import subprocess
import sys
from dataclasses import asdict
from datetime import UTC, datetime

import polars as pl
import pytest

from locpromo.errors import Refusal
from locpromo.intake import files, previewing
from locpromo.intake.options import Options, Source
from locpromo.intake.previewing import preview
from locpromo.intake.reading import read, read_records

WHEN = "2024-03-02T15:40:34Z"
HEADER = "user_id,venue_id,time\n"


def known(ids):
    return pl.DataFrame({"venue_id": ["old"], "lat": [52.52], "lon": [13.4]}).filter(
        pl.col("venue_id").is_in(list(ids))
    )


def venues_at(*positions):
    return "id,lat,lon\n" + "".join(f"v{n},{lat},{lon}\n" for n, (lat, lon) in enumerate(positions))


def test_a_check_in_may_be_at_a_venue_that_is_already_stored(take):
    tables = take(HEADER + "u,old,2024-01-05 12:00\n", venues=None, known=known).tables
    assert tables.checkins["time"].to_list() == [datetime(2024, 1, 5, 11, tzinfo=UTC)]
    assert tables.venues.is_empty()


def test_a_venue_takes_its_position_from_wherever_there_is_one(take):
    checkins = f"user_id,venue_id,time,lat,lon\nu,a,{WHEN},0,0\nw,a,{WHEN},48,11\nu,b,{WHEN},1,1\n"
    intake = take(checkins, "id,name,lat,lon\na,Inn,,\nb,Pub,49,12\nold,Renamed,,\n", known=known)
    assert intake.tables.venues.drop("categories").rows() == [
        ("a", 48, 11, "Inn"),
        ("b", 49, 12, "Pub"),
        ("old", 52.52, 13.4, "Renamed"),
    ]
    assert intake.set_aside.is_empty()


def test_only_a_venues_table_moves_a_stored_venue(take):
    checkins = f"user_id,venue_id,time,lat,lon\nu,old,{WHEN},48,11\n"
    assert take(checkins, venues=None, known=known).tables.venues["lat"].to_list() == [52.52]
    assert take(checkins, "id,lat,lon\nold,49,12\n", known=known).tables.venues["lat"].to_list() == [49]


def test_check_ins_go_with_their_unplaced_venue(take):
    checkins = HEADER + "".join(f"u{n},{venue},{WHEN}\n" for n, venue in enumerate(["v0", "v0", "v1", "x"]))
    intake = take(checkins, venues_at((48, 11), (0, 0), (49, 11)))
    assert intake.reasons == {"the venue has no usable position": 2, "unknown venue": 1}
    assert intake.tables.venues["venue_id"].to_list() == ["v0", "v2"]


def test_a_venue_on_several_rows_pools_its_categories(take):
    intake = take(venues="id,lat,lon,category\nv,48,11,Bar\nv,48,11,Café\nv,49,11,Bar\n")
    assert intake.tables.venues.rows() == [("v", 48, 11, "", ["Bar", "Café"])]


def test_a_persons_name_never_becomes_a_venues(take):
    checkins = f"user_id,name,venue_id,time\n1,Ann,v,{WHEN}\n2,Bob,v,{WHEN}\n1,Ann,berlin,{WHEN}\n"
    assert take(checkins).tables.venues["name"].to_list() == ["", ""]


@pytest.mark.parametrize(
    "positions", [[(-74.0, 40.7)] * 5, [(13.4, 52.5)] * 7 + [(-122.4, 37.8)] * 3], ids=["new york", "worldwide"]
)
def test_swapped_positions_are_refused_even_where_most_are_possible(take, positions):
    with pytest.raises(Refusal, match=r"swapped.*“lon” as the latitude"):
        take(venues=venues_at(*positions))
    swapped = take(venues=venues_at(*positions), columns={"venues": {"lat": "lon", "lon": "lat"}})
    assert swapped.tables.venues.select("lon", "lat").rows() == positions


def test_positions_at_sea_are_pointed_out(take):
    assert any("at sea" in note for note in take(venues=venues_at((2.35, 48.86))).notes)


def test_an_id_too_long_to_index_is_set_aside(take):
    intake = take(f"{HEADER}{'é' * 200},v,{WHEN}\n{'e' * 201},v,{WHEN}\n")
    assert intake.set_aside["line"].to_list() == [3]


def test_friendships_that_match_nobody_are_refused_unless_they_join_a_data_set(take):
    friendships = "user_id,friend_id\n" + "".join(f"x0,x{n}\n" for n in range(1, 7))
    with pytest.raises(Refusal, match="match nobody"):
        take(f"{HEADER}u,v,{WHEN}\n", friendships=friendships)
    assert len(take(f"{HEADER}u,old,{WHEN}\n", friendships=friendships, known=known).tables.friendships) == 6


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"Cannot open gone\.csv"):
        read({"checkins": Source(tmp_path / "gone.csv", "gone.csv")})


def test_progress_only_rises(saved):
    steps = []
    sources = {"checkins": saved(f"{HEADER}u,old,{WHEN}\n"), "friendships": saved("1,2\n", "friends")}
    read(sources, known_venues=known, progress=lambda done, step: steps.append(done))
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_records_are_cleaned_like_files_and_never_refused_for_being_unusable():
    visit = {"user_id": 7, "venue_id": "old", "time": "2024-01-05 12:00"}
    records = {
        "checkins": [
            visit,
            visit,
            visit | {"venue_id": "new"},
            {"user_id": 8},
            "text",
            None,
            visit | {"venue_id": "?"},
        ],
        "venues": [{"venue_id": "new", "lat": 39.75, "lon": "-104.99", "categories": ["A|B"]}],
        "friendships": [],
    }
    intake = read_records(records, known_venues=known)
    assert [(venue, time.hour) for _, venue, time in intake.tables.checkins.rows()] == [("old", 11), ("new", 19)]
    assert intake.tables.venues.rows() == [("new", 39.75, -104.99, "", ["A|B"])]
    assert intake.set_aside["line"].to_list() == [4, 5, 6, 7]
    assert intake.set_aside["row"][0] == '{"user_id": 8}'
    assert intake.repeats == 1


def test_options_survive_json():
    options = Options(timezone="europe/paris", separator="tab", encoding="", columns={"venues": {"name": ""}})
    assert Options(**json.loads(json.dumps(asdict(options)))) == options
    assert (options.timezone, options.separator, options.encoding) == ("Europe/Paris", "\t", None)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("timezone", value) for value in ("Mars", "../x", "\0", 5)),
        *(("encoding", value) for value in ("klingon", "hex", "\0", "idna")),
        *(("columns", value) for value in ({"people": {}}, {"venues": {"size": "x"}}, {"venues": "x"})),
        ("date_order", "ymd"),
        ("separator", "ab"),
    ],
)
def test_a_bad_option_is_refused_by_name(option, value):
    with pytest.raises(Refusal) as refusal:
        Options(**{option: value})
    assert refusal.value.options == [option]


def test_a_preview_with_a_problem_still_shows_what_can_be_read(saved):
    shown = preview({"checkins": saved(f"Wer,Wo,Wann\nu,v,{WHEN}\n"), "venues": saved(b"%PDF-1.4", "menu")})
    assert "PDF" in shown.problem
    assert (shown.files[0].columns, shown.files[0].rows) == (["Wer", "Wo", "Wann"], [["u", "v", WHEN]])


def test_a_preview_of_a_files_start_leaves_open_what_the_rest_may_settle(saved, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 256)
    monkeypatch.setattr(previewing, "FIRST_ROWS", 5)
    checkins = HEADER + "".join(f"u{n},v99,01/02/2024\n" for n in range(99)) + "u,v99,01/22/2024\n"
    sources = {"checkins": saved(checkins), "venues": saved(venues_at(*[(48, 11)] * 100), "venues")}
    shown = preview(sources)
    assert (shown.problem, shown.complete) == (None, False)
    assert len(shown.checkins) == 0 < len(shown.points) < 100
    assert set(read(sources).tables.checkins["time"].dt.month()) == {1}


def test_the_reader_loads_nothing_heavy_until_it_is_needed():
    code = "import sys, locpromo.intake.reading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"django", "tzfpy", "fastexcel", "shapely", "charset_normalizer"} & set(loaded)
