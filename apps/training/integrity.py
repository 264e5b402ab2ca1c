"""Checking a run's files before they are mapped. Compiled code trusts its arrays, and would crash on damaged ones."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from apps.training.models import Run
from locpromo import storage


class Damaged(Exception):
    """A run's files are missing, or are not what was written."""


def checksums_of(folder: Path) -> dict[str, str]:
    """Compute the SHA-256 of each file in a folder, by name."""
    checksums = {}
    for path in folder.iterdir():
        with path.open("rb") as file:
            checksums[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def stat_digest(folder: Path) -> str:
    """Digest the names, sizes and times of a folder's files. Any write changes it, and no file is read."""
    try:
        stats = sorted((entry.name, (s := entry.stat()).st_size, s.st_ctime_ns) for entry in os.scandir(folder))
    except FileNotFoundError:
        return "missing"
    return hashlib.sha256(repr(stats).encode()).hexdigest()


def verified_folder(run: Run) -> Path:
    """Return the run's folder on this machine, or raise `Damaged`. A damaged copy from a bucket is fetched again."""
    for _ in range(1 if storage.is_local() else 2):
        with suppress(FileNotFoundError):
            if _verify(run, folder := storage.local_folder(run.folder)):
                return folder
        storage.drop_copy(run.folder)
    raise Damaged


def mark_verified(run: Run) -> None:
    """Spare the first load its check, since the files that were just summed have only been moved."""
    if storage.is_local():
        _write_stamp(run, stat_digest(storage.local_folder(run.folder)))


def _verify(run: Run, folder: Path) -> bool:
    state = stat_digest(folder)
    with suppress(OSError, ValueError):
        if _stamp_path(run).read_text() == f"{run.token} {state}":
            return True
    if not run.checksums.items() <= checksums_of(folder).items():
        return False
    _write_stamp(run, state)
    return True


def _write_stamp(run: Run, state: str) -> None:
    with suppress(OSError):  # a full disk must not stop serving
        _stamp_path(run).parent.mkdir(exist_ok=True)
        _stamp_path(run).write_text(f"{run.token} {state}")


def _stamp_path(run: Run) -> Path:
    """Name the file that says which run was verified. Each data set has one, so that they do not pile up."""
    return settings.HOME / "checked" / str(run.dataset_id)
