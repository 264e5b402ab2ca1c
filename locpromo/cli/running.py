"""Starting the product."""

import json
import logging
import os
import subprocess
import sys
import time
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from locpromo import bootstrap
from locpromo.cli import terminal
from locpromo.errors import Refusal
from locpromo.runtime import servers

if TYPE_CHECKING:
    from locpromo.runtime.supervisor import Supervisor

app = typer.Typer()
PANEL = "Running"
PROGRESS_SECONDS = 1
STARTED = ("database", "broker", "long worker", "quick worker", "scheduler")  # among the health checks


class Process(StrEnum):
    WEB = "web"
    QUICK_WORKER = "quick-worker"
    LONG_WORKER = "long-worker"
    SCHEDULER = "scheduler"


@app.command(rich_help_panel=PANEL)
def up(demo: Annotated[bool, typer.Option("--demo", help="Load and train a generated city.")] = False) -> None:
    """Run the database, the broker, the workers, the scheduler and the web server, until Ctrl-C."""
    from locpromo.runtime.supervisor import Service, Supervisor, require_free_port

    with suppress(KeyboardInterrupt), Supervisor() as supervisor:
        bootstrap.require_restored()
        bootstrap.set_up_django()
        from django.conf import settings
        from django.db import connections

        require_free_port(settings.HOST, settings.PORT)
        supervisor.start_servers()
        bootstrap.migrate()
        links = _demo_links() if demo else _first_link()
        connections.close_all()
        for process in Process:
            supervisor.start(Service(process, [sys.executable, "-m", "locpromo", "serve", process, "--supervised"]))
        if _once_started(supervisor).get("models") is False:
            terminal.say(f"All that needs no models already works, at {settings.PUBLIC_URL}/")
            _run_beside(supervisor, "await-rebuilds")
        print(f"\nlocpromo is running at {settings.PUBLIC_URL}/\n")
        for role, link in links.items():
            print(f"  Sign in as {role + ':':9}{link}")
        print("\n" * bool(links) + "Press Ctrl-C to stop.", flush=True)
        supervisor.watch()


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


def _require_shared_servers() -> None:
    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not os.environ.get(name)]:
        raise Refusal(f"`serve` starts no servers of its own. Set {' and '.join(missing)}, or run `locpromo up`.")
    bootstrap.require_restored()
    with bootstrap.connected(), servers.broker():
        if not bootstrap.is_migrated():
            raise Refusal("The database needs migrating. Run `locpromo migrate` once, on any of the machines.")


@app.command(hidden=True)
def prepare_demo() -> None:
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


def _demo_links() -> dict[str, str]:
    from apps.accounts.services import sign_in_link
    from locpromo.demo import state as demo_state

    if not demo_state.is_prepared():
        terminal.say("Preparing the demo. That takes up to a minute or two, on the first start only.")
        # In a process of its own, or the supervisor would hold on to training's memory for good.
        if subprocess.run([sys.executable, "-m", "locpromo", "prepare-demo"]).returncode:
            raise Refusal("The demo could not be prepared.")
    return {role: sign_in_link(user) for role, user in demo_state.accounts().items()}


def _first_link() -> dict[str, str]:
    """A way in, for as long as no admin has a password."""
    from apps.accounts.models import Role, User
    from apps.accounts.services import add_user, sign_in_link

    admins = list(User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk"))
    if not User.objects.exists():
        admins = [add_user(username="admin", role=Role.ADMIN)]
    return {Role.ADMIN: sign_in_link(admins[0])} if admins and not any(a.has_usable_password() for a in admins) else {}


def _run_beside(supervisor: "Supervisor", command: str) -> None:
    """Wait for a command in a process of its own, so that the supervisor keeps watch and never loads the engine."""
    with subprocess.Popen([sys.executable, "-m", "locpromo", command]) as process:
        try:
            supervisor.wait_until(lambda: process.poll() is not None)
        finally:
            process.terminate()


def _once_started(supervisor: "Supervisor") -> dict[str, bool]:
    """Wait until every server and process is up, and return the health checks as they then are."""
    checks: dict[str, bool] = {}

    def has_started() -> bool:
        nonlocal checks
        checks = _health()
        return all(map(checks.get, STARTED))

    supervisor.wait_until(has_started)
    return checks


def _health() -> dict[str, bool]:
    """The web server's health checks, or none while it does not answer."""
    from http.client import HTTPConnection, HTTPException

    from django.conf import settings

    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.HOST, settings.HOST)
    connection = HTTPConnection(host, settings.PORT, timeout=2)
    try:
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        return json.load(connection.getresponse())
    except (OSError, HTTPException, ValueError):
        return {}
    finally:
        connection.close()
