"""Which column holds which field, and which sheet holds which table."""

import re
from dataclasses import dataclass

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake.advice import Advice, column_option
from locpromo.intake.formats import open_sheets
from locpromo.intake.layouts import (
    FIELDS,
    FILE_NAMES,
    LAYOUTS,
    NOUNS,
    SYNONYMS,
    VALUE_PATTERNS,
    FileLayout,
    normalise_name,
)
from locpromo.intake.options import Options, Source
from locpromo.intake.sheets import Sheet
from locpromo.intake.times import parse_times


@dataclass(frozen=True, eq=False)
class MappedSheet:
    """A sheet, with the table that it holds and the column of each field."""

    sheet: Sheet
    role: str
    columns: dict[str, str]  # by field
    layout: FileLayout | None = None
    problem: Advice | None = None

    @property
    def list_separator(self) -> str | None:
        return self.layout.list_separator if self.layout else None

    @property
    def note(self) -> str:
        """The sentence that tells the user how the sheet is read."""
        layout = f", laid out as {self.layout.label}" if self.layout else ""
        taken = ", ".join(f"{field} from “{column}”" for field, column in self.columns.items() if field != column)
        taken = f"; {taken}" if taken and self.sheet.has_header else ""
        return f"{self.sheet.name}: {NOUNS[self.role]}, as {self.sheet.description}{layout}{taken}."


def map_sources(sources: dict[str, Source], options: Options) -> tuple[list[MappedSheet], list[str]]:
    """Choose the sheets to read, with notes on the rest. The check-ins' file may supply the other tables too."""
    if not sources or set(sources) - set(FIELDS):
        raise Refusal("Give a file of check-ins, of venues or of friendships.")
    chosen: list[MappedSheet] = []
    titles: dict[str, str] = {}
    unread: list[str] = []
    for role, source in sources.items():
        sheets, others = open_sheets(source, options)
        unread += others
        titles |= {sheet.name: sheet.title for sheet in sheets}
        named = [map_sheet(sheet, role, options) for sheet in sheets if is_called(sheet.title, options.sheet)]
        if len(sheets) == 1:
            chosen.append(map_sheet(sheets[0], role, options))
            continue
        if role != "checkins":
            named = [mapped for mapped in named if not mapped.problem or "checkins" not in sources]
        own = named or _holding(sheets, role, options) or [map_sheet(sheets[0], role, options)]
        chosen += own
        for other in FIELDS:
            if role == "checkins" and other not in sources:
                rest = [sheet for sheet in sheets if all(sheet is not mapped.sheet for mapped in chosen)]
                chosen += _holding(rest, other, options)
    if options.sheet and not any(is_called(title, options.sheet) for title in titles.values()):
        raise Refusal(
            f"There is no sheet “{options.sheet}”. There are: {_listed(list(titles.values()))}.", options=["sheet"]
        )
    unread += [name for name in titles if all(name != mapped.sheet.name for mapped in chosen)]
    note = Advice(f"Not read: {_listed(unread)}. To read one, choose it as the sheet.", "sheet")
    return chosen, [note] if unread else []


def is_called(title: str, name: str | None) -> bool:
    """Say whether a sheet has a name, in any letter case, with or without its folder."""
    return name is not None and name.lower() in (title.lower(), title.lower().rpartition("/")[2])


def _holding(sheets: list[Sheet], role: str, options: Options) -> list[MappedSheet]:
    """Map the sheets that hold a table. One that is only named so is kept too, so that its problem is told."""
    called = [sheet for sheet in sheets if _role_by_name(sheet) == role]
    fitting = [sheet for sheet in sheets if role_of(sheet, options) == role]
    unfit = [sheet for sheet in called if role_of(sheet, options) is None and role[:5] in normalise_name(sheet.title)]
    best = [sheet for sheet in fitting if sheet in called] or [s for s in fitting if not _role_by_name(s)] or fitting
    return [map_sheet(sheet, role, options) for sheet in best or unfit[:1]]


def _role_by_name(sheet: Sheet) -> str | None:
    title = sheet.title.lower().rpartition("/")[2]
    return next((role for role, pattern in FILE_NAMES.items() if re.search(pattern, title)), None)


def role_of(sheet: Sheet, options: Options) -> str | None:
    """Tell from a sheet's columns which table it holds, if any."""
    for role in ("checkins", "friendships", "venues"):
        mapped = map_sheet(sheet, role, options)
        # Any two columns can be read as friendships, so ask for more than that.
        doubtful = role == "friendships" and sheet.has_header and mapped.layout and not mapped.layout.named
        unplaced = role == "venues" and "lat" not in mapped.columns and "position" not in mapped.columns
        if not (mapped.problem or unplaced or (doubtful and _role_by_name(sheet) != role)):
            return role
    return None


