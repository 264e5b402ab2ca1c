"""A server that runs while any process of this home uses it.

Three locks in the home's `run` folder coordinate those processes:

- `NAME.users` is shared by them all. The one that can take it alone is the last, and stops the server.
- `NAME.gate` lets one at a time start or stop the server.
- `NAME.pid` is held by the server's own processes. Unlike the number in it, it is right after a crash or a reboot.
"""

import os
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from locpromo.errors import Refusal
from locpromo.runtime import logs, paths, signals
from locpromo.runtime.file_lock import FileLock

POLL_SECONDS = 0.005
TIMEOUT_SECONDS = 300  # Recovery after a crash, or the last checkpoint after a large import, can take minutes.


class PrivateServer(ABC):
    """A server of this home's own, reached through a socket in its folder."""

    name: str
    socket_name: str
    stop_signal: signal.Signals

    def __init__(self) -> None:
        self.folder = paths.home() / self.name
        self.socket_path = paths.short_name(self.folder) / self.socket_name
        self._locks = paths.folder("run")
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> None:
        """Get the programs and the folder ready. The server is not running."""

    @abstractmethod
    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        """Start the process, with these options for Popen."""

    @abstractmethod
    def answers(self) -> bool:
        """Say whether clients can use the server now."""

    @contextmanager
    def in_use(self) -> Iterator[Self]:
        """Have the server running for the length of a block. Its last user stops it."""
        with signals.unwinding(), self._lock("users") as users:
            users.share()
            try:
                self.ensure_running()
                yield self
            finally:
                if not users.file.closed:  # It is closed in a forked child, whose parent is the user.
                    with signals.postponed():
                        self._leave(users)

    def ensure_running(self) -> None:
        """Return once the server answers, after starting it if need be."""
        paths.link_short_name(self.folder)
        with self._gate():
            deadline = time.monotonic() + TIMEOUT_SECONDS
            launched = False
            while not self.answers():
                if time.monotonic() > deadline:
                    raise Refusal(f"The private {self.name} server does not answer. {logs.quote(self.name)}")
                if not self.is_alive():
                    if launched:
                        raise Refusal(f"The private {self.name} server could not start. {logs.quote(self.name)}")
                    self._start()
                    launched = True
                time.sleep(POLL_SECONDS)

    def is_alive(self) -> bool:
        """Say whether any of the server's processes still runs."""
        if self._child:
            self._child.poll()  # Reaps it if it has ended.
        with self._lock("pid") as lock:
            return not lock.try_to_take()

    def _start(self) -> None:
        self.prepare()
        with self._lock("pid") as lock, logs.open_for(self.name) as log:
            lock.take()
            lock.file.truncate(0)
            # In a session of its own, the server outlasts a Ctrl-C in the terminal of just one of its users.
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
            with signals.postponed():
                self._child = self.launch(pass_fds=[lock.file.fileno()], **options)
                lock.file.write(b"%d" % self._child.pid)

    def _leave(self, users: FileLock) -> None:
        # Letting go of `users` inside the gate keeps two processes that leave together from each relying on the other.
        with self._gate(), users:
            if users.try_to_take() and self.is_alive():
                self._stop()

    def _stop(self) -> None:
        pid = (self._locks / f"{self.name}.pid").read_bytes()
        if not pid:  # The disk was full, or the process that started it was killed in the act.
            return
        with suppress(ProcessLookupError):
            os.kill(int(pid), self.stop_signal)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if self._child and not self.is_alive():
            self._child.wait()  # It lets go of the lock a moment before it can be reaped.

    @contextmanager
    def _gate(self) -> Iterator[None]:
        with self._lock("gate") as gate:
            gate.take()
            yield

    def _lock(self, kind: str) -> FileLock:
        return FileLock(self._locks / f"{self.name}.{kind}")
