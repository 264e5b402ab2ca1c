"""Putting a backup in the place of everything that is stored."""

import json
import os
import shutil
import zipfile
import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection, transaction
from django.db.models import Model

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets import people, rows, tombstones
from apps.datasets.models import Dataset, HashedId, OptOut, Person, Tombstone
from apps.jobs.services import recover_lost_jobs
from apps.operations.backup import database
from apps.operations.backup.archive import DATABASE, FILES, FORMAT, MANIFEST
from apps.operations.orphans import FOLDERS
from locpromo import bootstrap, storage
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent
from locpromo.runtime import outages, paths

# People's requests pass from the old database to the new one within the transaction that replaces it.
REQUESTS: tuple[type[HashedId], ...] = (Tombstone, OptOut)
COLUMNS = "dataset_name, digest, key_id, created_at"


def restore(*, path: Path, overwrite: bool = False, progress: Progress = silent) -> list[str]:
    """Restore a backup, and return what the operator should know. Nothing is touched until all of it is checked."""
    progress(0, "Checking the backup")
    manifest = _checked_manifest(path)
    bootstrap.require_known(manifest["migrations"], str(path))
    _require_its_key(manifest, path)
    carried = _filled_tables(*REQUESTS)
    if not overwrite and (carried or _filled_tables(Dataset, User)):
        raise Refusal("There are data sets or accounts here already. Add --overwrite to replace them all.")
    _require_nobody_else()
    # This settles the bucket's folder, which must be done while the database still knows its own files.
    bucket_folder = getattr(default_storage, "subfolder", "")

    with zipfile.ZipFile(path) as archive:
        progress(0.2, "Restoring the stored files")
        keys = _add_files(archive)
        progress(0.5, "Restoring the database")
        _replace_database(archive, carried)
    _adopt_keys(manifest, keep_own=bool(carried))
    progress(0.9, "Tidying up")
    _delete_files_but(keys)
    _upgrade_database()
    recover_lost_jobs(grace=timedelta(days=-1))  # whatever the clock said where the backup was made
    erased = sum(map(_erase_again, Dataset.objects.all()))
    opted_out = sum(map(people.apply_opt_outs, Dataset.objects.all())) if OptOut._meta.db_table in carried else 0
    again = {"Erased again, since they had been erased": erased, "Opted out again, since they had done so": opted_out}
    notes = [f"{what} here after the backup: {count:,}." for what, count in again.items() if count]
    notes.append(f"Restored the backup of {manifest['made_at'][:16].replace('T', ' ')} UTC.")
    record(Action.RESTORE, by=None, subject="Everything", detail=" ".join(notes))
    paths.restore_marker().unlink()
    if bucket_folder:
        notes.append(
            "The bucket's folder held files that this installation did not know, so its own are kept apart, in"
            f" {bucket_folder} within it. If no other installation uses those, delete them: no erasure reaches them."
        )
    return notes


def _filled_tables(*models: type[Model]) -> list[str]:
    """Name those of these models' tables that exist and have rows."""
    tables = connection.introspection.table_names()
    return [m._meta.db_table for m in models if m._meta.db_table in tables and m._default_manager.exists()]


def _checked_manifest(path: Path) -> dict[str, Any]:
    unusable = Refusal(f"{path} is damaged, or is not a locpromo backup. Nothing was changed.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise Refusal(f"{path} is from a newer locpromo than this one. Upgrade locpromo.")
            names = archive.namelist()
            plain = all(name.startswith(FILES) and not {"", ".", ".."} & set(name.split("/")) for name in names[1:-1])
            if [names[0], names[-1]] != [MANIFEST, DATABASE] or not plain or archive.testzip():
                raise unusable
            return {name: manifest[name] for name in ("made_at", "migrations", "secret_key", "old_secret_keys")}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError, TypeError, RuntimeError):
        raise unusable from None


