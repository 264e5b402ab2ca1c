"""Training, comparing and rolling back models."""

from typing import Annotated, Any

import typer

from locpromo.bootstrap import ready
from locpromo.cli import terminal
from locpromo.cli.terminal import Format, FormatOption, Name, SeedOption, SetOption

app = typer.Typer()
PANEL = "Models"


@app.command(rich_help_panel=PANEL)
def train(
    name: Name,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="The random seed.")] = None,
    values: SetOption = None,
    defaults: Annotated[bool, typer.Option("--defaults", help="Forget the live run's seed and parameters.")] = False,
) -> None:
    """Fit the served models on all the data, and make them live. What is not given stays as the live run has it."""
    asked: dict[str, Any] = {"seed": seed, "parameters": terminal.parameters(values), "defaults": defaults}
    with ready():
        from apps.datasets.access import named_dataset
        from apps.training.services import start_training

        terminal.run(start_training(dataset=named_dataset(name), user=None, foreground=True, **asked))


@app.command(rich_help_panel=PANEL)
def evaluate(
    name: Name,
    model: Annotated[list[str] | None, typer.Option(help="Repeat it for more. With nothing named, all.")] = None,
    experiment: Annotated[list[str] | None, typer.Option(help="Such as backtest, or all.")] = None,
    influence_split: Annotated[float | None, typer.Option(help="The share before the cut. LoCaTe's is 0.8.")] = None,
    recommend_split: Annotated[float | None, typer.Option(help="The share before the cut. LORE's is 0.5.")] = None,
    seed: SeedOption = 0,
    values: SetOption = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compare models on a split by time. The curves are in the lab's pages afterwards."""
    asked = terminal.given(influence_split=influence_split, recommend_split=recommend_split)
    asked |= {"models": model or [], "experiments": experiment or [], "parameters": terminal.parameters(values)}
    with ready():
        from apps.datasets.access import named_dataset
        from apps.lab import reports
        from apps.lab.jobs import start_evaluation
        from locpromo.engine.evaluation.study import Study

        study = Study.of(seed=seed, **asked)
        evaluation = start_evaluation(dataset=named_dataset(name), user=None, study=study, foreground=True)
        assert evaluation.job
        terminal.run(evaluation.job)
        evaluation.refresh_from_db()
    report = reports.report_of(evaluation)
    terminal.say(*report.warnings)
    if form != Format.TABLE:
        terminal.show(reports.figures(report), form)
        return
    for table in report.tables:
        print(f"\n{table.title}\n{table.note}\n")
        terminal.show(reports.as_text(table), form)


@app.command("models", rich_help_panel=PANEL)
def list_models(form: FormatOption = Format.TABLE) -> None:
    """List every model with its parameters, and every experiment."""
    from locpromo.engine import catalogue
    from locpromo.engine.evaluation.study import EXPERIMENTS

    rows = [
        (key, "served" if recipe.served else "lab", " ".join(p.name for p in recipe.parameters), recipe.summary)
        for key, recipe in catalogue.MODELS.items()
    ]
    rows += [(name, "experiment", "", experiment.summary) for name, experiment in EXPERIMENTS.items()]
    terminal.show_rows(rows, ["name", "use", "parameters", "summary"], form)


@app.command(rich_help_panel=PANEL)
def jobs(limit: Annotated[int, typer.Option("-n", min=1, max=10_000)] = 20, form: FormatOption = Format.TABLE) -> None:
    """List the latest jobs."""
    with ready():
        from apps.jobs.models import Job

        rows = [
            (job.pk, job.title, job.status, job.percent, job.outcome.summary if job.outcome else job.error or job.step)
            for job in Job.objects.listed()[:limit]
        ]
    terminal.show_rows(rows, ["id", "title", "status", "percent", "message"], form)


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
    terminal.show_rows(rows, ["run", "state", "trained_at", "checkins", "held_because"], form)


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
