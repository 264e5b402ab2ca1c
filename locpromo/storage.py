"""Folders in Django's storage, which may be this machine's disk or a bucket that several machines share."""

import errno
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, default_storage

NEARLY_FULL_BYTES = 2**20
NEW_SCRATCH_SECONDS = 2  # a folder is made a moment before it is locked
UPLOAD_SECONDS = 3600  # Django does not lock the files of an upload, but keeps writing to them


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Provide a private folder on the home's disk, so that its files can be moved into place without a copy."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder, _locked(Path(folder), wait=True):
        try:
            yield Path(folder)
        except OSError as error:
            # NumPy and polars report a full disk with no error number.
            if error.errno is None and shutil.disk_usage(folder).free < NEARLY_FULL_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            raise


class ScratchFile(File):
    """A file that local storage may move, and need not copy."""

    def temporary_file_path(self) -> str:
        return self.file.name  # type: ignore[union-attr]


def is_local() -> bool:
    """Say whether files are stored on this machine's disk, and not in a bucket."""
    return isinstance(default_storage, FileSystemStorage)


def put_folder(folder: Path, key: str) -> None:
    """Store a scratch folder's files under `key`: all of them, or none."""
    try:
        for path in list(folder.iterdir()):
            with path.open("rb") as file:
                default_storage.save(f"{key}/{path.name}", ScratchFile(file))
    except BaseException:
        delete_folder(key)
        raise


def local_folder(key: str) -> Path:
    """Return a stored folder's path on this machine. Stored folders never change, so one download serves for good."""
    if is_local():
        return Path(default_storage.path(key))
    copy = _copy_of(key)
    if not copy.exists():
        with scratch_folder() as scratch:
            partial = scratch / "download"
            partial.mkdir()
            for name in listing(key)[1]:
                with default_storage.open(f"{key}/{name}") as stored, (partial / name).open("wb") as file:
                    shutil.copyfileobj(stored, file)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # another process was first
                partial.rename(copy)
    return copy


def listing(key: str, source: Storage = default_storage) -> tuple[list[str], list[str]]:
    """List the names of the folders and of the files in a folder, which need not exist."""
    try:
        return source.listdir(key)
    except FileNotFoundError:
        return [], []


def files_under(key: str = "", source: Storage = default_storage) -> Iterator[str]:
    """Yield the keys of all files in and below a folder."""
    folders, files = listing(key, source)
    prefix = key and f"{key}/"
    yield from (prefix + name for name in files)
    for name in folders:
        yield from files_under(prefix + name, source)


def delete_folder(key: str) -> None:
    """Delete a stored folder, and this machine's copy of it."""
    for name in listing(key)[1]:
        default_storage.delete(f"{key}/{name}")
    default_storage.delete(key)
    drop_copy(key)


def abort_unfinished_uploads() -> None:
    """Delete what killed processes had sent to the bucket of a large file. Uploads under way are spared."""
    if not is_local():
        default_storage.abort_unfinished_uploads()  # type: ignore[attr-defined]


def drop_copy(key: str) -> None:
    """Delete this machine's copy of a folder in the bucket."""
    shutil.rmtree(_copy_of(key), ignore_errors=True)


def sweep() -> None:
    """Delete from this machine what killed processes left, and its copies of folders that another has deleted."""
    _sweep_scratch()
    for copy in _copy_of("").glob("*/*"):
        if not listing(key := f"{copy.parent.name}/{copy.name}")[1]:
            drop_copy(key)


def _sweep_scratch() -> None:
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
        with suppress(BlockingIOError, FileNotFoundError):
            age = abs(time.time() - path.stat().st_mtime)  # the clock may have been put back
            if path.is_dir() and age > NEW_SCRATCH_SECONDS:
                with _locked(path, wait=False):
                    shutil.rmtree(path)
            elif age > UPLOAD_SECONDS:
                path.unlink()


@contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def _copy_of(key: str) -> Path:
    return settings.HOME / "copies" / key
