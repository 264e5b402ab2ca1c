"""Results go to standard output. Progress and messages go to standard error."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from locpromo.errors import Refusal
from locpromo.progress import Progress, silent

if TYPE_CHECKING:
    import polars as pl

    from apps.datasets.models import Dataset
    from apps.jobs.models import Job

# Users' text must not be able to send commands to the terminal.
CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]"


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Name = Annotated[str, typer.Argument(metavar="NAME", help="The data set.")]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ModelOption = Annotated[str | None, typer.Option("--model", help="Such as locate or lore. Else the live default.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The random seed.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="MODEL.NAME=VALUE", help="A parameter, as in lore.decay=0.1.")
]


def say(*lines: str) -> None:
    """Print messages to standard error."""
    for line in lines:
        print(re.sub(CONTROL_CHARACTERS, " ", line), file=sys.stderr)


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that the user gave."""
    return {name: value for name, value in options.items() if value is not None}


def assignments(texts: list[str] | None, example: str) -> dict[str, dict[str, str]]:
    """Read options of the form GROUP.NAME=VALUE, by group and name."""
    values: dict[str, dict[str, str]] = {}
    for text in texts or []:
        target, equals, value = text.partition("=")
        group, _, name = target.rpartition(".")
        if not (equals and group and name):
            raise Refusal(f"Cannot read {text}. Write it as in {example}.")
        values.setdefault(group, {})[name] = value
    return values


def parameters(texts: list[str] | None) -> dict[str, dict[str, float]]:
    """Read the `--set` options as numbers, by model and name."""
    given = assignments(texts, "--set lore.decay=0.1")
    try:
        return {model: {name: float(value) for name, value in values.items()} for model, values in given.items()}
    except ValueError:
        raise Refusal("A parameter's value must be a number, as in --set lore.decay=0.1.") from None


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Draw a progress bar for the length of a block, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    step = progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), step
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda done, doing: bar.update(task, completed=done, description=doing)


def run(job: "Job") -> "Job":
    """Run a job here, and say how it went."""
    from apps.jobs.services import run_here

    with progress_bar() as progress:
        run_here(job, progress)
    if outcome := job.outcome:
        say(*outcome.notes, outcome.summary)
    return job


def run_first(job: "Job") -> "Job":
    """Run a job that the user did not ask for but has to wait for, and say so before it begins."""
    say(f"This job has to be done first: {job}.")
    return run(job)


def servable_dataset(name: str) -> "Dataset":
    """Find a data set for a command that asks its models. A live run that cannot be served is rebuilt here first."""
    from apps.datasets.access import named_dataset
    from apps.training.serving import load_or_start_rebuild

    dataset = named_dataset(name)
    if job := load_or_start_rebuild(dataset):
        run_first(job)
    return dataset


def rebuild_models() -> None:
    """Rebuild here each live run that cannot be served. One that fails is reported, and the others go on."""
    from apps.training import readiness

    jobs = readiness.start_rebuilds(retry_now=True)
    for number, job in enumerate(jobs, 1):
        say(f"{job} ({number} of {len(jobs)})...")
        try:
            run(job)
        except Refusal as failure:
            say(str(failure))
    say(*readiness.problems())


def show(frame: "pl.DataFrame", form: Format) -> None:
    """Print a table to standard output."""
    if form == Format.CSV:
        sys.stdout.buffer.write(frame.write_csv().encode())
    elif form == Format.JSON:
        sys.stdout.buffer.write(frame.write_json().encode() + b"\n")
    else:
        print(_aligned(frame))
    sys.stdout.flush()


def show_rows(rows: list[Any], columns: list[str], form: Format) -> None:
    """Print rows of values under these columns' names."""
    import polars as pl

    show(pl.DataFrame(rows, columns, orient="row"), form)


def _aligned(frame: "pl.DataFrame") -> str:
    import polars as pl

    columns = []
    for column in frame:
        values = column.round_sig_figs(4) if column.dtype.is_float() else column
        cells = pl.Series(column.name, [column.name]).append(values.cast(pl.String).fill_null(""))
        cells = cells.str.replace_all(CONTROL_CHARACTERS, " ")
        pad = cells.str.pad_start if column.dtype.is_numeric() else cells.str.pad_end
        columns.append(pad(max(cells.str.len_chars())))
    lines = pl.concat_str(pl.all(), separator="  ").str.strip_chars_end()
    return pl.DataFrame(columns).select(lines.str.join("\n")).item()
