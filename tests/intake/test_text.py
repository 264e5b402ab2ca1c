"""Separators, quoting, headers and encodings."""

import csv
import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from locpromo.errors import Refusal
from locpromo.intake import files
from locpromo.intake.reading import read_columns

WHEN = "2024-03-02T15:40:34Z"


def names(intake):
    return intake.tables.venues["name"].to_list()


@pytest.mark.parametrize("mark", [",", ";", "\t", "|", " ", ", ", "   "])
@pytest.mark.parametrize("header", [[], [["user_id", "venue_id", "time"]]])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends_are_found(take, mark, header, newline):
    text = newline.join(mark.join(row) for row in [*header, ["007", "v", WHEN], ["NA", "v", WHEN]])
    assert take(text).tables.checkins["user_id"].to_list() == ["007", "NA"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 30])
def test_encodings_are_found_however_late_they_show(take, monkeypatch, encoding, plain_rows):
    monkeypatch.setattr(files, "BLOCK_BYTES", 64)
    text = "id,lat,lon,name\n" + "".join(f"{n},48.1,11.5,Inn\n" for n in range(plain_rows)) + "v,48.1,11.5,Zoë’s Café"
    assert names(take(venues=text.encode(encoding)))[-1] == "Zoë’s Café"


def test_another_encoding_can_be_chosen(take):
    assert names(take(venues="id,lat,lon,name\nv,55.7,37.6,Кафе".encode("cp1251"), encoding="cp1251")) == ["Кафе"]


def test_stray_quotation_marks_are_kept_and_swallow_no_row(take):
    odd = ['"Joe', "Plain", 'Subs 12"', '"A" Train', 'The "B" Line']
    assert names(take(venues="".join(f"{n}\t{name}\t40.7\t-74.0\n" for n, name in enumerate(odd)))) == odd


def test_lines_are_counted_past_titles_blanks_and_quoted_line_breaks(take):
    intake = take(
        venues='Report\n\nid,name,lat,lon\na,"Two\nlines, here",48,11\n\nb,Short\nc,Inn,48,11\nd,A,B,48,11\ne,,4,1'
    )
    assert names(intake) == ["Two lines, here", "Inn", ""]
    assert intake.set_aside.select("line", "row").rows() == [(7, "b,Short"), (9, "d,A,B,48,11")]


def test_a_quotation_that_never_closes_costs_one_row(take):
    intake = take(f'user_id,venue_id,time\na,"v,{WHEN}\nb,v,{WHEN}\nc,v,{WHEN}\n')
    assert intake.tables.checkins["user_id"].to_list() == ["b", "c"]


def test_comments_above_a_snap_file_are_skipped(take):
    intake = take(
        friendships="# Undirected graph: edges.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n"
    )
    assert intake.tables.friendships.rows() == [("0", "1"), ("1", "2")]


@pytest.mark.parametrize("header", ["", "who,knows\n", "a,b\n", "Member 1,Member 2\n", "source,target\n"])
def test_any_two_columns_are_friendships(take, header):
    assert take(friendships=header + "u1,u2\nu3,u4\n").tables.friendships.rows() == [("u1", "u2"), ("u3", "u4")]


def test_values_that_look_like_column_names_are_not_a_header(take):
    assert names(take(venues="1,48.1,11.5,Inn,Bar\n2,48.2,11.5,Store,Shop\n")) == ["Inn", "Store"]


def test_unknown_columns_are_listed_and_can_be_chosen(take):
    text = f"Wer,Wo,Wann\nu,v,{WHEN}\n"
    with pytest.raises(Refusal, match=r"“Wer”, “Wo”, “Wann”.*Choose the column") as refusal:
        take(text)
    assert refusal.value.options == ["columns.checkins.user_id"]
    assert len(take(text, columns={"checkins": {"user_id": "wer", "venue_id": "Wo"}}).tables.checkins) == 1


def test_columns_with_no_header_are_chosen_by_number(take):
    chosen = {"time": "column 1", "venue_id": "column 2", "user_id": "column 4"}
    assert take(f"{WHEN},v,9.50,u\n", columns={"checkins": chosen}).tables.checkins["user_id"].to_list() == ["u"]


def test_read_columns_keeps_order_repeats_and_lines(saved):
    source = saved("Venue ID;x;seed_id\nv;;007\n\nv;;007\n;;7\n")
    assert read_columns(source, ["seed_id", "venue_id"]).rows() == [(2, "007", "v"), (4, "007", "v"), (5, "7", "")]
    with pytest.raises(Refusal, match="needs the columns friend_id"):
        read_columns(source, ["friend_id"])


# A value whose lines would each fill a row looks just like two stray quotation marks, and is read as those.
VALUES = st.text('a", \né', max_size=6).filter(
    lambda value: not re.fullmatch(r"[^,]*,[^,]*\n(.*\n)*[^,]*,[^,]*", value)
)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(VALUES, min_size=1, max_size=12), st.sampled_from([16, 28, 4096]))
def test_splitting_agrees_with_the_csv_module_wherever_blocks_end(saved, monkeypatch, values, block):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    text = io.StringIO()
    csv.writer(text).writerows([("key", "value", "end"), *((n, value, n) for n, value in enumerate(values))])
    assert read_columns(saved(text.getvalue()), ["key", "value"])["value"].to_list() == [v.strip() for v in values]
