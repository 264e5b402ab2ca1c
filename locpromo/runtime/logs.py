"""One log file for each service, of bounded size."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from locpromo.runtime import paths

MAX_BYTES = 5_000_000


def path(name: str) -> Path:
    """Name a service's log file."""
    return paths.folder("logs") / f"{name}.log"


def open_for(name: str) -> BinaryIO:
    """Open a service's log to append. Unlike a pipe, it keeps working when the process that started it has gone."""
    trim(name)
    return path(name).open("ab")


def trim(name: str) -> None:
    """Move the end of an overgrown log to NAME.log.1. Its writers append, so they carry on at the new start."""
    log = path(name)
    if log.exists() and log.stat().st_size > MAX_BYTES:
        older = _last_bytes(log, MAX_BYTES)
        os.truncate(log, 0)
        with suppress(OSError):  # The disk may be full.
            log.with_suffix(".log.1").write_bytes(older)


def quote(name: str) -> str:
    """Return the last lines of a log, for the message that reports a failure."""
    lines = _last_bytes(path(name), 4000).decode(errors="replace").strip().splitlines()[-12:]
    return "\n    ".join([f"The end of {path(name)}:", *lines])


def _last_bytes(log: Path, count: int) -> bytes:
    with log.open("a+b") as file:
        file.seek(max(0, file.tell() - count))
        return file.read(count)
