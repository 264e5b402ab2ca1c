"""The reader behind upload, the API and the command line. docs/formats.md says what it takes."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake.cleaning import KnownVenues, ReadResult, TableCleaner
from locpromo.intake.files import File
from locpromo.intake.formats import open_sheets
from locpromo.intake.json_files import record_batch
from locpromo.intake.layouts import FIELDS, normalise_name
from locpromo.intake.mapping import MappedSheet, map_sources, role_of
from locpromo.intake.options import Options, Source
from locpromo.intake.sheets import Sheet
from locpromo.intake.values import tidy_ids
from locpromo.progress import Progress, silent

_DEFAULTS = Options()


def read(
    sources: dict[str, Source],
    options: Options = _DEFAULTS,
    known_venues: KnownVenues | None = None,
    progress: Progress = silent,
) -> ReadResult:
    """Read files into clean tables. Their roles are "checkins", "venues" and "friendships", and any may be missing."""
    sheets, passed_over = map_sources(sources, options)
    intake = TableCleaner(sheets, options, known_venues, progress).run()
    return replace(intake, notes=[mapped.note for mapped in sheets] + passed_over + intake.notes)


def read_records(
    records: dict[str, list[dict[str, Any]]],
    options: Options = _DEFAULTS,
    known_venues: KnownVenues | None = None,
    unclear_ids: Collection[str] = (),
) -> ReadResult:
    """Read objects whose keys are FIELDS into clean tables.

    Unusable ones are set aside, however many they are, and so are those of the people in `unclear_ids`.
    """

    def batches(role: str, wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
        yield record_batch(enumerate(records[role], 1), wanted, role)

    sheets = []
    for role, items in records.items():
        if role not in FIELDS or not isinstance(items, list):
            raise Refusal(f"A batch holds lists called {', '.join(FIELDS)}, and “{role}” is not one.")
        keys = set().union(*(item for item in items if isinstance(item, dict)))
        keys |= {"lat", "lon"} if role == "venues" or keys & {"lat", "lon"} else set()
        columns = {name: name for name, field in FIELDS[role].items() if field.required or name in keys}
        sheet = Sheet(File(Path(), role), role, role, "JSON", pl.DataFrame(), partial(batches, role), unit="record")
        sheets += [MappedSheet(sheet, role, columns)] if items else []
    return TableCleaner(sheets, options, known_venues, refuse_mostly_unusable=False, unclear_ids=unclear_ids).run()


def read_columns(source: Source, names: list[str]) -> pl.DataFrame:
    """Read `line` and the named columns as text, in file order. An empty value becomes an empty text."""
    sheets, _ = open_sheets(source, _DEFAULTS, names)
    for sheet in sheets:
        columns = {normalise_name(column): column for column in reversed(sheet.columns)}
        if not sheet.has_header and len(sheet.columns) == len(names):
            columns = dict(zip(map(normalise_name, names), sheet.columns, strict=True))
        if all(normalise_name(name) in columns for name in names):
            break
    else:
        raise Refusal(f"{source.name} needs the columns {', '.join(names)}. It has {', '.join(sheet.columns[:20])}.")
    batches = [pl.DataFrame(schema={"line": pl.Int64} | dict.fromkeys(names, pl.String))]
    for batch in sheet.batches({name: columns[normalise_name(name)] for name in names}):
        if len(broken := batch.filter("broken")):
            raise Refusal(f"{sheet.name}, {sheet.unit} {broken['line'][0]}: the row does not split into the columns.")
        batches.append(batch.select(pl.col("line").cast(pl.Int64), *(tidy_ids(batch[name]) for name in names)))
    return pl.concat(batches).fill_null("")


def guess_role(source: Source) -> str | None:
    """Tell from its content which table a file holds. One that holds several goes in as check-ins."""
    try:
        roles = {role_of(sheet, _DEFAULTS) for sheet in open_sheets(source, _DEFAULTS)[0]}
    except Refusal:
        return None
    return next((role for role in FIELDS if role in roles), None)
