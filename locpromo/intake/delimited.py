"""CSV and its kin. Polars splits the lines; the few that break the rules of quoting are first put right here."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

import polars as pl

from locpromo.intake.files import File
from locpromo.intake.options import SEPARATORS
from locpromo.intake.sheets import SAMPLE_ROWS, TITLE_ROWS, Header, Sheet, count_known_names, find_header

QUOTED_LINES = 1000  # the most that one quoted value may span


def delimited_sheet(file: File, separator: str | None, names: Collection[str]) -> Sheet:
    """Open a text file as one sheet, working out its header, and its separator if none is given."""
    lines: list[str] = []
    for block in file.lines():
        lines += block["row"].head(SAMPLE_ROWS - len(lines)).str.head(50_000).to_list()
        if len(lines) == SAMPLE_ROWS:
            break
    mark = separator or max(SEPARATORS, key=lambda mark: _fit(lines, mark, names))
    top = pl.DataFrame({"row": lines}, {"row": pl.String}).with_row_index("line", 1)
    records = _records(top, mark, width=0)[0].select("line", "row")
    rows = [split(row, mark) for row in records["row"]]
    header = find_header(rows, names, file.name)
    first_line = (
        records["line"][header.skip - 1] + records["row"][header.skip - 1].count("\n") + 1 if header.skip else 1
    )

    def batches(wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
        held = top.clear()
        for block in file.lines():
            block = pl.concat([held, block.filter(pl.col("line") >= first_line)])
            whole, held = _records(block, mark, len(header.columns), more=True)
            yield _cells(whole, mark, header, wanted)
        if len(held):
            yield _cells(_records(held, mark, len(header.columns))[0], mark, header, wanted)

    label = f"{SEPARATORS.get(mark, mark)}-separated text"
    return Sheet(file, file.name, file.member or file.name, label, header.sample(rows), batches, header.has_header)


def _fit(lines: list[str], mark: str, names: Collection[str]) -> tuple[int, float]:
    """Score a separator: by the column names that it reveals, then by the share of lines that it splits alike."""
    rows = [split(line, mark) for line in lines[: 2 * TITLE_ROWS] if line.strip() and not line.startswith("# ")]
    known = max((count_known_names(row, names) for row in rows[:TITLE_ROWS] if len(row) > 1), default=0)
    alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0) / max(len(rows), 1)
    if mark == " ":  # any title or date has spaces, so they separate only where nothing else does
        return known if alike > 0.9 and not re.search(r"[\t;|,]", "".join(lines)) else 0, alike / 2
    return known if known >= 2 else 0, min(alike, 0.7)


def split(text: str, mark: str) -> list[str]:
    """Split a record into its values. A quotation mark is part of a value unless a pair encloses all of it."""
    if '"' not in text:
        return text.split() or [""] if mark == " " else [cell.strip(" \t") for cell in text.split(mark)]
    escaped = re.escape(mark)
    gap, end = ("", " +") if mark == " " else (" *+", escaped)
    cells = re.findall(rf'(?:{gap}"((?:[^"]|"")*+)"{gap}|([^{escaped}]*+)){end}', text + mark)
    return [(quoted.replace('""', '"') or bare).strip(" \t") for quoted, bare in cells]


def _records(lines: pl.DataFrame, mark: str, width: int, more: bool = False) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Join lines into whole records, each also as strictly quoted `csv`.

    With `more`, the last lines are returned apart if further ones may be needed to finish them.
    """
    text = lines["row"]
    if mark == " ":
        text = text.str.strip_chars().str.replace_all(r"\s+", " ")
    if not text.str.contains('"', literal=True).any():
        return lines.with_columns(csv=text), lines.clear()
    code = rf"\x{ord(mark):02x}"
    value = rf'(?:"(?:[^"]|"")*"|[^"{code}]*)'
    irregular = (~text.str.contains(rf"^{value}(?:{code}{value})*$")).arg_true()
    rows = dict(zip(irregular, text.gather(irregular), strict=True))
    unpaired = [number for number, row in rows.items() if row.count('"') % 2]
    continuations: set[int] = set()
    for start, stop in pairwise(unpaired):
        if start not in continuations and stop - start < QUOTED_LINES:
            span = text[start : stop + 1].to_list()
            if _is_one_record(span, mark, width):
                rows[start] = "\n".join(span)
                continuations.update(range(start + 1, stop + 1))
    end = len(lines)
    if more and unpaired and unpaired[-1] not in continuations and end - unpaired[-1] < QUOTED_LINES:
        end = unpaired[-1]
    strict = [mark.join('"' + cell.replace('"', '""') + '"' for cell in split(row, mark)) for row in rows.values()]
    records = lines.with_columns(
        row=text.clone().scatter(irregular, pl.Series(list(rows.values()), dtype=pl.String)),
        csv=text.clone().scatter(irregular, pl.Series(strict, dtype=pl.String)),
    )
    return records[:end].filter(~pl.int_range(pl.len()).is_in(list(continuations))), lines[end:]


def _is_one_record(span: list[str], mark: str, width: int) -> bool:
    """Say whether the first line opens a quoted value that the last closes, or the two marks are strays."""
    text, escaped = "\n".join(span), re.escape(mark)
    value = rf'(?: *+"(?:[^"]|"")*+"{"" if mark == " " else " *+"}|[^"\n{escaped}]*+)'
    if not re.fullmatch(rf"{value}(?:{escaped}{value})*+", text):
        return False
    widths = {line.count(mark) + 1 for line in span}
    return text.count('"') > 2 or len(widths) > 1 or widths == {1} or width not in (0, *widths)


def _cells(records: pl.DataFrame, mark: str, header: Header, wanted: dict[str, str]) -> pl.DataFrame:
    nothing = r'\s*(?:""\s*)?'
    records = records.filter(~pl.col("csv").str.contains(rf"^{nothing}(?:\x{ord(mark):02x}{nothing})*$"))
    width = len(header.columns)
    places = {name: header.columns.index(column) for name, column in wanted.items()}
    cells = pl.read_csv(
        b"\n" + records["csv"].str.join("\n").cast(pl.Binary).item() + b"\n",
        has_header=False,
        separator=mark,
        schema={str(place): pl.String for place in range(width + 1)},
        columns=sorted({*places.values(), width}),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )[1 : len(records) + 1]
    return cells.select(
        *records.select("line", "row"),
        broken=pl.col(str(width)).str.strip_chars().fill_null("") != "",
        **{name: pl.col(str(place)) for name, place in places.items()},
    )
