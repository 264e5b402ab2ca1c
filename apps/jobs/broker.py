"""What Redis knows about jobs: which are waiting, and which workers could help with one."""

import logging
from functools import cache

import redis
from django.conf import settings
from kombu.exceptions import OperationalError

from locpromo.runtime import servers

logger = logging.getLogger(__name__)

LONG_WORKERS_KEY = "locpromo:long-workers"
PRESENT_SECONDS = 10


def ping() -> None:
    """Raise `RedisError` at once if the broker is down, where Celery would keep trying for seconds."""
    client().ping()


def send(job_id: int, queue: str) -> None:
    """Ask a worker to run the job. A message that is lost, or sent twice, does no harm."""
    try:
        ping()
        from locpromo.celery import app  # commands, which need no broker, start faster without it

        app.send_task("apps.jobs.tasks.run_job", [job_id], queue=queue, retry=False)
    except (OperationalError, redis.RedisError):
        logger.info("The broker is down. Job %s will be sent again.", job_id)


def queue_length(queue: str) -> int:
    """Count the messages that wait in a queue."""
    return client().llen(queue)


def announce_worker(worker: str) -> None:
    """Record that a long worker is alive. It listens on a queue of its own name, for subtasks."""
    client().zadd(LONG_WORKERS_KEY, {worker: client().time()[0]})


def present_workers() -> list[str]:
    """List the long workers that have announced themselves lately."""
    now = client().time()[0]
    client().zremrangebyscore(LONG_WORKERS_KEY, 0, now - PRESENT_SECONDS)
    client().zremrangebyscore(LONG_WORKERS_KEY, now + PRESENT_SECONDS, "+inf")  # from before the clock was put back
    return client().zrange(LONG_WORKERS_KEY, 0, -1)  # type: ignore[return-value]


def client() -> redis.Redis:
    """Return the Redis client that all threads share, so that it is connected already when no descriptor is left."""
    return _connect(settings.CACHES["default"]["LOCATION"])


@cache
def _connect(url: str) -> redis.Redis:
    return redis.from_url(url, decode_responses=True, socket_timeout=servers.CONNECT_SECONDS)
