"""A running job holds a lock on the connection that it works through, which is released if its process dies."""

from contextlib import AbstractContextManager, nullcontext

from django.db import connection

from locpromo import locks

HOLDERS = (
    f"FROM pg_locks WHERE locktype = 'advisory' AND classid = {locks.JOB_CLASS} AND objsubid = 1"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


def try_job(job_id: int) -> AbstractContextManager[bool]:
    """Try to take a job's lock. The block is told whether this connection got it."""
    return locks.session_lock(locks.JOB_CLASS << 32 | job_id, wait=False)


def try_lane(lane: str) -> AbstractContextManager[bool]:
    """Try to take a lane's lock, as `try_job` does a job's. A job with no lane is always free to run."""
    return locks.session_lock(locks.LANE.format(name=lane), wait=False) if lane else nullcontext(True)


def locked_job_ids() -> list[int]:
    """List the jobs that some connection is working on."""
    with connection.cursor() as cursor:
        return [job_id for (job_id,) in cursor.execute(f"SELECT objid::bigint {HOLDERS}")]


def terminate_holder(job_id: int) -> None:
    """End a silent job's connection. Its locks are freed, and should it wake up, it has nothing to commit."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_terminate_backend(pid, 2000) {HOLDERS} AND objid = %s", [job_id])
