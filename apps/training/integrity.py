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
    checksums = {}
    for path in folder.iterdir():
        with path.open("rb") as file:
            checksums[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def state_of(folder: Path) -> str:
    """It changes with any write to the folder's files, and takes no reading of them."""
    try:
        found = sorted((entry.name, (s := entry.stat()).st_size, s.st_ctime_ns) for entry in os.scandir(folder))
    except FileNotFoundError:
        return "missing"
    return hashlib.sha256(repr(found).encode()).hexdigest()


def sound_folder(run: Run) -> Path:
    """The run's files on this machine. A damaged copy of what is in a bucket is fetched again."""
    for _ in range(1 if storage.is_local() else 2):
        with suppress(FileNotFoundError):
            if _is_sound(run, folder := storage.local_folder(run.folder)):
                return folder
        storage.drop_copy(run.folder)
    raise Damaged


def vouch_for(run: Run) -> None:
    """Spare the first load its check, where the files that were just summed have only been moved."""
    if storage.is_local():
        _remember(run, state_of(storage.local_folder(run.folder)))


def _is_sound(run: Run, folder: Path) -> bool:
    state = state_of(folder)
    with suppress(OSError, ValueError):
        if _note(run).read_text() == f"{run.token} {state}":
            return True
    if not run.checksums.items() <= checksums_of(folder).items():
        return False
    _remember(run, state)
    return True


def _remember(run: Run, state: str) -> None:
    with suppress(OSError):  # a full disk must not stop serving
        _note(run).parent.mkdir(exist_ok=True)
        _note(run).write_text(f"{run.token} {state}")


def _note(run: Run) -> Path:
    """One for each data set, so that notes do not pile up. It names the run that it is about."""
    return settings.HOME / "checked" / str(run.dataset_id)
