"""Tables for people to open in a spreadsheet, which must not run anyone's text as a formula.

CSV cannot mark a cell as text, other than by altering it. So a table whose ids look like formulas, as +33612345678
and @anna do, goes out in a format that can.
"""

import io
from dataclasses import dataclass
from pathlib import Path

import polars as pl

# A spreadsheet runs a cell that begins with one of these, even after blanks.
FORMULA_START = r"(?:\s*[=+\-@＝＋－＠]|[\t\r\n])"
SHEET_ROWS = 2**20 - 1  # below the header
MEDIA_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".parquet": "application/vnd.apache.parquet",
}


@dataclass(frozen=True)
class Spreadsheet:
    """A table's file, in memory."""

    content: bytes
    suffix: str

    @property
    def media_type(self) -> str:
        return MEDIA_TYPES[self.suffix]

    def save(self, folder: Path, stem: str) -> Path:
        """Write the file into a folder, and return its path."""
        path = folder / f"{stem}{self.suffix}"
        path.write_bytes(self.content)
        return path


def to_spreadsheet(frame: pl.DataFrame) -> Spreadsheet:
    """Write a table as CSV, unless that would alter or run a value in a column of ids, whose name ends in `_id`."""
    if has_formulas(frame.select(pl.col("^.*_id$"))):
        return to_typed_file(frame, "Table")
    return Spreadsheet(to_csv(frame).encode(), ".csv")


def has_formulas(frame: pl.DataFrame) -> bool:
    """Say whether a spreadsheet would run any of a table's text, were it CSV."""
    return any(column.str.contains(f"^{FORMULA_START}").any() for column in frame.select(pl.col(pl.String)))


def to_typed_file(frame: pl.DataFrame, title: str) -> Spreadsheet:
    """Write a table with its text typed as text: as a workbook, or as Parquet if no sheet could hold it."""
    content = io.BytesIO()
    if len(frame) > SHEET_ROWS:
        frame.write_parquet(content)
        return Spreadsheet(content.getvalue(), ".parquet")
    from xlsxwriter import Workbook

    with Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(title)
        sheet.add_write_handler(str, type(sheet).write_string)  # `write` would look for formulas and links
        for number, column in enumerate(frame):
            values = column.cast(pl.String) if column.dtype.is_temporal() else column
            sheet.write_column(0, number, [column.name, *values])
        sheet.set_column(0, frame.width - 1, 24)
    return Spreadsheet(content.getvalue(), ".xlsx")


def to_csv(frame: pl.DataFrame) -> str:
    """Write CSV with an apostrophe before any text that would be taken for a formula.

    It has a byte-order mark, without which Excel does not read UTF-8.
    """
    return "\ufeff" + frame.with_columns(pl.col(pl.String).str.replace(f"^({FORMULA_START})", "'$1")).write_csv()
