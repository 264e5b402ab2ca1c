"""One zip file with the database, the stored files and the secret key, all as of one moment."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from apps.audit.models import Action, record
from apps.operations.sweeping import LASTING_FOLDERS, referenced
from locpromo import storage
from locpromo.errors import Refusal
from locpromo.progress import Progress, part, silent
from locpromo.runtime import outages, servers

FORMAT = 1
MANIFEST, DATABASE, FILES = "locpromo-backup.json", "database.sql", "files/"
TRIES = 3
# Which installation a database is. It has no model and no migration: no backup holds it, and a restore leaves it.
IDENTITY_TABLE = "locpromo_installation"
INCOMING, OUTGOING = "locpromo_incoming", "locpromo_outgoing"  # the schemas that a restore works in
DUMP_OPTIONS = (
    *("--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces"),
    *("--exclude-table-data=spatial_ref_sys", "--exclude-table-data=jobs_subtask"),
    *(f"--exclude-table={IDENTITY_TABLE}", f"--exclude-schema={INCOMING}", f"--exclude-schema={OUTGOING}"),
    # PostGIS's Docker image adds these to every database.
    *("--exclude-extension=postgis_*", "--exclude-schema=tiger*", "--exclude-schema=topology"),
)


class RetryableBackupError(Refusal):
    """This try failed, and another may not."""


def back_up(*, path: Path, progress: Progress = silent) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists() and not path.is_file():
        raise Refusal(f"{path} is not a file. Give the backup's own name, as in locpromo-backup.zip.")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
            try:
                _write_until_consistent(draft, progress)
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot write {path}. {outages.explain(error) or f'{error.strerror}.'}") from None
    record(Action.EXPORT, by=None, subject="Everything", detail="A backup.")


@contextmanager
def client_program(name: str, *options: str, **pipes: Any) -> Iterator[subprocess.Popen[bytes]]:
    """One of PostgreSQL's programs, connected to the database. It must succeed."""
    from psycopg.conninfo import make_conninfo

    parameters = servers.connection_parameters()
    # Other users can read a command line, but not an environment.
    secret = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    command = [str(servers.program(name)), f"--dbname={make_conninfo(**parameters)}", "--no-password", *options]
    with tempfile.TemporaryFile() as errors:
        with (
            suppress(BrokenPipeError),  # its own words say more
            subprocess.Popen(command, env=os.environ | secret, stderr=errors, **pipes) as process,
        ):
            yield process
        if process.wait():
            errors.seek(0)
            raise RetryableBackupError(f"{name} failed: {errors.read().decode(errors='replace').strip()[-500:]}")


def _write_until_consistent(file: IO[bytes], progress: Progress) -> None:
    """Stored files never change, but a run or a data set may be deleted between the snapshot and its copying."""
    for _ in range(TRIES - 1):
        with suppress(RetryableBackupError):
            return _write(file, progress)
    return _write(file, progress)


@transaction.atomic
def _write(file: IO[bytes], progress: Progress) -> None:
    file.seek(0)
    file.truncate()
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        (snapshot,) = cursor.execute("SELECT pg_export_snapshot()").fetchone()
    manifest = {
        "format": FORMAT,
        "version": version("locpromo"),
        "made_at": timezone.now().isoformat(),
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
        "secret_key": settings.SECRET_KEY,
        "old_secret_keys": settings.SECRET_KEY_FALLBACKS,
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        _add_files(archive, part(progress, 0, 0.5))
        # Rows are deleted before their files, so what still has its row was copied whole.
        if not referenced() <= _referenced_now():
            raise RetryableBackupError("Models or files kept being deleted during the backup. Try again.")
        progress(0.5, "Copying the database")
        with (
            client_program("pg_dump", f"--snapshot={snapshot}", *DUMP_OPTIONS, stdout=subprocess.PIPE) as dump,
            archive.open(DATABASE, "w", force_zip64=True) as member,
        ):
            assert dump.stdout
            shutil.copyfileobj(dump.stdout, member)


def _referenced_now() -> set[str]:
    """Another thread has another connection, outside the snapshot."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(referenced).result()
        finally:
            thread.submit(connections.close_all)


def _add_files(archive: zipfile.ZipFile, progress: Progress) -> None:
    keys = [key for folder in LASTING_FOLDERS for key in storage.files_under(folder)]
    for done, key in enumerate(keys):
        progress(done / len(keys), "Copying the stored files")
        with (
            suppress(FileNotFoundError),
            default_storage.open(key) as stored,
            archive.open(FILES + key, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(stored, member)
