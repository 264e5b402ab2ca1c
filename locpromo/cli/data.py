"""Getting data in and out."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from locpromo.bootstrap import ready
from locpromo.cli import terminal
from locpromo.cli.terminal import Format, FormatOption, Name, SeedOption
from locpromo.errors import Refusal

app = typer.Typer()
PANEL = "Data"
FLAGS = {
    "timezone": "--timezone ZONE",
    "date_order": "--date-order dmy|mdy",
    "encoding": "--encoding NAME",
    "separator": "--separator MARK",
    "sheet": "--sheet NAME",
    "columns": "--column TABLE.FIELD=NAME",
    "same_people_as": "--same-people-as DATA_SET",
    "other_people_than": "--other-people-than DATA_SET",
}


def _file(holding: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=f"A file of {holding}.")


def as_flags(options: list[str]) -> str:
    """Spell the options that a refusal or a note names."""
    columns = [f"--column {name.removeprefix('columns.')}=NAME" for name in options if name.startswith("columns.")]
    return ", ".join(columns + [FLAGS[name] for name in options if name in FLAGS])


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if flags := as_flags(refusal.options):
            raise Refusal(f"{refusal}\nOptions for this: {flags}") from None
        raise


@app.command("import", rich_help_panel=PANEL)
def import_files(
    name: Name,
    checkins: Annotated[Path | None, _file("check-ins: person, venue and time")] = None,
    venues: Annotated[Path | None, _file("venues: id and position, and maybe name and categories")] = None,
    friendships: Annotated[Path | None, _file("friendships: two people")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of times that name none. Else local at the venue.")] = None,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy", help="Where dates read both ways.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1251.")] = None,
    separator: Annotated[str | None, typer.Option(help="A character, or tab or space.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook, or a member of an archive.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="TABLE.FIELD=NAME", help="As in checkins.time=visited_at.")
    ] = None,
    set_aside: Annotated[Path | None, typer.Option(dir_okay=False, help="Write the unusable rows here.")] = None,
    same_people_as: Annotated[
        list[str] | None, typer.Option(metavar="DATA_SET", help="Its erasures and opt-outs hold here too.")
    ] = None,
    other_people_than: Annotated[
        list[str] | None, typer.Option(metavar="DATA_SET", help="The same ids mean other people there.")
    ] = None,
) -> None:
    """Create a data set from files, or add to it. All or nothing."""
    from locpromo.intake.options import Options

    given = {"checkins": checkins, "venues": venues, "friendships": friendships}
    paths = {role: path for role, path in given.items() if path}
    if not paths:
        raise Refusal("Name at least one file: --checkins, --venues or --friendships.")
    if set_aside and (set_aside.exists() or not set_aside.parent.is_dir()):
        raise Refusal(f"--set-aside needs a new file in a folder that exists, which {set_aside} is not.")
    columns = terminal.assignments(column, "--column checkins.time=visited_at")
    with _naming_flags():
        options = Options(timezone, date_order, encoding, separator, sheet, columns)
    with ready(), _naming_flags():
        from apps.datasets import jobs
        from apps.datasets.link_decisions import as_answers

        answers = as_answers(same_people_as or (), other_people_than or ())
        job = terminal.run(jobs.start_import(name=name, paths=paths, options=options, answers=answers))
        if flags := as_flags(jobs.import_files.outcome_of(job).details.options):
            terminal.say(f"Options that these notes speak of: {flags}")
        if job.file and set_aside:
            with job.file.open("rb") as rows, set_aside.open("wb") as copy:
                shutil.copyfileobj(rows, copy)
        elif job.file:
            terminal.say(f"To see the rows that were set aside, add --set-aside FILE, or open job {job.pk}'s page.")


@app.command(rich_help_panel=PANEL)
def export(name: Name, folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)]) -> None:
    """Write checkins.csv, venues.csv and friendships.csv, which `import` reads back unchanged."""
    with ready():
        from apps.datasets.access import named_dataset
        from apps.datasets.jobs import start_export_to_folder

        terminal.run(start_export_to_folder(named_dataset(name), folder))


@app.command(rich_help_panel=PANEL)
def generate(
    name: Name,
    people: Annotated[int, typer.Option(min=10, max=2_000_000, help="Venues and check-ins scale with it.")] = 3000,
    cities: Annotated[int, typer.Option(min=1, max=1000)] = 1,
    seed: SeedOption = 0,
) -> None:
    """Create a data set of an invented city, labelled as generated."""
    with ready(), terminal.progress_bar() as progress:
        from apps.datasets.models import Dataset
        from apps.datasets.services import add_tables, checked_name
        from locpromo import demo

        if Dataset.objects.filter(name=checked_name(name)).exists():
            raise Refusal(f"There is a data set named {name} already.")
        tables = demo.generate(people=people, cities=cities, seed=seed)
        add_tables(name=name, tables=tables, generated=True, progress=progress)
    terminal.say(f"Generated {len(tables.checkins):,} check-ins at {len(tables.venues):,} venues.")


@app.command(rich_help_panel=PANEL)
def datasets(form: FormatOption = Format.TABLE) -> None:
    """List the data sets."""
    import polars as pl

    with ready():
        from apps.datasets.api import DatasetSerializer
        from apps.datasets.models import Dataset

        rows = DatasetSerializer(Dataset.objects.all(), many=True).data
    terminal.show(pl.DataFrame(list(rows), ["name", "people", "venues", "friendships", "checkins", "generated"]), form)


@app.command(rich_help_panel=PANEL)
def venues(
    name: Name,
    words: Annotated[str, typer.Argument(help="Words of the name or id.")] = "",
    category: Annotated[str, typer.Option()] = "",
    limit: Annotated[int, typer.Option("-n", min=1, max=100_000, help="How many, the busiest first.")] = 20,
    form: FormatOption = Format.TABLE,
) -> None:
    """Search a data set's venues."""
    import polars as pl

    with ready():
        from apps.datasets.access import named_dataset
        from apps.venues.directory import Directory
        from apps.venues.search import near_misses, search

        directory = Directory(named_dataset(name), for_owner=False)
        matches = search(directory, q=words, category=category)[:limit]
        if not matches and (matches := near_misses(directory, q=words, category=category)[:limit]):
            terminal.say("No venue has those words. These are the closest.")
        rows = [(v.external_id, v.name, "|".join(v.categories), v.visitor_count) for v in matches]
    terminal.show(pl.DataFrame(rows, ["venue_id", "name", "categories", "visitors"], orient="row"), form)


@app.command(rich_help_panel=PANEL)
def delete(name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete a data set, with its models, evaluations and campaigns. Its campaigns must have ended."""
    with ready():
        from apps.datasets import services
        from apps.datasets.access import named_dataset

        dataset = named_dataset(name)
        if not yes:
            typer.confirm(f"Delete {name} and its {dataset.counts.checkins:,} check-ins?", abort=True, err=True)
        services.delete(dataset, None, wait=True)
