"""A look at the start of some files, before anything is stored."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from locpromo.errors import Refusal
from locpromo.intake.cleaning import KnownVenues, TableCleaner
from locpromo.intake.mapping import MappedSheet, map_sources
from locpromo.intake.options import Options, Source
from locpromo.intake.tables import Tables

FIRST_ROWS = 20_000
SHOWN_ROWS = 8
MAX_MAP_POINTS = 2000
_DEFAULTS = Options()


@dataclass(frozen=True)
class FilePreview:
    """How one table will be read, with its first rows as they are in the file."""

    role: str
    name: str
    format: str
    layout: str | None
    columns: list[str]
    mapping: dict[str, str]  # field to column
    rows: list[list[str]]


@dataclass(frozen=True)
class Preview:
    """How some files will be read, or why they cannot be."""

    files: list[FilePreview]  # one for each table found, so an archive can give several
    checkins: list[dict[str, str]]  # user_id, venue_id, venue (its name) and time, in UTC
    points: list[list[float]]  # lon, lat
    notes: list[str]
    problem: str | None  # why importing would be refused
    complete: bool = False  # whether the files were read to their ends
    problem_options: list[str] = field(default_factory=list)  # those that would mend the problem


def preview(
    sources: dict[str, Source],
    options: Options = _DEFAULTS,
    known_venues: KnownVenues | None = None,
    check: Callable[[Tables], object] | None = None,
) -> Preview:
    """Read the start of some files. `check` may refuse their tables, as whatever stores them would."""
    try:
        sheets, notes = map_sources(sources, options)
    except Refusal as refusal:
        return Preview(_readable(sources, options), [], [], [], str(refusal), problem_options=refusal.options)
    files = [_shown(mapped) for mapped in sheets]
    cleaning = TableCleaner(sheets, options, known_venues, first_rows=FIRST_ROWS)
    try:
        intake = cleaning.run()
    except Refusal as refusal:
        return Preview(files, [], [], notes, str(refusal), problem_options=refusal.options)
    notes += intake.notes
    if cleaning.cut_short:
        notes.append("This shows only the start of the files. The import checks every row.")
    else:
        notes += [f"To be set aside ({count:,}): {reason}." for reason, count in intake.reasons.items()]
    venues, first = intake.tables.venues, intake.tables.checkins.head(SHOWN_ROWS)
    first = first.join(venues.select("venue_id", venue="name"), on="venue_id", how="left", maintain_order="left")
    checkins = first.with_columns(first["time"].dt.to_string("%Y-%m-%dT%H:%M:%SZ")).fill_null("").to_dicts()
    if venues.is_empty() and known_venues:
        venues = known_venues(intake.tables.checkins["venue_id"].unique().head(MAX_MAP_POINTS))
    points = venues.gather_every(len(venues) // MAX_MAP_POINTS + 1).select("lon", "lat").rows()
    shown = Preview(files, checkins, [list(point) for point in points], notes, None, not cleaning.cut_short)
    try:
        if check:
            check(intake.tables)
    except Refusal as refusal:
        return replace(shown, problem=str(refusal), problem_options=refusal.options)
    return shown


def _readable(sources: dict[str, Source], options: Options) -> list[FilePreview]:
    """Preview the files that can be opened, where some cannot."""
    files = []
    for role, source in sources.items():
        with suppress(Refusal):
            sheets, _ = map_sources({role: source}, replace(options, sheet=None))
            files += [_shown(mapped) for mapped in sheets if mapped.role == role or mapped.role not in sources]
    return files


def _shown(mapped: MappedSheet) -> FilePreview:
    sheet, layout = mapped.sheet, mapped.layout.label if mapped.layout else None
    rows = [[(cell or "").replace("\0", "")[:200] for cell in row] for row in sheet.sample.head(SHOWN_ROWS).iter_rows()]
    return FilePreview(mapped.role, sheet.name, sheet.description, layout, sheet.columns, mapped.columns, rows)
