"""Reading a table's rows into typed columns, and accounting for those that cannot be used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import polars as pl

from locpromo.intake import limits
from locpromo.intake.mapping import MappedSheet
from locpromo.intake.sheets import check_height
from locpromo.intake.times import parse_times, with_clock
from locpromo.intake.values import parse_lists, parse_positions, tidy_ids

ROW_CHARACTERS = 2000  # of a row that is set aside
QUOTED_CHARACTERS = 100


class RowProblem(Enum):
    """Why a row is set aside, what to do if that befalls most of a file, and with which options."""

    BROKEN = "the row does not split into the file's columns", "Check the separator and the quoting.", "separator"
    NO_PERSON = "no person id", "Choose the column.", "columns.{role}.user_id"
    NO_FRIEND = "no friend id", "Choose the column.", "columns.{role}.friend_id"
    NO_VENUE = "no venue id", "Choose the column.", "columns.{role}.venue_id"
    LONG_ID = f"an id is longer than {limits.ID_CHARACTERS} characters", "Choose the columns of the ids.", "columns"
    ROUNDED_ID = "an id was rounded to a number such as 9.01E+15", "Save the file again with its ids as text."
    NO_TIME = (
        "the date and time cannot be read",
        "Choose the column or the date order, or write times like 2024-03-02 15:40.",
        "columns.{role}.time",
        "date_order",
    )
    CUT_OFF = "the file seems to end in the middle of this row", "Download or save it again."
    ODD_ZONE = "the time zone's abbreviation is not the venue's", "Choose the time zone that it means.", "timezone"
    ODD_TIME = (
        f"the time is before {limits.FIRST_YEAR} or in the future",
        "Choose the column or the date order.",
        "columns.{role}.time",
        "date_order",
    )
    NO_POSITION = (
        "the venue has no usable position",
        "Give latitude and longitude in degrees, other than 0, 0, or choose their columns.",
        "columns.{role}.lat",
        "columns.{role}.lon",
    )
    UNKNOWN_VENUE = (
        "unknown venue",
        "Its id must match one in the venues file or the data set, or else the row must give a latitude and longitude. "
        "Add the venues, or choose the column of their ids.",
        "columns.venues.venue_id",
    )
    OWN_FRIEND = "a person is their own friend", "Choose the column.", "columns.{role}.friend_id"
    UNCLEAR_PERSON = (
        "the id was erased or opted out in a data set that may hold the same people",
        "Say whether it does.",
    )

    def __init__(self, reason: str, advice: str, *options: str) -> None:
        self.reason, self.advice, self.options = reason, advice, options


REASONS = pl.Enum([problem.reason for problem in RowProblem])
SET_ASIDE = pl.Schema({"file": pl.String(), "line": pl.Int64(), "reason": pl.String(), "row": pl.String()})
USABLE = pl.col("reason").is_null()
_ROUNDED = r"^(?:[0-9](?:\.[0-9]+)?[eE]\+[0-9]{2}|[0-9]{16,}\.0)$"
_MISSING = {"user_id": RowProblem.NO_PERSON, "venue_id": RowProblem.NO_VENUE, "friend_id": RowProblem.NO_FRIEND}


def mark_unusable(rows: pl.DataFrame, *faults: tuple[RowProblem, pl.Expr | pl.Series]) -> pl.DataFrame:
    """Give each row that has no reason yet the first whose condition holds."""
    reasons = (pl.when(condition).then(pl.lit(problem.reason, REASONS)) for problem, condition in faults)
    return rows.with_columns(pl.coalesce("reason", *reasons))


@dataclass(frozen=True)
class TableSheets:
    """The sheets of one table. Its rows carry `sheet`, a position among these, with `line` and `reason`."""

    sheets: list[MappedSheet]

    def batches(self, people: pl.Series | None = None) -> Iterator[tuple[MappedSheet, pl.DataFrame]]:
        """Yield batches of typed rows. Lists of friends, which can be vast, are narrowed to `people`."""
        height = 0
        for number, mapped in enumerate(self.sheets):
            for batch in mapped.sheet.batches(mapped.columns):
                batch = batch.drop("row").with_columns(sheet=pl.lit(number, pl.UInt16), reason=pl.lit(None, REASONS))
                if mapped.role == "friendships" and mapped.list_separator:
                    batch = _one_friend_a_row(batch, mapped.list_separator, people)
                check_height(mapped.sheet.name, height := height + len(batch))
                yield mapped, _typed(batch)

    def texts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Describe some rows as SET_ASIDE. Their text is read again: keeping it would double the memory."""
        frames = [SET_ASIDE.to_frame()]
        for (number,), wanted in rows.select("sheet", "line", "reason").partition_by("sheet", as_dict=True).items():
            sheet, wanted = self.sheets[number].sheet, wanted.sort("line")
            for batch in sheet.batches({}):
                if batch.is_empty():
                    continue
                count = wanted["line"].search_sorted(batch["line"][-1], side="right")
                here, wanted = wanted[:count], wanted[count:]
                text = pl.col("row").str.head(ROW_CHARACTERS).str.replace_all(r"\x00", "")
                here = here.join(batch, on="line", how="left", maintain_order="left")
                frames.append(here.select(pl.lit(sheet.name).alias("file"), "line", "reason", text).cast(SET_ASIDE))
                if wanted.is_empty():
                    break
        return pl.concat(frames)

    def quote(self, rows: pl.DataFrame) -> str:
        """Say where the first of some rows is, and quote it."""
        sheet, text = self.sheets[rows["sheet"][0]].sheet, " ".join(self.texts(rows[:1])["row"].fill_null(""))
        text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
        if len(text) > QUOTED_CHARACTERS:  # between two values, since half an id would not be recognised as erased
            text = re.sub(r"[^,;| ]*$", "…", text[:QUOTED_CHARACTERS], count=1)
        return f"{sheet.name}, {sheet.unit} {rows['line'][0]} (“{text}”)"


def _one_friend_a_row(batch: pl.DataFrame, separator: str, people: pl.Series | None) -> pl.DataFrame:
    friends = parse_lists(batch["friend_id"].replace("None", None), separator)
    batch = batch.with_columns(friend_id=friends).explode("friend_id")
    batch = batch.with_columns(pl.col("friend_id").str.strip_chars())
    batch = batch.filter((pl.col("friend_id") != "") | pl.col("broken"))
    return batch if people is None else batch.filter(pl.col("friend_id").is_in(people.implode()) | pl.col("broken"))


def _typed(batch: pl.DataFrame) -> pl.DataFrame:
    ids = [field for field in _MISSING if field in batch]
    batch = mark_unusable(
        batch.with_columns(tidy_ids(batch[field]) for field in ids),
        (RowProblem.BROKEN, pl.col("broken")),
        *((_MISSING[field], pl.col(field).is_null()) for field in ids),
        (RowProblem.LONG_ID, pl.any_horizontal(pl.col(ids).str.len_chars() > limits.ID_CHARACTERS)),
        (RowProblem.ROUNDED_ID, pl.any_horizontal(pl.col(ids).str.contains(_ROUNDED))),
    )
    if "lat" in batch or "position" in batch:
        batch = batch.with_columns(parse_positions(batch))
    if "time" in batch:
        times = parse_times(with_clock(batch["time"], batch["clock"]) if "clock" in batch else batch["time"])
        batch = batch.with_columns(times)
    return batch.drop("broken", "position", "clock", strict=False)
