"""Splitting a job into subtasks, and sharing them among workers.

The job's own worker takes subtasks from the front, and never waits for one that nobody has begun, so it needs no
help to finish. A Celery group asks each other worker to take subtasks from the back. They all start from one stored
copy of the inputs, so that they see the same data whatever arrives meanwhile.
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
from apps.jobs.models import Job, JobStatus, Subtask
from apps.jobs.runner import Heartbeat
from locpromo import logs, storage
from locpromo.progress import Progress, sub_progress

logger = logging.getLogger(__name__)

Work = Callable[[Any, Progress], Any]  # called with one subtask's argument
Preparer = Callable[[Any], Work]  # called once on each worker, with the inputs
POLL_SECONDS = 0.1


def map_over_workers(
    job: Job, progress: Progress, prepare: Preparer, inputs: Any, arguments: Sequence[Any]
) -> list[Any]:
    """Compute `prepare(inputs)(argument, progress)` for each argument, with other workers' help, in order.

    Arguments are JSON. Inputs and results are what `store.save` takes.
    """
    work, count = prepare(inputs), len(arguments)
    if job.foreground or count < 2 or not (helpers := _other_workers()[: count - 1]):
        return [
            work(argument, sub_progress(progress, at / count, (at + 1) / count))
            for at, argument in enumerate(arguments)
        ]
    progress(0, "Sharing the work with other workers")
    _delete(job.subtasks.all())  # of an attempt that was lost
    key = _store(inputs)
    job.subtasks.bulk_create(Subtask(job=job, inputs=key, index=at, argument=each) for at, each in enumerate(arguments))
    subtasks = job.subtasks.filter(inputs=key)
    try:
        _request_help(helpers, job.pk, f"{prepare.__module__}.{prepare.__name__}", key)
        return _work_and_collect(subtasks, work, count, progress)
    finally:
        _delete(subtasks)


def help_with(job_id: int, preparer: str, key: str) -> None:
    """Run another worker's subtasks until none is left. One that fails here goes back to that worker to report."""
    subtasks = Subtask.objects.filter(inputs=key, job__status=JobStatus.RUNNING)
    with logs.about(f"job={job_id}"):
        if not subtasks.filter(worker="").exists():
            return
        try:
            work = import_string(preparer)(_load(key))
            while claimed := _claim(subtasks.filter(worker="").order_by("-index")):
                _run_for_another_worker(subtasks.filter(pk=claimed.pk, worker=claimed.worker), claimed, work)
        except Cancelled:
            pass
        except Exception:
            logger.exception("A subtask failed, and goes back to the job's own worker.")
            subtasks.filter(worker=_this_worker(), result="").update(worker="", progress=0)
        storage.drop_copy(key)


def _work_and_collect(subtasks: QuerySet[Subtask], work: Work, count: int, progress: Progress) -> list[Any]:
    results: dict[int, Any] = {}
    theirs = subtasks.exclude(worker=_this_worker())
    timeout = timedelta(seconds=settings.JOB_TIMEOUT)
    silent = Q(signalled_at__lt=Now() - timeout) | Q(signalled_at__gt=Now() + timeout)  # the clock may be put back
    while len(results) < count:
        done = len(results) + (theirs.exclude(index__in=results).aggregate(sum=Sum("progress"))["sum"] or 0)
        if claimed := _claim(theirs.filter(Q(worker="") | silent, result="").order_by("index")):
            results[claimed.index] = work(claimed.argument, sub_progress(progress, done / count, (done + 1) / count))
        elif arrived := list(theirs.exclude(result="").exclude(index__in=results)):
            results |= {each.index: _load(each.result) for each in arrived}
        else:
            progress(done / count, "Waiting for the other workers")
            time.sleep(POLL_SECONDS)
    return [results[index] for index in range(count)]


def _run_for_another_worker(mine: QuerySet[Subtask], claimed: Subtask, work: Work) -> None:
    def report(done: float, step: str) -> None:
        heartbeat.stop_if_unwanted()
        claimed.progress = done

    heartbeat = Heartbeat(lambda: bool(mine.update(signalled_at=Now(), progress=claimed.progress)), expendable=True)
    with heartbeat:
        result = _store(work(claimed.argument, report))
    if not mine.update(result=result, progress=1):
        storage.delete_folder(result)
        raise Cancelled
    logger.info("Did subtask %s for another worker.", claimed.index + 1)


@transaction.atomic
def _claim(subtasks: QuerySet[Subtask]) -> Subtask | None:
    if claimed := subtasks.select_for_update(skip_locked=True, of=["self"]).first():
        claimed.worker = _this_worker()
        Subtask.objects.filter(pk=claimed.pk).update(worker=claimed.worker, signalled_at=Now(), progress=0)
    return claimed


def _delete(subtasks: QuerySet[Subtask]) -> None:
    keys = {key for pair in subtasks.values_list("inputs", "result") for key in pair if key}
    subtasks.delete()
    for key in keys:
        storage.delete_folder(key)


def _request_help(helpers: list[str], *arguments: Any) -> None:
    from celery import group, signature
    from kombu.exceptions import OperationalError

    try:
        group(signature("apps.jobs.tasks.help_with_subtasks", arguments, queue=name) for name in helpers).apply_async()
    except (OperationalError, RedisError):
        logger.warning("The broker is down, so this worker does all the subtasks.")


def _this_worker() -> str:
    from celery import current_task

    return current_task.request.hostname


def _other_workers() -> list[str]:
    """List the other long workers. This one's other slot would load everything again for no more cores."""
    try:
        return [name for name in broker.present_workers() if name != _this_worker()]
    except RedisError:
        return []


def _store(value: Any) -> str:
    from locpromo.engine import store

    key = f"parts/{uuid4().hex}"
    with storage.scratch_folder() as folder:
        store.save(value, folder)
        storage.put_folder(folder, key)
    return key


def _load(key: str) -> Any:
    from locpromo.engine import store

    return store.load(storage.local_folder(key))
