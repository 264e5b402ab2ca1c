"""PostgreSQL's advisory locks, and the key of each. The server releases a lock when its connection ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pglock
from django.db import Error, OperationalError, connection, transaction
from psycopg.errors import LockNotAvailable

MIGRATIONS = "migrations"
MAIL = "mail"
BUCKET_FOLDER = "bucket folder"
# Templates, to be filled in with `format`.
DATASET = "dataset {name}"
SCHEDULE = "schedule {dataset_id}"
LANE = "lane {name}"
BUCKET_UPLOAD = "bucket upload {key}"
# A job's key is `JOB_CLASS << 32 | id`, not a hashed text, so that `pg_locks` shows which jobs are held.
JOB_CLASS = 0x6A6F62  # "job"


def lock_until_commit(key: str, *, shared: bool = False) -> None:
    """Wait for a lock, and hold it until the current transaction ends."""
    pglock.advisory(key, xact=True, shared=shared, side_effect=pglock.Raise).acquire()


def try_lock_until_commit(key: str, *, seconds: float) -> bool:
    """Wait at most `seconds` for a lock, and say whether it is now held until the current transaction ends."""
    try:
        with transaction.atomic():
            return pglock.advisory(key, xact=True, timeout=seconds, side_effect=pglock.Raise).acquire()
    except OperationalError as error:
        if error.__cause__ is None or isinstance(error.__cause__, LockNotAvailable):  # pglock's own has no cause
            return False
        raise


@contextmanager
def session_lock(key: str | int, *, wait: bool) -> Iterator[bool]:
    """Hold a lock for the length of a block, across transactions. The block is told whether it got the lock."""
    lock = pglock.advisory(key, side_effect=pglock.Raise) if wait else pglock.advisory(key, timeout=0)
    acquired = lock.acquire()
    try:
        yield acquired
    finally:
        # pglock's own context manager would raise, or connect again, if the connection has been lost with its lock.
        if acquired and connection.connection:
            with suppress(Error):
                lock.release()
