"""Findings as plain data, which pages draw, the terminal prints and the API returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Series:
    """One curve, or one set of bars."""

    name: str
    x: list[float] | list[str]
    y: list[float]


@dataclass(frozen=True)
class Chart:
    """Series on shared axes."""

    key: str
    title: str
    note: str  # how to read it, in a sentence or two
    x_label: str
    y_label: str
    series: list[Series]  # a few hundred points each at most, all finite
    kind: Literal["line", "bar"] = "line"
    log_x: bool = False
    log_y: bool = False
    diagonal: bool = False  # draw y = x


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, where it has one. A figure that the data cannot give is None."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Row:
    """One line of a table."""

    name: str
    cells: dict[str, Estimate | str]  # by column heading


@dataclass(frozen=True)
class Table:
    """Rows of figures or words."""

    key: str
    title: str
    note: str
    rows: list[Row]
    row_label: str = "Model"


@dataclass(frozen=True)
class Report:
    """All that an evaluation found."""

    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def merge(reports: Iterable[Report]) -> Report:
    """Overlay reports: tables with one key pool their rows, and charts with one key their series.

    Series with one name are joined end to end, which makes a sweep's curves from the reports on each of its values.
    """
    tables: dict[str, Table] = {}
    charts: dict[str, Chart] = {}
    warnings: dict[str, None] = {}
    for report in reports:
        for table in report.tables:
            tables.setdefault(table.key, replace(table, rows=[])).rows.extend(table.rows)
        for chart in report.charts:
            charts.setdefault(chart.key, replace(chart, series=[])).series.extend(chart.series)
        warnings |= dict.fromkeys(report.warnings)
    return Report(list(tables.values()), [_joined(chart) for chart in charts.values()], list(warnings))


def _joined(chart: Chart) -> Chart:
    by_name: dict[str, Any] = {piece.name: Series(piece.name, [], []) for piece in chart.series}
    for piece in chart.series:
        by_name[piece.name].x.extend(piece.x)
        by_name[piece.name].y.extend(piece.y)
    return replace(chart, series=list(by_name.values()))
