"""Starting the product, and asking how it is doing."""

import logging
import os
import time
from enum import StrEnum
from typing import Annotated

import typer

from locpromo import bootstrap
from locpromo.cli import terminal
from locpromo.cli.terminal import Format, FormatOption
from locpromo.errors import Refusal
from locpromo.runtime import servers

app = typer.Typer()
PANEL = "Running"
PROGRESS_SECONDS = 1


class Process(StrEnum):
    WEB = "web"
    QUICK_WORKER = "quick-worker"
    LONG_WORKER = "long-worker"
    SCHEDULER = "scheduler"


@app.command(rich_help_panel=PANEL)
def up(demo: Annotated[bool, typer.Option("--demo", help="Load and train a generated city.")] = False) -> None:
    """Run the database, the broker, the workers, the scheduler and the web server, until Ctrl-C."""
    from locpromo.up import run

    run(Process, demo=demo)


@app.command(rich_help_panel=PANEL)
def serve(process: Process, supervised: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run one of the processes that `up` runs, for deployments on several machines."""
    if not supervised:  # `up` has seen to the servers, and restarts them
        _require_shared_servers()
    bootstrap.set_up_django()
    logging.getLogger("apps").setLevel(logging.INFO)  # these log each job, where commands stay quiet
    if process == Process.WEB:
        from apps.operations.webserver import server

        return server.run()
    from apps.jobs.models import Queue
    from apps.operations import workers

    if process == Process.SCHEDULER:
        return workers.run_scheduler()
    return workers.run_worker(Queue(process.removesuffix("-worker")))


@app.command("compile", rich_help_panel=PANEL)
def compile_ahead() -> None:
    """Compile the models' code now, which the first training would otherwise wait for."""
    from locpromo.compiling import compile_kernels

    compile_kernels()


@app.command(rich_help_panel=PANEL)
def migrate() -> None:
    """Create or upgrade the database's tables, and rebuild the live models that this version cannot read."""
    with bootstrap.ready():
        terminal.say("The database is up to date.")
        terminal.rebuild_models()


@app.command(
    rich_help_panel=PANEL,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []},
)
def manage(context: typer.Context) -> None:
    """Run a Django management command."""
    bootstrap.manage(["locpromo manage", *context.args])


@app.command(rich_help_panel=PANEL)
def status(form: FormatOption = Format.TABLE) -> None:
    """Show services, queues, disk and live models. It exits with 1 unless all is healthy."""
    with bootstrap.ready():
        from django.contrib.humanize.templatetags.humanize import naturaltime
        from django.template.defaultfilters import filesizeformat

        from apps.operations.status import current

        now = current()
    rows = [(each.name, {True: "up", False: "down", None: "unknown"}[each.up]) for each in now.services]
    rows += [(f"{queue.name} queue", f"{queue.queued} waiting, {queue.running} running") for queue in now.queues]
    rows.append(("disk", f"{filesizeformat(now.disk.free_bytes)} free{', nearly full' if now.disk.low else ''}"))
    for model in now.models:
        age = f"run {model.run}, trained {naturaltime(model.trained_at)}" if model.trained_at else "not trained"
        rows.append((f"models of {model.dataset}", age))
    rows += [("problem", text) for text in now.problems]
    rows += [("leftover file", key) for key in now.leftover_files]
    rows += [("alerts", str(now.alerts)), ("venue requests", str(now.pending_requests))]
    rows = [(part, state.replace("\N{NO-BREAK SPACE}", " ")) for part, state in rows]
    terminal.show_rows(rows, ["part", "state"], form)
    raise typer.Exit(0 if now.healthy else 1)


def _require_shared_servers() -> None:
    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not os.environ.get(name)]:
        raise Refusal(f"`serve` starts no servers of its own. Set {' and '.join(missing)}, or run `locpromo up`.")
    bootstrap.require_restored()
    with bootstrap.connected(), servers.broker():
        if not bootstrap.is_migrated():
            raise Refusal("The database needs migrating. Run `locpromo migrate` once, on any of the machines.")


@app.command(hidden=True)
def prepare_demo() -> None:
    """Load and train the demo's city."""
    with bootstrap.ready(), terminal.progress_bar() as progress:
        from locpromo.demo.preparing import prepare

        prepare(progress)


@app.command(hidden=True)
def await_rebuilds() -> None:
    """Show the workers' progress until each live run serves, or its rebuild has failed."""
    with bootstrap.connected():
        from apps.training import readiness

        readiness.start_rebuilds(retry_now=True)
        said = ""
        while pending := [run for run in readiness.unready_runs() if not readiness.has_failed(run)]:
            line = f"{readiness.problem_of(pending[0])} Data sets left: {len(pending)}."
            if line != said:
                terminal.say(said := line)
            time.sleep(PROGRESS_SECONDS)
        if problems := readiness.problems():
            terminal.say(*problems, "Until they are rebuilt or trained afresh, locpromo is not healthy.")
