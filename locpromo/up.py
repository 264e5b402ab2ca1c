"""`locpromo up`: the whole product on one machine."""

import json
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

from django.conf import settings
from django.db import connections

from locpromo import bootstrap
from locpromo.cli import terminal
from locpromo.errors import Refusal
from locpromo.runtime.supervisor import Service, Supervisor, require_free_port

STARTED = ("database", "broker", "long worker", "quick worker", "scheduler")  # among the health checks


def run(processes: Iterable[str], *, demo: bool) -> None:
    """Start the servers and these processes, say where to sign in, and keep it all running until Ctrl-C."""
    with suppress(KeyboardInterrupt), Supervisor() as supervisor:
        bootstrap.require_restored()
        bootstrap.set_up_django()
        require_free_port(settings.HOST, settings.PORT)
        supervisor.start_servers()
        bootstrap.migrate()
        links = _demo_links() if demo else _first_link()
        connections.close_all()
        for process in processes:
            supervisor.start(Service(process, [sys.executable, "-m", "locpromo", "serve", process, "--supervised"]))
        if _once_started(supervisor).get("models") is False:
            terminal.say(f"All that needs no models already works, at {settings.PUBLIC_URL}/")
            _run_beside(supervisor, "await-rebuilds")
        print(f"\nlocpromo is running at {settings.PUBLIC_URL}/\n")
        for role, link in links.items():
            print(f"  Sign in as {role + ':':9}{link}")
        print("\n" * bool(links) + "Press Ctrl-C to stop.", flush=True)
        supervisor.watch()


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
    """Make a link that signs in, for as long as no admin has a password."""
    from apps.accounts.models import Role, User
    from apps.accounts.services import add_user, sign_in_link

    admins = list(User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk"))
    if not User.objects.exists():
        admins = [add_user(username="admin", role=Role.ADMIN)]
    return {Role.ADMIN: sign_in_link(admins[0])} if admins and not any(a.has_usable_password() for a in admins) else {}


def _run_beside(supervisor: Supervisor, command: str) -> None:
    """Wait for a command in a process of its own, so that the supervisor keeps watch and never loads the engine."""
    with subprocess.Popen([sys.executable, "-m", "locpromo", command]) as process:
        try:
            supervisor.wait_until(lambda: process.poll() is not None)
        finally:
            process.terminate()


def _once_started(supervisor: Supervisor) -> dict[str, bool]:
    """Wait until every server and process is up, and return the health checks as they then are."""
    checks: dict[str, bool] = {}

    def has_started() -> bool:
        nonlocal checks
        checks = _health()
        return all(map(checks.get, STARTED))

    supervisor.wait_until(has_started)
    return checks


def _health() -> dict[str, bool]:
    """Fetch the web server's health checks, or none while it does not answer."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.HOST, settings.HOST)
    connection = HTTPConnection(host, settings.PORT, timeout=2)
    try:
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        return json.load(connection.getresponse())
    except (OSError, HTTPException, ValueError):
        return {}
    finally:
        connection.close()
