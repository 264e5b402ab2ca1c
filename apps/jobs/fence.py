"""An attempt holds a lock on the connection that it works through. PostgreSQL releases it when the process dies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import timedelta

from django.db import Error, connection

LOCKS = 0x6A6F62  # the first key of these advisory locks: "job"
LANE_LOCKS = 0x6C616E65  # "lane"
HOLDERS = (
    f"FROM pg_locks WHERE locktype = 'advisory' AND classid = {LOCKS} AND objsubid = 2"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


def holding(job_id: int) -> AbstractContextManager[bool]:
    """Try to take the job's lock. The block is told whether this connection got it."""
    return _trying("%s, %s", LOCKS, job_id)


def holding_lane(lane: str) -> AbstractContextManager[bool]:
    """Try to take a lane's lock, as `holding` does a job's. A job with no lane is always free to run."""
    return _trying("%s, hashtext(%s)", LANE_LOCKS, lane) if lane else nullcontext(True)


@contextmanager
def _trying(key: str, *values: int | str) -> Iterator[bool]:
    with connection.cursor() as cursor:
        got = cursor.execute(f"SELECT pg_try_advisory_lock({key})", values).fetchone()[0]
    try:
        yield got
    finally:
        if got and connection.connection:
            with suppress(Error), connection.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_unlock({key})", values)


def held() -> list[int]:
    """The jobs that some connection works on."""
    with connection.cursor() as cursor:
        return [job_id for (job_id,) in cursor.execute(f"SELECT objid::bigint {HOLDERS}")]


def database_age() -> timedelta:
    """How long PostgreSQL has run. It is negative if the clock has been put back since."""
    with connection.cursor() as cursor:
        return cursor.execute("SELECT now() - pg_postmaster_start_time()").fetchone()[0]


def cut_off(job_id: int) -> None:
    """End a silent attempt's connection. Its locks are freed, and should it wake up, it has nothing to commit."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_terminate_backend(pid, 2000) {HOLDERS} AND objid = %s", [job_id])
