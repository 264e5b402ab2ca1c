"""A copy of a file without some people, to be read with the same options as the file itself.

Text keeps its encoding, its separators and its line numbers, so that those options can still be corrected. A table in
any other format becomes Parquet, with every column as text.
"""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import polars as pl

from locpromo.intake.formats import open_sheets
from locpromo.intake.mapping import map_sheet, role_of
from locpromo.intake.mentions import IdMatcher, is_distinctive, pattern_of, values_in
from locpromo.intake.options import Options, Source
from locpromo.intake.sheets import Sheet
from locpromo.intake.values import tidy_ids


def find_people(source: Source, role: str, options: Options, recognise: IdMatcher) -> set[str]:
    """Find ids in a file's columns of people, and distinctive ones in any column."""
    user_ids: set[str] = set()
    for sheet, columns in _sheets(source, role, options):
        user_ids.update(filter(is_distinctive, recognise(pl.Series(sheet.columns))))
        for batch in sheet.batches({}):
            user_ids.update(filter(is_distinctive, recognise(values_in(batch["row"]).explode().drop_nulls())))
        for batch in sheet.batches(columns) if columns else ():
            user_ids.update(recognise(pl.concat([tidy_ids(batch[field]) for field in columns]).drop_nulls()))
    return user_ids


def write_without(source: Source, role: str, options: Options, user_ids: Collection[str], target: Path) -> None:
    """Copy a file without these people's rows. Their ids are cut out of other rows, such as lists of friends."""
    mention = pattern_of([user_id for user_id in user_ids if is_distinctive(user_id)])
    copies = {}
    for number, (sheet, columns) in enumerate(_sheets(source, role, options)):
        copies[sheet.title] = copy = target.with_name(f"{target.name}-{number}")
        own_lines = _own_lines(sheet, columns, user_ids, mention)
        (_copy_lines if sheet.unit == "line" else _copy_cells)(sheet, own_lines, mention, copy)
    if len(copies) == 1 and not options.sheet:
        copy.rename(target)
        return
    with zipfile.ZipFile(target, "w") as archive:
        for title, copy in copies.items():
            archive.write(copy, title)
            copy.unlink()


def _sheets(source: Source, role: str, options: Options) -> list[tuple[Sheet, dict[str, str]]]:
    """List each table in a file, with its columns of people by field."""
    sheets, _ = open_sheets(source, options)
    tables: list[tuple[Sheet, dict[str, str]]] = []
    for sheet in sheets:
        held = role if role and len(sheets) == 1 else role_of(sheet, options) or "checkins"
        columns = map_sheet(sheet, held, options).columns
        tables.append((sheet, {field: columns[field] for field in ("user_id", "friend_id") if field in columns}))
    return tables


def _own_lines(sheet: Sheet, columns: dict[str, str], user_ids: Collection[str], mention: re.Pattern[str]) -> set[int]:
    """Find these people's lines. Where no column is known to hold people, any mention makes a row theirs."""
    lines: set[int] = set()
    for batch in sheet.batches(columns):
        if columns:
            own = batch.filter(pl.any_horizontal(tidy_ids(batch[field]).is_in(list(user_ids)) for field in columns))
        else:
            own = batch.filter(pl.Series([bool(mention.search(row or "")) for row in batch["row"]], dtype=pl.Boolean))
        for line, row in own.select("line", "row").iter_rows():
            further_lines = row.count("\n") if sheet.unit == "line" else 0
            lines.update(range(line, line + further_lines + 1))
    return lines


def _copy_lines(sheet: Sheet, own_lines: set[int], mention: re.Pattern[str], target: Path) -> None:
    encoding = sheet.file.encoding or sheet.file.detected
    with target.open("w", encoding=encoding, errors="surrogateescape", newline="") as copy:
        for number, line in enumerate(sheet.file.exact_lines(), 1):
            copy.write(line[len(line.rstrip("\r\n")) :] if number in own_lines else mention.sub("", line))


def _copy_cells(sheet: Sheet, own_lines: set[int], mention: re.Pattern[str], target: Path) -> None:
    wanted = {str(number): column for number, column in enumerate(sheet.columns)}
    batches = [batch.remove(pl.col("line").is_in(list(own_lines))).select(*wanted) for batch in sheet.batches(wanted)]
    cells = pl.concat([pl.DataFrame(schema=dict.fromkeys(wanted, pl.String)), *batches]).rename(wanted)
    cut = pl.all().map_elements(lambda cell: mention.sub("", cell), return_dtype=pl.String)
    cells.select(cut).write_parquet(target)
