"""A table as text, whatever format it came in, and how to find its header."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake import limits
from locpromo.intake.files import File, NoTable
from locpromo.intake.layouts import normalise_name

SAMPLE_ROWS = 200
TITLE_ROWS = 40  # how far down a header may be

# Given {name: column}, blocks of rows: those columns as text under those names, with `line`, the row's text as `row`,
# and `broken` where the row could not be split into columns. Blank rows are left out.
Batches = Callable[[dict[str, str]], Iterator[pl.DataFrame]]


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table of text in a file, which can be read in batches any number of times."""

    file: File
    name: str  # what messages call it
    title: str  # its own name in a workbook or an archive
    format: str
    sample: pl.DataFrame  # the first rows of every column
    batches: Batches
    has_header: bool = True
    unit: str = "line"  # what `line` counts
    is_text: bool = True

    @property
    def columns(self) -> list[str]:
        return self.sample.columns

    @property
    def description(self) -> str:
        return f"{self.format} in {self.file.encoding_name}" if self.is_text else self.format


@dataclass(frozen=True)
class Header:
    """A sheet's column names, and where its data begins."""

    columns: list[str]
    skip: int  # rows before the data
    has_header: bool

    def sample(self, rows: list[list[str]]) -> pl.DataFrame:
        """Turn a sheet's first rows into a frame with these columns."""
        width = len(self.columns)
        cells = [(row + [""] * width)[:width] for row in rows[self.skip :] if any(row)]
        return pl.DataFrame(cells, dict.fromkeys(self.columns, pl.String), orient="row")


def count_known_names(row: list[str], names: Collection[str]) -> int:
    """Count the `names` in a row. One with a decimal number is data, even if a venue is called "Store"."""
    if any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in row):
        return 0
    return len({name for cell in row[: limits.COLUMNS] if (name := normalise_name(cell)) in names})


def find_header(rows: list[list[str]], names: Collection[str], file_name: str) -> Header:
    """Take as the header the row with the most known `names`, else a row of words above figures, else none."""
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise NoTable(f"{file_name} is empty.")
    best = max(filled[:TITLE_ROWS], key=lambda number: count_known_names(rows[number], names))
    has_header = count_known_names(rows[best], names) >= 2
    width = len(rows[best])
    if not has_header:
        filled = [number for number in filled if not rows[number][0].startswith("#")] or filled
        width = Counter(len(rows[number]) for number in filled).most_common(1)[0][0]
        usual = Counter(sum(map(bool, rows[number])) for number in filled).most_common(1)[0][0]
        best = next(number for number in filled if sum(map(bool, rows[number])) >= min(usual, 2))
        has_header = _is_words_above_figures(rows[best], [rows[number] for number in filled if number > best], names)
        if has_header:
            width = len(rows[best])
        else:
            best = filled[0]
            while width > 1 and not any(any(row[width - 1 :]) for row in rows):
                width -= 1
    check_width(file_name, width)
    columns: list[str] = []
    for number, cell in enumerate(rows[best] if has_header else [""] * width, 1):
        name = cell or f"column {number}"
        while name in columns:
            name += f" ({number})"
        columns.append(name)
    return Header(columns, best + 1 if has_header else best, has_header)


def _is_words_above_figures(first: list[str], rest: list[list[str]], names: Collection[str]) -> bool:
    if any(re.match(r"-?\d", cell) for cell in first) or {*first} & {cell for row in rest for cell in row if cell}:
        return False
    return count_known_names(first, names) > 0 or any(
        not re.search(r"\d", cell)
        and sum(bool(re.search(r"\d", "".join(row[number : number + 1]))) for row in rest) > 0.8 * len(rest)
        for number, cell in enumerate(first[: limits.COLUMNS])
    )


def check_width(name: str, width: int) -> None:
    """Refuse a sheet with too many columns."""
    if width > limits.COLUMNS:
        raise Refusal(f"{name} has more than the limit of {limits.COLUMNS:,} columns. Remove those not needed.")


def check_height(name: str, height: int) -> None:
    """Refuse a sheet with too many rows."""
    if height > limits.ROWS:
        raise Refusal(f"{name} has more than the limit of {limits.ROWS:,} rows. Import it in parts.")
