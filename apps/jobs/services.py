import hashlib
import json
import logging
import time
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from redis import RedisError

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.jobs import broker, job_lock, runner
from apps.jobs.kinds import JobKind, is_compulsory
from apps.jobs.models import Job, JobStatus, Queue, Subtask
from apps.jobs.signals import announce_end
from locpromo.errors import Link, Refusal
from locpromo.progress import Progress, silent
from locpromo.web import rates

if TYPE_CHECKING:
    from apps.datasets.models import Dataset

logger = logging.getLogger(__name__)

MISSED_BEATS = timedelta(seconds=4 * runner.HEARTBEAT_SECONDS)
STOPPED = "The command was stopped before it finished."
POLL_SECONDS = 0.25
FAILURE_STANDS = timedelta(seconds=10)
KEPT = timedelta(days=180)
ROUTINE_KEPT = timedelta(days=1)
FILES_KEPT = timedelta(days=7)


def submit(
    kind: JobKind,
    parameters: dict[str, Any],
    *,
    title: str,
    user: User | None,
    dataset: "Dataset | None",
    foreground: bool = False,
    key: str | None = None,
) -> Job:
    """Record a job. A worker gets it once the row is committed; a foreground one waits for `run_here`."""
    if user:
        rates.spend("plans" if kind.queue == Queue.QUICK else "long jobs", user.pk)
    job = Job.objects.create(
        kind=kind.name,
        queue=kind.queue,
        routine=kind.routine,
        lane=kind.lane.format_map({"dataset": dataset} | parameters),
        title=title[:200],
        created_by=user,
        dataset=dataset,
        foreground=foreground,
        parameters=parameters,
        key=key,
    )
    if not kind.routine:
        logger.info("Job %s is queued: %s", job.pk, kind.name)
    if not foreground:
        transaction.on_commit(partial(broker.send, job.pk, job.queue))
    return job


def submit_once(kind: JobKind, parameters: dict[str, Any], **about: Any) -> Job:
    """For work whose result depends on its parameters alone: the job that has them already, or a new one."""
    key = hashlib.sha256(json.dumps([_code_digest(), kind.name, parameters], sort_keys=True).encode()).hexdigest()
    job = Job.objects.filter(key=key).first()
    # A failure stands for a moment, so that whoever is polling sees it.
    if (
        job
        and job.finished_at
        and job.status != JobStatus.DONE
        and abs(timezone.now() - job.finished_at) > FAILURE_STANDS
    ):
        Job.objects.filter(pk=job.pk).update(key=None)
    elif job:
        return job
    try:
        with transaction.atomic():
            return submit(kind, parameters, key=key, **about)
    except IntegrityError:  # an equal request was first
        return Job.objects.get(key=key)


def run_here(job: Job, watcher: Progress = silent) -> Job:
    """Run a job in this process once its lane is free, or follow the worker that has it. Raise unless it succeeds."""
    try:
        while True:
            runner.run(job.pk, watcher)
            job.refresh_from_db()
            if job.finished:
                break
            watcher(job.progress, job.step)
            Job.objects.filter(pk=job.pk, status=JobStatus.QUEUED, foreground=True).update(signalled_at=Now())
            time.sleep(POLL_SECONDS)
            recover_lost_jobs()  # there may be no `up` to do it
    except KeyboardInterrupt:
        _end(Job.objects.filter(pk=job.pk, status=JobStatus.QUEUED, foreground=True), JobStatus.CANCELLED)
        raise
    if job.status != JobStatus.DONE:
        raise Refusal(job.error or "The job was cancelled.", options=job.error_options)
    return job


def wait(job: Job, seconds: float) -> Job:
    """The job as it stands once it has finished, or after `seconds`."""
    deadline, pause = time.monotonic() + seconds, 0.01
    if not job.finished:
        while time.monotonic() < deadline and Job.objects.unfinished().filter(pk=job.pk).exists():
            time.sleep(pause)
            pause = min(pause * 1.1, 0.05)
        job.refresh_from_db()
    return job


def cancel(job: Job) -> None:
    """A running job stops at its next step, and leaves nothing behind."""
    _end(Job.objects.filter(pk=job.pk, status=JobStatus.QUEUED), JobStatus.CANCELLED)
    Job.objects.filter(pk=job.pk, status=JobStatus.RUNNING).update(cancelling=True)
    job.refresh_from_db()


