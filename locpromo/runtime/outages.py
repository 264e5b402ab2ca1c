"""Telling trouble with the machine or its servers from a fault in the code."""

import errno
import re
from collections.abc import Iterator

DISK_FULL = "The disk is full. Free some space and try again."
DATABASE_AWAY = "The database cannot be reached. Try again in a moment."
NO_CONNECTION_LEFT = (
    "PostgreSQL has no connection left. Try again in a moment. If it goes on, raise its max_connections or run fewer"
    " locpromo processes."
)
DATABASE_OUTAGES = (DATABASE_AWAY, NO_CONNECTION_LEFT)
NO_LOCK_LEFT = "PostgreSQL has too few locks for this many data sets. Raise its max_locks_per_transaction."
NO_DESCRIPTOR_LEFT = "locpromo has too many files open. Raise the limit on open files (ulimit -n), and restart it."
STORAGE_AWAY = "The file storage cannot be used. Try again in a moment, or check the LOCPROMO_S3 settings."
# A refused connection has no SQLSTATE.
CONNECTION_LIMITS = re.compile("too many (clients|connections)|remaining connection slots")


def explain(error: BaseException) -> str | None:
    """Name the outage behind an error in plain words, or return None if there is none."""
    import psycopg

    causes = list(_causes(error))
    # A full disk comes first, since it also brings the database down.
    if any(map(_is_full_disk, causes)):
        return DISK_FULL
    for cause in causes:
        if (isinstance(cause, OSError) and cause.errno in (errno.EMFILE, errno.ENFILE)) or (
            isinstance(cause, psycopg.OperationalError) and "Too many open files" in str(cause)
        ):
            return NO_DESCRIPTOR_LEFT
        if isinstance(cause, psycopg.OperationalError) and CONNECTION_LIMITS.search(str(cause)):
            return NO_CONNECTION_LEFT
        if isinstance(cause, psycopg.errors.OutOfMemory) and "max_locks_per_transaction" in str(cause):
            return NO_LOCK_LEFT
        # With no SQLSTATE, it was not the server that spoke. Class 08 is the connection, and 57P a shutdown.
        if isinstance(cause, psycopg.OperationalError) and (cause.sqlstate or "08").startswith(("08", "57P")):
            return DATABASE_AWAY
        if type(cause).__module__.startswith(("botocore.", "boto3.")):
            return STORAGE_AWAY
        if isinstance(cause, MemoryError):
            return "The machine ran out of memory."
    return None


def _is_full_disk(error: BaseException) -> bool:
    import psycopg

    if isinstance(error, psycopg.OperationalError):  # It has no SQLSTATE if it is a new connection that was refused.
        return isinstance(error, psycopg.errors.DiskFull) or "No space left on device" in str(error)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
