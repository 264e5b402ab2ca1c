"""Whether everything that the product needs is up, and doing its work.

Processes report through Redis, and times are read from Redis's own clock, which all machines share.
"""

import resource
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

import psutil
import redis
from django.conf import settings
from django.db import Error

from apps.jobs import broker
from apps.jobs.models import Queue
from apps.operations.periodic import run_periodically
from apps.training import readiness
from locpromo.runtime import outages

HEARTBEAT_SECONDS = 2
SCHEDULER = "scheduler"
PROCESSES = (*(f"{queue} worker" for queue in Queue.values), SCHEDULER)
SILENCE_SECONDS = 5 * HEARTBEAT_SECONDS  # after which a process counts as down
SPARE_DESCRIPTORS = 32
FAILED_REQUEST = "locpromo:failed-request"
SHORT_OF_DESCRIPTORS = "locpromo:short-of-descriptors"
HOUSEKEEPING = "locpromo:housekeeping"  # when each periodic task last succeeded

_unreported: deque[str] = deque(maxlen=1)


@dataclass(frozen=True)
class Health:
    """Whether each service is up, and the problems that the other checks found."""

    services: dict[str, bool]
    problems: dict[str, list[str]]  # sentences, under the name of each check

    @property
    def checks(self) -> dict[str, bool]:
        return self.services | {name: not sentences for name, sentences in self.problems.items()}


def current() -> Health:
    """Run every health check."""
    services = dict.fromkeys(("database", "broker", *PROCESSES), False)
    problems: dict[str, list[str]] = {"requests": [], "housekeeping": [], "models": []}
    with suppress(Error):
        problems["models"] = readiness.problems()
        services["database"] = True
    with suppress(redis.RedisError):
        services |= {process: bool(_recent(_heartbeat_key(process), SILENCE_SECONDS)) for process in PROCESSES}
        problems["requests"] = _request_problems()
        problems["housekeeping"] = _housekeeping_problems()
        services["broker"] = True
    return Health(services, problems)


def start_heartbeat(process: str) -> None:
    """Say every few seconds, for as long as this process lives, that it does."""

    def heartbeat() -> None:
        broker.client().set(_heartbeat_key(process), "up", ex=SILENCE_SECONDS)
        report_trouble()

    run_periodically(heartbeat, HEARTBEAT_SECONDS)


def note_failed_request(outage: str | None) -> None:
    """Turn health red for a while, on every machine."""
    _unreported.append(outage or "The web server's log says why.")
    with suppress(redis.RedisError):  # the next `report_trouble` tries again
        report_trouble()


def report_trouble() -> None:
    """Tell the other processes of this one's failed request, and if it is running out of descriptors."""
    for cause in list(_unreported):
        broker.client().set(FAILED_REQUEST, cause, ex=settings.JOB_TIMEOUT)
        _unreported.clear()
    if _is_short_of_descriptors():
        broker.client().set(SHORT_OF_DESCRIPTORS, outages.NO_DESCRIPTOR_LEFT, ex=SILENCE_SECONDS)


def note_task_done(task: str) -> None:
    """Record that a periodic task has just succeeded."""
    if task in settings.HOUSEKEEPING_SECONDS:
        with suppress(redis.RedisError):
            broker.client().hset(HOUSEKEEPING, task, str(broker.client().time()[0]))


def _request_problems() -> list[str]:
    problems = []
    if cause := _recent(FAILED_REQUEST, settings.JOB_TIMEOUT):
        problems.append(f"A request failed in the last {settings.JOB_TIMEOUT} seconds. {cause}")
    if shortage := _recent(SHORT_OF_DESCRIPTORS, SILENCE_SECONDS):
        problems.append(shortage)
    return problems


def _housekeeping_problems() -> list[str]:
    """Name the periodic tasks that have missed two turns."""
    now, overdue = broker.client().time()[0], []
    done_at = {task: int(seconds) for task, seconds in broker.client().hgetall(HOUSEKEEPING).items()}
    for task, period in settings.HOUSEKEEPING_SECONDS.items():
        if task not in done_at or done_at[task] > now + 1:  # Redis is new, or its clock was put back
            broker.client().hset(HOUSEKEEPING, task, str(now))
        elif now - done_at[task] > 2 * period + settings.JOB_TIMEOUT / 2:
            overdue.append(task.rpartition(".")[2].replace("_", " "))
    if not overdue:
        return []
    return [f"Housekeeping is overdue: {', '.join(overdue)}. See the logs of the scheduler and the quick worker."]


def _is_short_of_descriptors() -> bool:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    try:
        return limit != resource.RLIM_INFINITY and psutil.Process().num_fds() > limit - SPARE_DESCRIPTORS
    except OSError:  # counting takes one too
        return True


def _recent(key: str, seconds: int) -> str | None:
    """Read a key that was set to last `seconds`. One with longer to go is from before the clock went back."""
    pipeline = broker.client().pipeline()
    pipeline.get(key)
    pipeline.ttl(key)
    value, left = pipeline.execute()
    return value if left <= seconds else None


def _heartbeat_key(process: str) -> str:
    return "locpromo:pulse:" + process.replace(" ", "-")