def map_sheet(sheet: Sheet, role: str, options: Options) -> MappedSheet:
    """Find each field's column: as the user chose, else by its name, else by a known layout's order."""
    chosen, strangers = {}, []
    for field, name in options.columns.get(role, {}).items():
        matches = [column for column in sheet.columns if column == name] or [
            column for column in sheet.columns if column.lower() == name.strip().lower()
        ]
        chosen[field] = matches[0] if name and matches else ""
        strangers += [(field, name)] if name and not matches else []
    layout, by_field = _by_name(sheet, role, chosen) if sheet.has_header else (None, {})
    if not sheet.has_header or (role == "friendships" and len(by_field | chosen) < 2):
        layout, by_field = _by_position(sheet, role)
    by_field = {field: column for field, column in by_field.items() if column not in chosen.values()} | chosen
    columns = {field: by_field[field] for field in FIELDS[role] if by_field.get(field)}

    missing = [field for field, wanted in FIELDS[role].items() if wanted.required and field not in columns]
    if "position" not in columns and (role == "venues" or "lat" in columns or "lon" in columns):
        missing += [field for field in ("lat", "lon") if field not in columns]
    problem = None
    if strangers:
        field, name = strangers[0]
        problem = Advice(
            f"{sheet.name} has no column “{name}”. It has {_listed(sheet.columns)}.", column_option(role, field)
        )
    elif missing:
        label, option = FIELDS[role][missing[0]].label.lower(), column_option(role, missing[0])
        text = f"{sheet.name}: found no column for the {label} among {_listed(sheet.columns)}. Choose the column"
        unsplit = len(sheet.columns) == 1 and sheet.is_text
        problem = Advice(f"{text}, or the separator.", "separator", option) if unsplit else Advice(f"{text}.", option)
    return MappedSheet(sheet, role, columns, layout, problem)


def _by_name(sheet: Sheet, role: str, chosen: dict[str, str]) -> tuple[FileLayout | None, dict[str, str]]:
    names = {normalise_name(column): column for column in reversed(sheet.columns)}
    # A nested position keeps its meaning wherever it sits, as in "venue.location.lat".
    nested = {normalise_name(column.rpartition(".")[2]): column for column in reversed(sheet.columns)} | names
    by_field = dict(chosen)
    for field in sorted(FIELDS[role], key=lambda field: field not in ("position", "clock")):
        known = nested if field in ("lat", "lon", "position") else names
        free = [known[name] for name in SYNONYMS[role][field] if name in known and known[name] not in by_field.values()]
        if field in ("position", "clock"):
            free = [column for column in free if _looks_like(sheet.sample[column], field)]
        if field == "time" and len(free) != 1:
            free = _only_dates(sheet, free, [column for column in sheet.columns if column not in by_field.values()])
        if free and field not in chosen:
            by_field[field] = free[0]
    if "lat" in by_field and "lon" in by_field and "position" not in chosen:
        by_field.pop("position", None)
    if role == "checkins" and "name" not in chosen and _names_people(sheet, by_field):
        del by_field["name"]
    layouts = (each for each in LAYOUTS if each.named and each.role == role)
    layout = next((each for each in layouts if names.keys() >= set(each.columns.split())), None)
    return layout, by_field


def _only_dates(sheet: Sheet, named: list[str], unused: list[str]) -> list[str]:
    """Of several columns named like a time, keep those with dates. Of none, take the only one that spells dates."""
    dated = [column for column in unused if _looks_like(sheet.sample[column], "time")]
    if named:
        return [column for column in named if column in dated] or named
    spelled = [column for column in dated if sheet.sample[column].str.contains(r"\d[-/: ]\w").any()]
    return spelled if len(spelled) == 1 else []


def _names_people(sheet: Sheet, by_field: dict[str, str]) -> bool:
    """Say whether a flat file's "name" goes with the person. It must then never become a venue's name."""
    if not all(by_field.get(field) for field in ("user_id", "venue_id", "name")):
        return False
    person, venue, name = (sheet.sample[by_field[field]].to_list() for field in ("user_id", "venue_id", "name"))
    one_name_per_person = len({*zip(person, name, strict=True)}) == len({*person})
    return one_name_per_person and len({*zip(venue, name, strict=True)}) > len({*venue})


def _by_position(sheet: Sheet, role: str) -> tuple[FileLayout | None, dict[str, str]]:
    for layout in LAYOUTS:
        fields = layout.columns.split()
        if layout.role == role and not layout.named and len(fields) == len(sheet.columns):
            by_field = dict(zip(fields, sheet.columns, strict=True))
            if all(_looks_like(sheet.sample[column], field) for field, column in by_field.items()):
                return layout, by_field
    return None, {}


def _looks_like(values: pl.Series, field: str) -> bool:
    """Say whether at least half of a column's first values, blanks aside, look like a field's."""
    values = values.filter(values != "")
    if field == "time":
        fits = parse_times(values).select(pl.coalesce("time", "month_first").is_not_null()).to_series()
    elif field in VALUE_PATTERNS:
        fits = values.str.contains(VALUE_PATTERNS[field])
    else:
        return True
    return fits.sum() >= max(len(values) / 2, 1)


def _listed(names: list[str]) -> str:
    return ", ".join(f"“{name[:60]}”" for name in names[:20]) + (", …" if len(names) > 20 else "")
