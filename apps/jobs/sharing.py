"""Sharing a job's parts among workers.

The job's own worker takes parts from the front, and never waits for one that nobody has begun, so it needs no help
to finish. A Celery group asks each other worker to take parts from the back. They all start from one stored copy of
the inputs, so that they see the same data whatever arrives meanwhile.
"""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils.module_loading import import_string
from redis import RedisError

from apps.jobs import broker
from apps.jobs.kinds import Cancelled
from apps.jobs.models import Job, JobStatus, Part
from apps.jobs.runner import Heartbeat
from locpromo import logs, storage
from locpromo.progress import Progress, part

logger = logging.getLogger(__name__)

# Called once on each worker with the inputs. What it returns is called with each part's argument, and a callback.
Preparer = Callable[[Any], Callable[[Any, Progress], Any]]
POLL_SECONDS = 0.1


def share_out(job: Job, progress: Progress, prepare: Preparer, inputs: Any, arguments: Sequence[Any]) -> list[Any]:
    """The result for each argument. Arguments are JSON, and inputs and results are what `store.save` takes."""
    work, count = prepare(inputs), len(arguments)
    if job.foreground or count < 2 or not (helpers := _other_workers()[: count - 1]):
        return [work(argument, part(progress, at / count, (at + 1) / count)) for at, argument in enumerate(arguments)]
    progress(0, "Sharing the work with other workers")
    _forget(job.parts.all())  # of an attempt that was lost
    key = _put(inputs)
    Part.objects.bulk_create(Part(job=job, inputs=key, index=at, argument=each) for at, each in enumerate(arguments))
    parts = job.parts.filter(inputs=key)
    try:
        _ask(helpers, job.pk, f"{prepare.__module__}.{prepare.__name__}", key)
        return _lead(parts, work, count, progress)
    finally:
        _forget(parts)


def help_with(job_id: int, preparer: str, key: str) -> None:
    """Do parts until none is left. A part that fails here goes back to the job's own worker, which reports it."""
    parts = Part.objects.filter(inputs=key, job__status=JobStatus.RUNNING)
    with logs.about(f"job={job_id}"):
        if not parts.filter(worker="").exists():
            return
        try:
            work = import_string(preparer)(_get(key))
            while taken := _take(parts.filter(worker="").order_by("-index")):
                _do_for_another(parts.filter(pk=taken.pk, worker=taken.worker), taken, work)
        except Cancelled:
            pass
        except Exception:
            logger.exception("A part failed, and goes back to the job's own worker.")
            parts.filter(worker=_this_worker(), result="").update(worker="", progress=0)
        storage.drop_copy(key)


def _lead(parts: QuerySet[Part], work: Callable[[Any, Progress], Any], count: int, progress: Progress) -> list[Any]:
    results: dict[int, Any] = {}
    theirs = parts.exclude(worker=_this_worker())
    timeout = timedelta(seconds=settings.JOB_TIMEOUT)
    silent = Q(signalled_at__lt=Now() - timeout) | Q(signalled_at__gt=Now() + timeout)  # the clock may be put back
    while len(results) < count:
        done = len(results) + (theirs.exclude(index__in=results).aggregate(sum=Sum("progress"))["sum"] or 0)
        if taken := _take(theirs.filter(Q(worker="") | silent, result="").order_by("index")):
            results[taken.index] = work(taken.argument, part(progress, done / count, (done + 1) / count))
        elif arrived := list(theirs.exclude(result="").exclude(index__in=results)):
            results |= {each.index: _get(each.result) for each in arrived}
        else:
            progress(done / count, "Waiting for the other workers")
            time.sleep(POLL_SECONDS)
    return [results[index] for index in range(count)]


def _do_for_another(mine: QuerySet[Part], taken: Part, work: Callable[[Any, Progress], Any]) -> None:
    def report(done: float, step: str) -> None:
        heart.stop_if_unwanted()
        taken.progress = done

    with Heartbeat(lambda: bool(mine.update(signalled_at=Now(), progress=taken.progress)), expendable=True) as heart:
        result = _put(work(taken.argument, report))
    if not mine.update(result=result, progress=1):
        storage.delete_folder(result)
        raise Cancelled
    logger.info("Did part %s for another worker.", taken.index + 1)


@transaction.atomic
def _take(parts: QuerySet[Part]) -> Part | None:
    if taken := parts.select_for_update(skip_locked=True, of=["self"]).first():
        taken.worker = _this_worker()
        Part.objects.filter(pk=taken.pk).update(worker=taken.worker, signalled_at=Now(), progress=0)
    return taken


def _forget(parts: QuerySet[Part]) -> None:
    keys = {key for pair in parts.values_list("inputs", "result") for key in pair if key}
    parts.delete()
    for key in keys:
        storage.delete_folder(key)


def _ask(helpers: list[str], *arguments: Any) -> None:
    from celery import group, signature
    from kombu.exceptions import OperationalError

    try:
        group(signature("apps.jobs.tasks.help_with_parts", arguments, queue=name) for name in helpers).apply_async()
    except (OperationalError, RedisError):
        logger.warning("The broker is down, so this worker does all the parts.")


def _this_worker() -> str:
    from celery import current_task

    return current_task.request.hostname


def _other_workers() -> list[str]:
    """Never this worker's other slot, which would load and fit everything again for no more cores."""
    try:
        return [name for name in broker.present_workers() if name != _this_worker()]
    except RedisError:
        return []


def _put(value: Any) -> str:
    from locpromo.engine import store

    key = f"parts/{uuid4().hex}"
    with storage.scratch_folder() as folder:
        store.save(value, folder)
        storage.put_folder(folder, key)
    return key


def _get(key: str) -> Any:
    from locpromo.engine import store

    return store.load(storage.local_folder(key))
