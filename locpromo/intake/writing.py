"""Tables as files, which the reader takes back unchanged."""

from pathlib import Path

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake.tables import CHECKINS, FRIENDSHIPS, VENUES, Tables
from locpromo.intake.values import CATEGORY_MARKS
from locpromo.spreadsheets import has_formulas, to_typed_file

TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"


def write(tables: Tables, folder: Path, *, spreadsheet: bool = False) -> None:
    """Write checkins.csv, venues.csv and friendships.csv, in UTF-8 and with times in UTC.

    For a `spreadsheet`, a table that it would find formulas in is written in a format that says they are text.
    """
    categories = pl.col("categories")
    joined = categories.list.join("|")
    # Joined by bars, some names would not split back, so such a venue's are written as a JSON list.
    awkward = categories.list.join("").str.contains(f"[{CATEGORY_MARKS}]") | joined.str.starts_with("[")
    as_json = pl.struct(categories).struct.json_encode().str.strip_prefix('{"categories":').str.strip_suffix("}")
    venues = tables.venues.select(*VENUES).with_columns(categories=pl.when(awkward).then(as_json).otherwise(joined))
    files = {
        "checkins": tables.checkins.select(*CHECKINS),
        "venues": venues.with_columns(pl.col("name", "categories").replace("", None)),
        "friendships": tables.friendships.select(*FRIENDSHIPS),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in files.items():
            if spreadsheet and has_formulas(table):
                texts = table.with_columns(pl.col(pl.Datetime).dt.to_string(TIME_FORMAT)).cast(pl.String)
                to_typed_file(texts, name).save(folder, name)
            else:
                _write_csv(table, folder / f"{name}.csv")
    except OSError as error:
        raise Refusal(f"Cannot write to {folder}: {error.strerror or error}.") from None


def _write_csv(table: pl.DataFrame, path: Path) -> None:
    # A lone quoted value that spans lines can look like two stray quotation marks. Among others it cannot.
    spans_lines = any(table.select(pl.col(pl.String).str.contains("\n", literal=True).any()).row(0))
    with path.open("wb") as file:
        table.write_csv(file, datetime_format=TIME_FORMAT, quote_style="always" if spans_lines else "necessary")


def write_parquet(tables: Tables, folder: Path) -> None:
    """Write the tables as Parquet, for an exact copy. No spreadsheet opens it, so formulas can stay."""
    for name, table in vars(tables).items():
        table.write_parquet(folder / f"{name}.parquet")
