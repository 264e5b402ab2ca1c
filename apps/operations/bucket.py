"""Files in an S3 bucket, apart from those of any other installation that uses it.

The first installation has the folder that the settings name. Each later one, and so each restore into a new database,
gets a folder below it. An empty file under `owners/` says whose a folder is.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import uuid4

from botocore.config import Config
from botocore.exceptions import ClientError
from django.core.files.base import ContentFile, File
from django.db import connection, transaction
from storages.backends.s3 import S3Storage

from apps.operations.backup.archive import IDENTITY_TABLE
from apps.operations.models import LeftoverFile
from apps.operations.orphans import FOLDERS, LASTING_FOLDERS, referenced_keys, unit_of
from locpromo import locks, storage
from locpromo.database import on_own_connection

logger = logging.getLogger(__name__)

# Many S3 services reject the CRC32 headers that boto3 would add. Requests are still signed, or sent over TLS.
CLIENT_CONFIG = Config(request_checksum_calculation="when_required", response_checksum_validation="when_required")
LEFTOVER_ADVICE = (
    "No installation owns these files in the bucket, so no sweep or erasure reaches them."
    " Delete them, unless an older locpromo still uses that folder:"
)


class BucketStorage(S3Storage):
    """Django's S3 storage, within this installation's own folder."""

    def __init__(self, **options: Any) -> None:
        super().__init__(client_config=CLIENT_CONFIG, **options)
        self._top = S3Storage(client_config=CLIENT_CONFIG, **options)

    @cached_property
    def subfolder(self) -> str:
        """Find this installation's folder within the configured one: empty, or a path that ends in a slash."""
        # The caller's transaction may be read-only, or be rolled back.
        return on_own_connection(self._choose_subfolder)

    def _choose_subfolder(self) -> str:
        with locks.session_lock(locks.BUCKET_FOLDER, wait=True):
            identity = _identity()
            apart = f"installations/{identity}/"
            for folder in (apart, ""):
                if identity in self._top.listdir(f"{folder}owners")[1]:
                    return folder
            if self._claim_top(identity):
                return ""
            self._move_out(apart, identity)
            self.report_leftovers()
            return apart

    def _claim_top(self, identity: str) -> bool:
        """Take the configured folder, unless it has an owner or holds files that this database does not know."""
        if self._top.listdir("owners")[1] or {unit_of(key) for key in self._keys_in_top()} - referenced_keys():
            return False
        self._top.save(f"owners/{identity}", ContentFile(b""))
        if self._top.listdir("owners")[1] == [identity]:
            return True
        self._top.delete(f"owners/{identity}")  # another came at the same moment
        return False

    def _move_out(self, folder: str, identity: str) -> None:
        """Take along what this database stored in the configured folder before folders had owners."""
        known = referenced_keys()
        ours = [key for key in self._keys_in_top() if unit_of(key) in known]
        for key in ours:
            source = {"Bucket": self.bucket_name, "Key": self._top._normalize_name(key)}
            self.bucket.copy(source, self._top._normalize_name(folder + key))
        self._top.save(f"{folder}owners/{identity}", ContentFile(b""))
        if not self._top.listdir("owners")[1]:  # an owner sweeps its own folder
            for key in ours:
                self._top.delete(key)

    def _keys_in_top(self, folders: Iterable[str] = LASTING_FOLDERS) -> list[str]:
        return [key for folder in folders for key in storage.files_under(folder, self._top)]

    def report_leftovers(self) -> None:
        """Log the files in the configured folder if it has no owner, and list them for the Status page.

        They are a killed job's, from before folders had owners, or those of an installation that has yet to be
        upgraded. Nothing in them tells which, so only the operator can delete them.
        """
        unowned = [] if self._top.listdir("owners")[1] else self._keys_in_top(FOLDERS)
        keys = [self._top._normalize_name(key) for key in unowned]
        if keys:
            logger.warning("%s %s", LEFTOVER_ADVICE, ", ".join(keys))
        if LeftoverFile._meta.db_table in connection.introspection.table_names():  # a restore has not migrated yet
            LeftoverFile.objects.exclude(key__in=keys).delete()
            LeftoverFile.objects.bulk_create([LeftoverFile(key) for key in keys], ignore_conflicts=True)

    def abort_unfinished_uploads(self) -> None:
        """Delete the parts of each upload whose process has died. No listing of files shows them."""
        ours = tuple(self._normalize_name(f"{folder}/") for folder in FOLDERS)
        try:
            # With no prefix, which some services take only as a whole key.
            for upload in self.bucket.multipart_uploads.all():
                if upload.object_key.startswith(ours) and not _is_uploading(upload.object_key):
                    with suppress(FileNotFoundError), _missing_as_not_found():
                        upload.abort()
        except ClientError as error:
            if _status(error) not in (403, 501):
                raise
            logger.warning("Unfinished uploads stay in the bucket: allow listing and aborting multipart uploads.")

    def get_modified_time(self, name: str) -> datetime:
        with _missing_as_not_found():
            return super().get_modified_time(name)

    def _normalize_name(self, name: str) -> str:
        return super()._normalize_name(self.subfolder + name)

    def _open(self, name: str, mode: str = "rb") -> File:
        with _missing_as_not_found():
            stored = super()._open(name, mode)
            stored.seek(0)  # downloads it, so that it cannot vanish between opening and reading
        return stored

    def _save(self, name: str, content: File) -> str:
        if content.size < self.transfer_config.multipart_threshold:
            return super()._save(name, content)
        with transaction.atomic():
            locks.lock_until_commit(locks.BUCKET_UPLOAD.format(key=self._normalize_name(name)), shared=True)
            return super()._save(name, content)


@transaction.atomic
def _is_uploading(key: str) -> bool:
    """Say whether a living process holds the lock that `_save` takes."""
    return not locks.try_lock_until_commit(locks.BUCKET_UPLOAD.format(key=key), seconds=0)


def _identity() -> str:
    """Read which installation this database is, or give it a new identity."""
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE IF NOT EXISTS {IDENTITY_TABLE} (id text NOT NULL)")
        if row := cursor.execute(f"SELECT id FROM {IDENTITY_TABLE}").fetchone():
            return row[0]
        cursor.execute(f"INSERT INTO {IDENTITY_TABLE} VALUES (%s)", [identity := uuid4().hex])
    return identity


@contextmanager
def _missing_as_not_found() -> Iterator[None]:
    """Report a missing object as local storage reports a missing file."""
    try:
        yield
    except ClientError as error:
        if _status(error) == 404:
            raise FileNotFoundError("The stored file is gone.") from None
        raise


def _status(error: ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]
