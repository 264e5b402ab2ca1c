"""Storing reports, and arranging them for reading: as tables, as rows of figures, and side by side."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import polars as pl

from apps.lab.models import Evaluation
from locpromo.engine import catalogue
from locpromo.engine.evaluation.study import EXPERIMENTS, Study
from locpromo.engine.report import Chart, Estimate, Report, Row, Series, Table, merge
from locpromo.web.tags import figure

FIGURES = {"table": str, "row": str, "column": str, "value": float, "low": float, "high": float, "text": str}


def to_json(report: Report) -> dict[str, Any]:
    """Turn a report into JSON. Cells become (heading, cell) pairs, since PostgreSQL would reorder an object's keys."""
    stored = asdict(report)
    for table in stored["tables"]:
        for row in table["rows"]:
            row["cells"] = list(row["cells"].items())
    return stored


def report_of(evaluation: Evaluation) -> Report:
    """Read an evaluation's stored report. It is empty until the job is done."""

    def read_row(name: str, cells: list) -> Row:
        return Row(name, {key: Estimate(**cell) if isinstance(cell, dict) else cell for key, cell in cells})

    stored = evaluation.report or asdict(Report())
    tables = [Table(**table | {"rows": [read_row(**row) for row in table["rows"]]}) for table in stored["tables"]]
    charts = [Chart(**chart | {"series": [Series(**each) for each in chart["series"]]}) for chart in stored["charts"]]
    return Report(tables, charts, stored["warnings"])


def side_by_side(evaluations: Sequence[Evaluation]) -> Report:
    """Merge evaluations' reports, so that each model's rows and series stand together, named for their evaluation."""
    merged = merge(_numbered(report_of(evaluation), evaluation.pk) for evaluation in evaluations)
    for members in [table.rows for table in merged.tables] + [chart.series for chart in merged.charts]:
        models = [member.name.rpartition(" · ")[0] for member in members]
        members.sort(key=lambda member: models.index(member.name.rpartition(" · ")[0]))
    return merged


def _numbered(report: Report, number: int) -> Report:
    """Add a number to the names of a report's rows and series, and drop its notes, which hold for it alone."""

    def renamed(members: list) -> list:
        return [replace(member, name=f"{member.name} · {number}") for member in members]

    tables = [replace(table, note="", rows=renamed(table.rows)) for table in report.tables]
    charts = [replace(chart, note="", series=renamed(chart.series)) for chart in report.charts]
    return Report(tables, charts, report.warnings)


def lay_out(table: Table) -> tuple[list[str], list[tuple[str, list[tuple[str, str]]]]]:
    """Give a table's headings, and each row's name with a (text, interval) pair under each heading."""
    headings = list(dict.fromkeys(heading for row in table.rows for heading in row.cells))
    return headings, [(row.name, [_in_words(row.cells.get(key, "")) for key in headings]) for row in table.rows]


def as_text(table: Table) -> pl.DataFrame:
    """Write a table out for the terminal, with each interval in brackets."""
    headings, rows = lay_out(table)
    texts = [[name, *(f"{text} ({span})" if span else text for text, span in cells)] for name, cells in rows]
    return pl.DataFrame(texts, [table.row_label, *headings], orient="row")


def _in_words(cell: Estimate | str) -> tuple[str, str]:
    if isinstance(cell, str):
        return cell, ""
    return figure(cell.value), f"{figure(cell.low)} to {figure(cell.high)}" if cell.low != cell.high else ""


def figures(report: Report) -> pl.DataFrame:
    """List each cell of each table as a row. A cell of words has them in `text`."""
    rows = [
        {"table": table.key, "row": row.name, "column": key} | ({"text": cell} if isinstance(cell, str) else vars(cell))
        for table in report.tables
        for row in table.rows
        for key, cell in row.cells.items()
    ]
    return pl.DataFrame(rows, FIGURES)


def points(report: Report) -> pl.DataFrame:
    """List each point of each chart as a row."""
    rows = [
        (chart.key, series.name, str(x), y)
        for chart in report.charts
        for series in chart.series
        for x, y in zip(series.x, series.y, strict=True)
    ]
    return pl.DataFrame(rows, {"chart": str, "series": str, "x": str, "y": float}, orient="row")


def settings_of(evaluation: Evaluation) -> dict[str, str]:
    """Put into words everything that decides an evaluation's figures, by label."""
    study = Study(**evaluation.settings)
    words = {
        "Data set": str(evaluation.dataset),
        "Data version": "The latest" if evaluation.data_version is None else str(evaluation.data_version),
        "Seed": str(study.seed),
    }
    words |= {f"{catalogue.TASKS[task]} split": f"{share:.0%}" for task, share in study.splits.items()}
    words["Compared"] = outline(evaluation)
    for key in study.models:
        for parameter in catalogue.MODELS[key].parameters if key in catalogue.MODELS else ():
            value = study.parameters.get(key, {}).get(parameter.name, parameter.default)
            words[f"{catalogue.label_of(key)}: {parameter.label}"] = "learned" if value is None else f"{value:g}"
    return words


def outline(evaluation: Evaluation) -> str:
    """Say in a line which models and experiments an evaluation compared."""
    study = Study(**evaluation.settings)
    names = [catalogue.label_of(key) for key in study.models if key in catalogue.MODELS]
    names = [f"{len(names)} models"] if len(names) > 5 else names
    experiments = [EXPERIMENTS[name].label for name in study.experiments if name in EXPERIMENTS]
    return ", ".join(names + ([f"{len(experiments)} experiments"] if len(experiments) > 2 else experiments))


def differences(evaluations: Sequence[Evaluation]) -> list[tuple[str, list[str]]]:
    """List the settings on which evaluations disagree, but not the parameters of a model that only one ran."""
    each = [settings_of(evaluation) for evaluation in evaluations]
    names = dict.fromkeys(name for settings in each for name in settings)
    return [(n, [s.get(n, "–") for s in each]) for n in names if len({s[n] for s in each if n in s}) > 1]
