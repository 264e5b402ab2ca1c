"""Keeps the servers and services of `locpromo up` running.

    with Supervisor() as supervisor:
        require_free_port(host, port)
        supervisor.start_servers()
        migrate()
        supervisor.start(Service("web", [sys.executable, "-m", "gunicorn", ...]))
        supervisor.wait_until(is_healthy)
        supervisor.watch()

Inside the block, SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt, except in `watch`, which just returns.
However the block ends, the services stop first and the servers after them.
"""

import errno
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Self

from locpromo.errors import Refusal
from locpromo.runtime import logs, paths, process_groups, servers, signals
from locpromo.runtime.file_lock import FileLock
from locpromo.runtime.private_server import PrivateServer

POLL_SECONDS = 0.1
STEADY_SECONDS = 20  # What has run for this long has got past its start.
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30
MAX_FAILED_STARTS = 4


@dataclass(frozen=True)
class Service:
    """A program that runs in the foreground. Its output goes to logs/NAME.log."""

    name: str
    command: list[str]


@dataclass
class _Watched:
    """A server or a service, which is restarted after a pause that doubles for as long as it keeps dying."""

    name: str
    is_alive: Callable[[], bool]
    restart: Callable[[], None]
    started_at: float = field(default_factory=time.monotonic)
    restart_at: float | None = None
    deaths: int = 0
    has_been_steady: bool = False

    def check(self) -> None:
        logs.trim(self.name)
        now = time.monotonic()
        if self.restart_at is None:
            if not self.is_alive():
                self._note_death(now)
        elif now >= self.restart_at:
            self.started_at, self.restart_at = now, None
            with suppress(Refusal, OSError):  # The next check finds it dead.
                self.restart()

    def _note_death(self, now: float) -> None:
        if now - self.started_at > STEADY_SECONDS:
            self.deaths, self.has_been_steady = 0, True
        self.deaths += 1
        # What has worked once is tried for ever: a full disk or a database that is down may come right by itself.
        if self.deaths >= MAX_FAILED_STARTS and not self.has_been_steady:
            raise Refusal(f"The {self.name} service keeps stopping as it starts. {logs.quote(self.name)}")
        self.restart_at = now + min(FIRST_PAUSE_SECONDS * 2 ** min(self.deaths - 1, 20), LONGEST_PAUSE_SECONDS)
        with suppress(OSError):  # Standard error may be a file on that full disk.
            print(
                f"The {self.name} service stopped, and is being restarted. See {logs.path(self.name)}", file=sys.stderr
            )


@contextmanager
def exclusive_home() -> Iterator[None]:
    """Keep any other `up` out of the home, and stop the services of one that was killed."""
    with FileLock(paths.folder("run") / "supervisor.lock") as lock:
        if not lock.try_to_take():
            raise Refusal(f"locpromo is already running in {paths.home()}. Stop it, or set another LOCPROMO_HOME.")
        process_groups.stop_recorded()
        yield


class Supervisor:
    """Starts servers and services, restarts those that die, and stops them all as its block ends."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._servers: list[PrivateServer] = []
        self._leaders: dict[str, subprocess.Popen[bytes]] = {}
        self._watched: list[_Watched] = []
        self._interrupted_at: float | None = None
        self._stopping = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(exclusive_home())
            under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            heeded = set(signals.STOP_SIGNALS) - ({signal.SIGHUP} if under_nohup else set())
            stack.enter_context(signals.handled(heeded, self._interrupt))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping = True
        with self._cleanup:
            process_groups.stop([leader.pid for leader in self._leaders.values()])
            for leader in self._leaders.values():
                leader.poll()
            process_groups.stop_recorded()

    def start_servers(self) -> None:
        """Have the database and the broker running until the services have stopped."""
        for use in (servers.database, servers.broker):
            if server := self._cleanup.enter_context(use()):
                self._servers.append(server)
                self._watched.append(_Watched(server.name, server.is_alive, server.ensure_running))

    def start(self, service: Service) -> None:
        """Start a service, and watch it from now on."""

        def launch() -> None:
            if previous := self._leaders.pop(service.name, None):
                process_groups.stop([previous.pid])  # Its children may have outlived it.
            with signals.postponed():
                self._leaders[service.name] = process_groups.start(service.name, service.command)

        def is_alive() -> bool:
            return service.name in self._leaders and self._leaders[service.name].poll() is None

        try:
            launch()
        except OSError as error:
            raise Refusal(f"The {service.name} service could not start ({error}).") from error
        self._watched.append(_Watched(service.name, is_alive, launch))

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """Restart whatever dies until the condition holds."""
        while not condition():
            if self._interrupted_at is not None:  # The first KeyboardInterrupt was swallowed on its way.
                raise KeyboardInterrupt
            for server in self._servers:
                paths.link_short_name(server.folder)  # Some systems sweep /tmp while they run.
            for watched in self._watched:
                watched.check()
            time.sleep(POLL_SECONDS)

    def watch(self) -> None:
        """Restart whatever dies until a signal says to stop."""
        with suppress(KeyboardInterrupt):
            self.wait_until(lambda: False)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        # Signals often come in pairs, and the second must not break the clean-up that the first has set off.
        now = time.monotonic()
        if not self._stopping and (self._interrupted_at is None or now - self._interrupted_at > 1):
            self._interrupted_at = now
            raise KeyboardInterrupt


def require_free_port(host: str, port: int) -> None:
    """Refuse, with the cause, if the web server could not listen here."""
    try:
        # Like the web server, create_server sets SO_REUSEADDR, and so ignores connections that have just closed.
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OverflowError as error:
        raise Refusal(f"There is no port {port}: set LOCPROMO_PORT to a number from 1 to 65535.") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                f"Port {port} is in use: stop the program that has it, or set LOCPROMO_PORT to another."
            ) from error
        raise Refusal(
            f"Cannot listen on {host}:{port} ({error.strerror}): check the host and LOCPROMO_PORT."
        ) from error