@transaction.atomic
def cancel_on_request(job: Job, user: User) -> None:
    """Cancel a job for a user. Asking again changes nothing, and a job that has ended otherwise is refused."""
    job.refresh_from_db(from_queryset=Job.objects.select_for_update())
    if job.status == JobStatus.FAILED:
        raise Refusal(f"“{job}” has failed meanwhile, so there is nothing to cancel.", next_step=_link_to(job))
    if job.result:  # its effect is committed, though its status may not say so yet
        raise Refusal(f"“{job}” has finished meanwhile, so it was not cancelled.", next_step=_link_to(job))
    if job.status == JobStatus.CANCELLED or job.cancelling:
        return
    if is_compulsory(job):
        raise Refusal(f"“{job}” has to finish, and cannot be cancelled.")
    cancel(job)
    record(Action.JOB, by=user, subject=job.dataset or job, detail=f"Job {job.pk}, “{job}”, was cancelled.")


def recover() -> None:
    """Settle the jobs whose process died or hangs, and send again those that the broker may have lost."""
    if abs(_database_age()) > MISSED_BEATS:  # after a restart, living attempts need a moment to say so
        recover_lost_jobs()
    waiting = Job.objects.filter(status=JobStatus.QUEUED, foreground=False, signalled_at__lt=Now() - MISSED_BEATS)
    with suppress(RedisError):
        if broker.waiting_in(Queue.LONG):  # the workers are busy, and repeats would pile up
            overdue = Now() - timedelta(seconds=10 * settings.JOB_TIMEOUT)
            waiting = waiting.filter(Q(queue=Queue.QUICK) | Q(signalled_at__lt=overdue))
        for job in waiting.order_by("pk"):
            if waiting.filter(pk=job.pk).update(signalled_at=Now()):
                broker.send(job.pk, job.queue)


def recover_lost_jobs(grace: timedelta = MISSED_BEATS) -> None:
    """End or queue again each job that has lost its process. It needs no broker."""
    # After the clock is put back, such a job would look alive until it has caught up.
    Job.objects.unfinished().filter(signalled_at__gt=Now() + MISSED_BEATS).update(signalled_at=Now())
    long_ago = Now() - timedelta(seconds=settings.JOB_TIMEOUT)
    running = Job.objects.filter(status=JobStatus.RUNNING)
    if quiet := list(running.filter(signalled_at__lt=Now() - grace).values_list("pk", flat=True)):
        for pk in running.filter(signalled_at__lt=long_ago).values_list("pk", flat=True):
            job_lock.terminate_holder(pk)
        lost = running.filter(pk__in=quiet, signalled_at__lt=Now() - grace).exclude(pk__in=job_lock.locked_job_ids())
        _end(lost.exclude(result={}), JobStatus.DONE, progress=1)
        _end(lost.filter(cancelling=True), JobStatus.CANCELLED)
        _end(lost.filter(foreground=True), JobStatus.FAILED, error=STOPPED)
        error = f"The worker stopped during each of {runner.MAX_ATTEMPTS} attempts. It may be short of memory."
        _end(lost.filter(attempts__gte=F("excused_attempts") + runner.MAX_ATTEMPTS), JobStatus.FAILED, error=error)
        lost.update(status=JobStatus.QUEUED, progress=0, step="Starting again after its worker stopped")
        Subtask.objects.exclude(job__status=JobStatus.RUNNING).delete()
    unbegun = Job.objects.filter(status=JobStatus.QUEUED, foreground=True, signalled_at__lt=long_ago)
    _end(unbegun, JobStatus.FAILED, error=STOPPED)


def prune() -> None:
    Job.objects.filter(Q(finished_at__lt=Now() - KEPT) | Q(routine=True, finished_at__lt=Now() - ROUTINE_KEPT)).delete()
    for job in Job.objects.exclude(file="").filter(finished_at__lt=Now() - FILES_KEPT):
        job.file.delete()


def _end(jobs: QuerySet[Job], status: JobStatus, **fields: Any) -> None:
    for pk in jobs.values_list("pk", flat=True):
        if jobs.filter(pk=pk).update(status=status, finished_at=Now(), step="", **fields):
            announce_end(pk)


def _database_age() -> timedelta:
    """Return how long PostgreSQL has run. It is negative if the clock has been put back since."""
    with connection.cursor() as cursor:
        return cursor.execute("SELECT now() - pg_postmaster_start_time()").fetchone()[0]


def _link_to(job: Job) -> Link:
    return Link("See the job", job.get_absolute_url())


@cache
def _code_digest() -> str:
    """A digest of the product's source, so that no version is handed a result that another one stored."""
    digest = hashlib.sha256()
    for package in (Path(__file__).parents[1], settings.PACKAGE):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
