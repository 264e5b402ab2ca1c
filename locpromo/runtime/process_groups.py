"""A service's processes, which start and end as one group, and the record that finds them after a crash."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

from locpromo.runtime import logs, paths

GRACE_SECONDS = 4
POLL_SECONDS = 0.02


def start(name: str, command: list[str]) -> subprocess.Popen[bytes]:
    """Start a group, in the home. Its id is the id of the process that is returned."""
    home = paths.home()
    with logs.open_for(name) as log:
        leader = subprocess.Popen(
            command,
            cwd=home,
            env=os.environ | {"LOCPROMO_HOME": str(home), "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    record = {"pid": leader.pid, "started": _start_time(psutil.Process(leader.pid))}
    with suppress(OSError):  # On a full disk, the service must still be known to its supervisor.
        (paths.folder("run") / f"{name}.service").write_text(json.dumps(record))
    return leader


def stop(groups: Collection[int]) -> None:
    """Ask every process of these groups to end, and kill those that take too long."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        for group in groups:
            with suppress(ProcessLookupError, PermissionError):  # macOS answers the latter for a group of zombies.
                os.killpg(group, number)
        deadline = time.monotonic() + GRACE_SECONDS
        while _members(groups) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def stop_recorded() -> None:
    """Stop what is left of every group that was started in this home, and nothing that has reused its ids."""
    records = list(paths.folder("run").glob("*.service"))
    groups = []
    for record in records:
        with suppress(json.JSONDecodeError, psutil.Error):  # A power cut can leave a record empty.
            leader = json.loads(record.read_text())
            if _is_still_ours(leader["pid"], leader["started"]):
                groups.append(leader["pid"])
    stop(groups)
    for record in records:
        record.unlink()


def _is_still_ours(group: int, started: float) -> bool:
    with suppress(psutil.NoSuchProcess):
        return abs(_start_time(psutil.Process(group)) - started) < 0.005
    # The leader has gone. Its children have no record, but they still work where it was started.
    return any(member.cwd() == str(paths.home()) for member in _members([group]))


def _start_time(process: psutil.Process) -> float:
    # Linux counts from the boot, and its idea of when that was shifts whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def _members(groups: Collection[int]) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            # Orphans stay zombies for good in a container whose first process does not reap them.
            if os.getpgid(pid) in groups and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members
