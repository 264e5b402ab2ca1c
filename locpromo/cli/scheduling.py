"""Schedules, runs and the installation's status."""

from typing import Annotated, Any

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

        rows = [
            (
                s.dataset.name,
                s.cron,
                s.time_zone,
                s.skip_unchanged,
                "paused" if s.paused else s.next_runs[0].isoformat(),
            )
            for s in Schedule.objects.select_related("dataset")
        ]
    _show(rows, ["dataset", "cron", "time_zone", "skip_unchanged", "next_run"], form)


@app.command(rich_help_panel=PANEL)
def runs(name: Name, form: FormatOption = Format.TABLE) -> None:
    """List the trained runs that are kept, the newest first."""
    with ready():
        from apps.datasets.access import named_dataset
        from apps.training.models import RunStatus

        rows = []
        for run in named_dataset(name).runs.select_related("deployment"):
            state = "live" if run.is_live else "kept" if run.status == RunStatus.ACCEPTED else run.status
            trained_at = run.created_at.isoformat(timespec="seconds")
            rows.append((run.pk, state, trained_at, run.checkins, " ".join(run.held_because)))
    _show(rows, ["run", "state", "trained_at", "checkins", "held_because"], form)


@app.command(rich_help_panel=PANEL)
def rollback(
    name: Name,
    to: Annotated[int | None, typer.Option(metavar="RUN", help="Any kept run, even a newer or a held one.")] = None,
) -> None:
    """Serve the run before the live one, passing over those that were held."""
    with ready():
        from apps.datasets.access import named_dataset
        from apps.training.services import make_live, run_before_live

        dataset = named_dataset(name)
        number = run_before_live(dataset).pk if to is None else to
        objections = [run.objection for run in dataset.runs.filter(pk=number) if run.objection]
        # Naming a held run is deliberate enough, and its reasons are printed.
        job = make_live(dataset=dataset, number=number, user=None, anyway=True)
        terminal.say(*objections)
        if job:
            terminal.run_first(job)
        else:
            terminal.say(f"Run {number} is live.")


@app.command(rich_help_panel="Running")
def status(form: FormatOption = Format.TABLE) -> None:
    """Show services, queues, disk and live models. It exits with 1 unless all is healthy."""
    with ready():
        from django.contrib.humanize.templatetags.humanize import naturaltime
        from django.template.defaultfilters import filesizeformat

        from apps.operations.status import current

        now = current()
    rows = [(each.name, {True: "up", False: "down", None: "unknown"}[each.up]) for each in now.services]
    rows += [(f"{queue.name} queue", f"{queue.queued} waiting, {queue.running} running") for queue in now.queues]
    rows.append(("disk", f"{filesizeformat(now.disk.free_bytes)} free" + ", nearly full" * now.disk.low))
    for model in now.models:
        age = f"run {model.run}, trained {naturaltime(model.trained_at)}" if model.trained_at else "not trained"
        rows.append((f"models of {model.dataset}", age))
    rows += [("problem", text) for text in now.problems]
    rows += [("leftover file", key) for key in now.leftover_files]
    rows += [("alerts", str(now.alerts)), ("venue requests", str(now.pending_requests))]
    _show([(part, state.replace("\N{NO-BREAK SPACE}", " ")) for part, state in rows], ["part", "state"], form)
    raise typer.Exit(0 if now.healthy else 1)


def _show(rows: list[Any], columns: list[str], form: Format) -> None:
    import polars as pl

    terminal.show(pl.DataFrame(rows, columns, orient="row"), form)
