"""Retraining on a schedule."""

from typing import Annotated

import typer

from locpromo.bootstrap import ready
from locpromo.cli import terminal
from locpromo.cli.terminal import Format, FormatOption, Name, SetOption

app = typer.Typer()
PANEL = "Models"


@app.command(rich_help_panel=PANEL)
def schedule(
    name: Name,
    cron: Annotated[str | None, typer.Option(help="Five fields. At first, '0 3 * * *'.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Paris.")] = None,
    paused: Annotated[bool | None, typer.Option("--pause/--resume")] = None,
    skip_unchanged: Annotated[bool | None, typer.Option("--skip-unchanged/--always")] = None,
    values: SetOption = None,
    live_parameters: Annotated[bool, typer.Option("--live-parameters", help="Forget what --set chose.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the schedule.")] = False,
) -> None:
    """Set when a data set is retrained, and print the next runs. They fire while `up` runs."""
    choices = terminal.given(cron=cron, time_zone=timezone, paused=paused, skip_unchanged=skip_unchanged)
    if values or live_parameters:
        choices["parameters"] = terminal.parameters(values) or None
    with ready():
        from apps.datasets.access import named_dataset
        from apps.schedules import services

        dataset = named_dataset(name)
        if delete:
            if hasattr(dataset, "schedule"):
                services.delete(schedule=dataset.schedule, user=None)
            terminal.say(f"{dataset} has no schedule now.")
            return
        saved = services.set_schedule(dataset=dataset, **choices)
    terminal.say(f"{saved.when} ({saved.time_zone}). " + ("It is paused." if saved.paused else "The next runs:"))
    for run in saved.next_runs:
        print(run.isoformat())


@app.command(rich_help_panel=PANEL)
def schedules(form: FormatOption = Format.TABLE) -> None:
    """List the schedules."""
    with ready():
        from apps.schedules.models import Schedule

        rows = []
        for each in Schedule.objects.select_related("dataset"):
            next_run = "paused" if each.paused else each.next_runs[0].isoformat()
            rows.append((each.dataset.name, each.cron, each.time_zone, each.skip_unchanged, next_run))
    terminal.show_rows(rows, ["dataset", "cron", "time_zone", "skip_unchanged", "next_run"], form)