def _require_its_key(manifest: dict[str, Any], path: Path) -> None:
    known = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    if os.environ.get("LOCPROMO_SECRET_KEY") and not {manifest["secret_key"], *manifest["old_secret_keys"]} <= {*known}:
        raise Refusal(
            "The backup was made under another secret key. Set LOCPROMO_SECRET_KEY and LOCPROMO_OLD_SECRET_KEYS to"
            f" the values that `unzip -p {path} {MANIFEST}` shows, or add its keys to LOCPROMO_OLD_SECRET_KEYS."
        )


def _require_nobody_else() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user"
            " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        if cursor.fetchone()[0]:
            raise Refusal("Something else is using the database. Stop locpromo on every machine, and try again.")


def _add_files(archive: zipfile.ZipFile) -> set[str]:
    """Store the backup's files beside the present ones, which is safe since keys are never reused."""
    members = {member.filename.removeprefix(FILES): member for member in archive.infolist()[1:-1]}
    for key, member in members.items():
        with storage.scratch_folder() as folder, archive.open(member) as packed, (folder / "file").open("w+b") as file:
            shutil.copyfileobj(packed, file)
            file.flush()
            default_storage.delete(key)  # it may be damaged
            default_storage.save(key, storage.ScratchFile(file))
    return set(members)


def _replace_database(archive: zipfile.ZipFile, carried: list[str]) -> None:
    marker = paths.restore_marker()
    interrupted_before = marker.exists()
    marker.touch()
    database.drop_work_schemas()
    try:
        with archive.open(DATABASE) as dump:
            database.load(dump)
        database.swap(carried, COLUMNS)
    except (Refusal, DatabaseError) as failure:
        if outages.explain(failure) in outages.DATABASE_OUTAGES:
            raise  # the commit may have got through
        database.drop_work_schemas()
        if not interrupted_before:
            marker.unlink()
        raise Refusal(f"{outages.explain(failure) or failure}\nThe database is as it was.") from None


def _upgrade_database() -> None:
    database.drop_work_schemas()
    bootstrap.migrate()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def _adopt_keys(manifest: dict[str, Any], keep_own: bool) -> None:
    """Take over the backup's secret key, and keep the old ones: a tombstone or opt-out needs the key that made it."""
    if os.environ.get("LOCPROMO_SECRET_KEY"):
        return
    own = [settings.SECRET_KEY, *paths.old_secret_keys()] if keep_own else []
    old = [key for key in dict.fromkeys(own + manifest["old_secret_keys"]) if key != manifest["secret_key"]]
    paths.write_privately(settings.HOME / "old_secret_keys", "\n".join(old))
    paths.write_privately(settings.HOME / "secret_key", manifest["secret_key"])
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = manifest["secret_key"], settings.SECRET_KEY_FALLBACKS + old


def _delete_files_but(keys: set[str]) -> None:
    storage.abort_unfinished_uploads()
    for folder in FOLDERS:
        for key in set(storage.files_under(folder)) - keys:
            default_storage.delete(key)
        for name in storage.listing(folder)[0]:
            if not storage.listing(f"{folder}/{name}")[1]:
                storage.delete_folder(f"{folder}/{name}")


@transaction.atomic
def _erase_again(dataset: Dataset) -> int:
    """Erase those who have a tombstone and yet are in the data."""
    carried = list(Tombstone.objects.filter(dataset_name=dataset.name, person_key=None))
    if not carried:
        return 0
    from apps.privacy.services import erase  # it loads the engine, which few restores need

    user_ids = tombstones.erased_among(dataset.name, rows.user_ids(dataset))
    # A fresh tombstone also says under which number the restored models know the person.
    Tombstone.objects.filter(pk__in=[stone.pk for stone in carried]).delete()
    for person in Person.objects.filter(dataset=dataset, external_id__in=user_ids):
        erase(person=person, user=None)
    Tombstone.objects.bulk_create(carried, ignore_conflicts=True)
    return len(user_ids)
