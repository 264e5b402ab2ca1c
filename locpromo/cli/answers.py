"""Asking the live models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from locpromo.bootstrap import ready
from locpromo.cli import terminal
from locpromo.cli.terminal import Format, FormatOption, ModelOption, Name
from locpromo.errors import Refusal

if TYPE_CHECKING:
    from apps.datasets.models import Dataset

app = typer.Typer()
PANEL = "Answers"


@app.command(rich_help_panel=PANEL)
def seeds(
    name: Name,
    venue_id: Annotated[str, typer.Argument(metavar="VENUE_ID")],
    k: Annotated[int, typer.Option("-k", help="How many people to invite.")] = 10,
    pool: Annotated[str, typer.Option(metavar="nearby|customers|everyone", help="Who may be invited.")] = "nearby",
    radius_km: Annotated[float | None, typer.Option(help="Only people seen this close to the venue.")] = None,
    pin: Annotated[list[str] | None, typer.Option(metavar="USER_ID", help="Keep this person in.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="USER_ID", help="Leave this person out.")] = None,
    skip_days: Annotated[int | None, typer.Option(help="Skip whoever had the venue's offer this lately.")] = None,
    model: ModelOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Rank whom to invite to a venue. `total` is the expected followers of the seeds so far, if they all come."""
    asked = {"k": k, "pool": pool, "radius_km": radius_km, "pin": pin, "exclude": exclude, "skip_days": skip_days}
    with ready():
        from apps.campaigns.planner import plan_in_foreground
        from apps.datasets.access import with_id
        from apps.datasets.models import Venue
        from apps.planning.options import PlanOptions

        options = PlanOptions.read(terminal.given(**asked, model=model))
        plan = plan_in_foreground(venue=with_id(Venue, terminal.servable_dataset(name), venue_id), options=options)
    terminal.say(*plan.warnings)
    terminal.show(plan.table(), form)


@app.command(rich_help_panel=PANEL)
def score(
    name: Name,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Rows of seed_id, friend_id and venue_id.")],
    model: ModelOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Add to each row the model's score, and the chance that the friend follows the seed within 30 days."""
    with ready():
        from apps.training import scoring
        from locpromo.intake.options import Source
        from locpromo.intake.reading import read_columns

        dataset = terminal.servable_dataset(name)
        table = read_columns(Source(file, file.name), scoring.COLUMNS)
        scores = scoring.score(dataset=dataset, table=table, model=model, place=f"{file.name}, line")
        terminal.say(*_caveats(dataset))
    terminal.show(scores, form)


@app.command(rich_help_panel=PANEL)
def recommend(
    name: Name,
    user_id: Annotated[str | None, typer.Argument(metavar="[USER_ID]")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="A list for every person.")] = False,
    k: Annotated[int, typer.Option("-k", help="How many venues.")] = 10,
    category: Annotated[str | None, typer.Option()] = None,
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="With no person, for a newcomer.")] = None,
    within_km: Annotated[float | None, typer.Option(help="Of --near, or of the person's usual place.")] = None,
    box: Annotated[str | None, typer.Option(metavar="WEST,SOUTH,EAST,NORTH")] = None,
    unfiltered: Annotated[
        bool, typer.Option("--unfiltered", help="Rank every venue, homes too, as the papers do.")
    ] = False,
    model: ModelOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Recommend venues that are new to a person."""
    lat, _, lon = near.partition(",") if near else (None, None, None)
    filters = terminal.given(category=category, lat=lat, lon=lon, within_km=within_km, box=box)
    if everyone and (filters or user_id is not None):
        raise Refusal("--all takes neither a person nor a filter.")
    if not everyone and user_id is None and not near:
        raise Refusal("Give a USER_ID, or --all, or --near LAT,LON for a newcomer.")
    with ready():
        from apps.datasets.access import with_id
        from apps.datasets.models import Person
        from apps.recommendations import jobs, services
        from apps.training.serving import run_to_serve
        from locpromo.web.inputs import checked

        dataset = terminal.servable_dataset(name)
        query = checked(
            services.FilteredListSerializer, terminal.given(k=k, model=model, unfiltered=unfiltered) | filters
        )
        if everyone:
            table = jobs.take_lists(
                terminal.run(jobs.start_lists(dataset=dataset, user=None, foreground=True, **query))
            )
        else:
            person = None if user_id is None else with_id(Person, dataset, user_id)
            suggestions = services.suggest(dataset=dataset, run=run_to_serve(dataset), person=person, **query)
            table = services.as_table(person, suggestions)
            if len(suggestions) < k and not unfiltered:
                terminal.say(f"Too few venues match for a list of {k}. {services.LEFT_OUT}")
        terminal.say(*_caveats(dataset))
    terminal.show(table, form)


def _caveats(dataset: "Dataset") -> list[str]:
    from apps.training.models import INFERRED_TIES
    from apps.training.serving import run_to_serve

    return [INFERRED_TIES] if run_to_serve(dataset).ties_are_inferred else []
