"""Writing one zip file with the database, the stored files and the secret key, all as of one moment."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from apps.audit.models import Action, record
from apps.operations.backup import archive
from apps.operations.backup.archive import RetryableBackupError
from apps.operations.orphans import LASTING_FOLDERS, referenced_keys
from locpromo import storage
from locpromo.database import on_own_connection
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent, sub_progress
from locpromo.runtime import outages

TRIES = 3
DUMP_OPTIONS = (
    *("--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces"),
    *("--exclude-table-data=spatial_ref_sys", "--exclude-table-data=jobs_subtask"),
    "--exclude-table-data=operations_leftoverfile",
    f"--exclude-table={archive.IDENTITY_TABLE}",
    *(f"--exclude-schema={archive.INCOMING}", f"--exclude-schema={archive.OUTGOING}"),
    # PostGIS's Docker image adds these to every database.
    *("--exclude-extension=postgis_*", "--exclude-schema=tiger*", "--exclude-schema=topology"),
)


def back_up(*, path: Path, progress: Progress = silent) -> None:
    """Write a backup. The file appears whole or not at all, and only its owner can read it."""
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


def _write_until_consistent(file: IO[bytes], progress: Progress) -> None:
    """Write the backup again if a run or a data set was deleted between the snapshot and its copying."""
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
        "format": archive.FORMAT,
        "version": version("locpromo"),
        "made_at": timezone.now().isoformat(),
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
        "secret_key": settings.SECRET_KEY,
        "old_secret_keys": settings.SECRET_KEY_FALLBACKS,
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file:
        zip_file.writestr(archive.MANIFEST, json.dumps(manifest, indent=1))
        _add_files(zip_file, sub_progress(progress, 0, 0.5))
        # Rows are deleted before their files, so what still has its row was copied whole.
        if not referenced_keys() <= on_own_connection(referenced_keys):  # outside the snapshot
            raise RetryableBackupError("Models or files kept being deleted during the backup. Try again.")
        progress(0.5, "Copying the database")
        with (
            archive.client_program("pg_dump", f"--snapshot={snapshot}", *DUMP_OPTIONS, stdout=subprocess.PIPE) as dump,
            zip_file.open(archive.DATABASE, "w", force_zip64=True) as member,
        ):
            assert dump.stdout
            shutil.copyfileobj(dump.stdout, member)


def _add_files(zip_file: zipfile.ZipFile, progress: Progress) -> None:
    keys = [key for folder in LASTING_FOLDERS for key in storage.files_under(folder)]
    for done, key in enumerate(keys):
        progress(done / len(keys), "Copying the stored files")
        with (
            suppress(FileNotFoundError),
            default_storage.open(key) as stored,
            zip_file.open(archive.FILES + key, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(stored, member)
