import gzip
import json
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from locpromo.demo import generate
from locpromo.errors import Refusal
from locpromo.intake.layouts import FIELDS
from locpromo.intake.options import Source
from locpromo.intake.previewing import preview
from locpromo.intake.reading import guess_role, read, read_records
from locpromo.intake.writing import write

quickly = settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))

AWKWARD = [*",;|\t\n\r\"'[]{}#=\\ \0\ufeff\u2028é", "NA", "007", "lat", "user_id", "time", "null", "x^", "e\u0301"]
TEXT = st.text(max_size=8) | st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2025, 1, 1), timezones=st.just(UTC)).map(datetime.isoformat)
DETAILS = {
    "lat": st.floats(-59, 90),
    "lon": st.floats(-180, 180),
    "name": TEXT,
    "categories": st.lists(TEXT, max_size=3),
}


def read_back(tables, folder):
    write(tables, folder)
    return read({role: Source(folder / f"{role}.csv", role) for role in FIELDS})


def assert_unchanged(intake, tables):
    assert (intake.reasons, intake.repeats) == ({}, 0)
    for role in FIELDS:
        assert getattr(intake.tables, role).rows() == getattr(tables, role).rows()


@quickly
@given(
    st.lists(
        st.fixed_dictionaries({"user_id": TEXT, "venue_id": TEXT, "time": MOMENTS, **DETAILS}), min_size=1, max_size=6
    ),
    st.lists(st.fixed_dictionaries({"user_id": TEXT, "friend_id": TEXT}), max_size=4),
)
def test_whatever_was_taken_in_is_exported_and_read_back_unchanged(tmp_path, checkins, friendships):
    tables = read_records({"checkins": checkins, "friendships": friendships}).tables
    assume(len(tables.checkins))
    assert_unchanged(read_back(tables, tmp_path), tables)


def test_a_generated_city_is_read_back_unchanged(tmp_path):
    tables = generate(people=150)
    assert_unchanged(read_back(tables, tmp_path), tables)


def test_a_folder_that_cannot_be_written_is_refused(saved):
    with pytest.raises(Refusal, match="Cannot write"):
        write(generate(people=5), saved("a file").path)


SAMPLES = sorted({path.read_bytes() for path in Path(__file__).parent.glob("cases/*/*") if path.name != "case.json"})
PIECES = st.binary(max_size=6) | st.sampled_from([*AWKWARD, "9" * 30, "1e999", "٣", "\\ud800", "^.*$"]).map(str.encode)


@st.composite
def damaged(draw):
    content = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, 120) | st.integers(0, len(content)))
        content = content[:start] + draw(PIECES) + content[start + draw(st.sampled_from([0, 1, 3, 10_000])) :]
    return draw(st.sampled_from([bytes, gzip.compress]))(content)


def anywhere(ids):
    return pl.DataFrame({"venue_id": ids}).with_columns(lat=39.75, lon=-104.99)


def assert_clean(tables):
    for role in FIELDS:
        table = getattr(tables, role)
        assert table.schema == getattr(type(tables)(), role).schema
        assert not any(table.null_count().row(0))
        assert "\\x00" not in repr(table.rows()).replace("\\\\", "")


@settings(quickly, max_examples=60)
@given(damaged() | st.lists(PIECES, max_size=30).map(b"".join), st.sampled_from(list(FIELDS)))
def test_any_bytes_give_clean_tables_or_a_refusal(saved, content, role):
    source = saved(content)
    sources = {guess_role(source) or role: source}
    json.dumps(asdict(preview(sources, known_venues=anywhere)), allow_nan=False)
    with suppress(Refusal):
        assert_clean(read(sources, known_venues=anywhere).tables)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | MOMENTS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
RECORDS = st.dictionaries(st.sampled_from([*FIELDS["checkins"], "friend_id"]), VALUES, min_size=4) | VALUES


@quickly
@given(st.dictionaries(st.sampled_from(list(FIELDS)), st.lists(RECORDS, max_size=3)))
def test_any_records_give_clean_tables_or_a_refusal(records):
    with suppress(Refusal):
        assert_clean(read_records(records, known_venues=anywhere).tables)
