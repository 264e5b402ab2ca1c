"""Training and comparing models."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from locpromo.bootstrap import ready
from locpromo.cli import terminal
from locpromo.cli.terminal import Format, FormatOption, Name, SeedOption, SetOption

if TYPE_CHECKING:
    import polars as pl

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
    report = evaluation.report or {}
    terminal.say(*report["warnings"])
    if form != Format.TABLE:
        terminal.show(reports.figures(reports.report_of(evaluation)), form)
        return
    for table in map(reports.grid, report["tables"]):
        print(f"\n{table['title']}\n{table['note']}\n")
        terminal.show(_in_words(table), form)


def _in_words(table: dict[str, Any]) -> "pl.DataFrame":
    import polars as pl

    from locpromo.web.tags import figure

    def words(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        return figure(cell["value"]) + (
            f" ({figure(cell['low'])} to {figure(cell['high'])})" * (cell["low"] != cell["high"])
        )

    rows = [[row["name"], *map(words, row["cells"])] for row in table["rows"]]
    return pl.DataFrame(rows, [table["row_label"], *table["headings"]], orient="row")


@app.command("models", rich_help_panel=PANEL)
def list_models(form: FormatOption = Format.TABLE) -> None:
    """List every model with its parameters, and every experiment."""
    import polars as pl

    from locpromo.engine import catalogue
    from locpromo.engine.evaluation.study import EXPERIMENTS

    rows = [
        (key, "served" if recipe.served else "lab", " ".join(p.name for p in recipe.parameters), recipe.summary)
        for key, recipe in catalogue.MODELS.items()
    ]
    rows += [(name, "experiment", "", experiment.summary) for name, experiment in EXPERIMENTS.items()]
    terminal.show(pl.DataFrame(rows, ["name", "use", "parameters", "summary"], orient="row"), form)


@app.command(rich_help_panel=PANEL)
def jobs(limit: Annotated[int, typer.Option("-n", min=1, max=10_000)] = 20, form: FormatOption = Format.TABLE) -> None:
    """List the latest jobs."""
    import polars as pl

    with ready():
        from apps.jobs.models import Job

        rows = [
            (job.pk, job.title, job.status, job.percent, job.error or job.result.get("summary", job.step))
            for job in Job.objects.listed()[:limit]
        ]
    terminal.show(pl.DataFrame(rows, ["id", "title", "status", "percent", "message"], orient="row"), form)
