"""Read, refresh and write the file that holds every figure of the README, docs/results.md and docs/speed.md."""

import json
import textwrap
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
DATA_FILE = ROOT / "docs/figures/measurements.toml"
HEADER = """\
# Every figure in the README, docs/results.md and docs/speed.md, with its method. After a change, run `make figures`.
# Three numbers in brackets are a value and its 95% interval. docs/figures/README.md says how to measure again.
"""
DIGITS = 4  # significant digits of a refreshed figure

Value = float | list[float] | str  # a number, a number with its interval, or words such as "past the limit"


class Key(NamedTuple):
    """What was measured: a cell of one table, on any network."""

    table: str
    row: str
    column: str


@dataclass
class Measurements:
    """The figures, and how each table of them was measured."""

    methods: dict[str, str]  # by table
    figures: dict[Key, dict[str, Value]]  # then by network

    @classmethod
    def load(cls, path: Path = DATA_FILE) -> "Measurements":
        """Read the data file."""
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        methods = {name: table.pop("method").strip() for name, table in tables.items()}
        figures = {
            Key(name, row, column): by_network
            for name, table in tables.items()
            for row, columns in table.items()
            for column, by_network in columns.items()
        }
        return cls(methods, figures)

    def save(self, path: Path = DATA_FILE) -> None:
        """Write the data file, with one line for each cell, so that a diff shows what moved."""
        path.write_text(HEADER + "\n".join(self._lines()) + "\n", encoding="utf-8")

    def rows(self, table: str) -> list[str]:
        """List a table's rows, in the file's order."""
        return list(dict.fromkeys(key.row for key in self.figures if key.table == table))

    def value(self, table: str, row: str, column: str, network: str) -> Value:
        """Return one figure as it is stored."""
        return self.figures[Key(table, row, column)][network]

    def number(self, table: str, row: str, column: str, network: str) -> float:
        """Return one figure without its interval."""
        value = self.value(table, row, column, network)
        return float(value[0] if isinstance(value, list) else value)

    def refresh(self, network: str, measured: dict[Key, Value]) -> list[Key]:
        """Replace a network's figures, and return those of the same tables that were not measured again.

        Only figures that the file has already are taken, so that it stays small and names no private network.
        """
        tables = {key.table for key in measured}
        known = [key for key, by_network in self.figures.items() if key.table in tables and network in by_network]
        if not any(key in measured for key in known):
            raise ValueError(f"{DATA_FILE.name} has none of these figures for a network called {network}.")
        for key in known:
            if key in measured:
                self.figures[key][network] = _rounded(measured[key])
        return [key for key in known if key not in measured]

    def _lines(self) -> Iterator[str]:
        for table, method in self.methods.items():
            yield f'\n[{table}]\nmethod = """\n{textwrap.fill(method, 120, break_on_hyphens=False)}\n"""'
            for row in self.rows(table):
                yield f"\n[{table}.{_toml(row)}]"
                for key, by_network in self.figures.items():
                    if (key.table, key.row) == (table, row):
                        values = ", ".join(f"{network} = {_toml(value)}" for network, value in by_network.items())
                        yield f"{_toml(key.column)} = {{ {values} }}"


def from_evaluation(cells: Iterable[dict[str, Any]]) -> dict[Key, Value]:
    """Convert what `locpromo evaluate --format json` prints. A figure that the data could not give is left out."""
    measured: dict[Key, Value] = {}
    for cell in cells:
        key = Key(cell["table"], cell["row"], cell["column"])
        if cell["text"] is not None:
            measured[key] = cell["text"]
        elif cell["low"] != cell["high"]:
            measured[key] = [cell["value"], cell["low"], cell["high"]]
        elif cell["value"] is not None:
            measured[key] = cell["value"]
    return measured


def _rounded(value: Value) -> Value:
    if isinstance(value, str | int):
        return value
    if isinstance(value, list):
        return [float(f"{number:.{DIGITS}g}") for number in value]
    return float(f"{value:.{DIGITS}g}")


def _toml(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers and lists are also TOML's
