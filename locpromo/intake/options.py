"""What the analyst hands the reader."""

import zoneinfo
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake.layouts import FIELDS

TEXT_OPTIONS = ("timezone", "date_order", "encoding", "separator", "sheet")
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}  # the rarest in values first


@dataclass(frozen=True)
class Source:
    """A file to read."""

    path: Path
    name: str  # what messages call the file


@dataclass(frozen=True)
class Options:
    """How to read files. Whatever is None or blank is worked out from them."""

    timezone: str | None = None  # of times that name none
    date_order: str | None = None  # "dmy" or "mdy"
    encoding: str | None = None
    separator: str | None = None  # a character, or a name in SEPARATORS
    sheet: str | None = None  # of a workbook, or a member of an archive
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # role, field, column; "" for no column

    def __post_init__(self) -> None:
        for name in TEXT_OPTIONS:
            if not isinstance(getattr(self, name), str | None):
                raise Refusal(f"The {name.replace('_', ' ')} must be text.", options=[name])
            object.__setattr__(self, name, getattr(self, name) or None)
        if self.timezone:
            if not (zone := zone_named(self.timezone)):
                raise Refusal(
                    f"“{self.timezone}” is no time zone. Give one such as UTC or Europe/Paris.", options=["timezone"]
                )
            object.__setattr__(self, "timezone", zone)
        if self.date_order not in (None, "dmy", "mdy"):
            raise Refusal("The date order is dmy for day first, or mdy for month first.", options=["date_order"])
        if self.encoding:
            try:
                b"text".decode(self.encoding, "replace")
            except (LookupError, ValueError):
                raise Refusal(
                    f"“{self.encoding}” is no encoding. Give one such as cp1252.", options=["encoding"]
                ) from None
        if self.separator:
            named = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t"}
            mark = named.get(self.separator.lower(), self.separator)
            if len(mark) > 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise Refusal("The separator is one punctuation mark, or the word tab or space.", options=["separator"])
            object.__setattr__(self, "separator", mark)
        self._check_columns()

    def _check_columns(self) -> None:
        if not isinstance(self.columns, dict) or not all(isinstance(each, dict) for each in self.columns.values()):
            raise Refusal("Choose a column by its table and field.", options=["columns"])
        for role, chosen in self.columns.items():
            if role not in FIELDS:
                raise Refusal(f"There is no table “{role}”. The tables are {', '.join(FIELDS)}.", options=["columns"])
            for name, column in chosen.items():
                if name not in FIELDS[role] or not isinstance(column, str):
                    raise Refusal(
                        f"Cannot set {role}.{name}. Name a column for {', '.join(FIELDS[role])}.", options=["columns"]
                    )


def zone_named(name: str) -> str | None:
    """Return the time zone database's spelling of a name in any letter case, or None."""
    if is_zone(name):
        return name
    return next(
        (zone for zone in zoneinfo.available_timezones() if zone.lower() == name.lower() and is_zone(zone)), None
    )


def is_zone(name: str) -> bool:
    """Say whether both Python and Polars know a time zone by this name."""
    try:
        zoneinfo.ZoneInfo(name)
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(name)
    except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
        return False
    return True
