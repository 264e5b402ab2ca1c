"""Submitting, waiting for, cancelling, recovering and pruning jobs."""

import hashlib
import json
import logging
import time
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from redis import RedisError

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.models import Dataset
from apps.jobs import broker, job_lock, runner
from apps.jobs.kinds import JobKind, is_compulsory
from apps.jobs.models import UNFINISHED, Job, JobStatus, Queue, Subtask
from apps.jobs.signals import announce_end
from locpromo.errors import Link, Refusal
from locpromo.progress import Progress, silent
from locpromo.web import rates

logger = logging.getLogger(__name__)

MISSED_BEATS = timedelta(seconds=4 * runner.HEARTBEAT_SECONDS)
STOPPED = "The command was stopped before it finished."
POLL_SECONDS = 0.25
FAILURE_REUSED_FOR = timedelta(seconds=10)
JOINED_FOR = timedelta(minutes=10)
JOBS_KEPT_FOR = timedelta(days=180)
ROUTINE_KEPT_FOR = timedelta(days=1)
FILES_KEPT_FOR = timedelta(days=7)


def submit(
    kind: JobKind,
    parameters: dict[str, Any],
    *,
    title: str,
    user: User | None,
    dataset: Dataset | None,
    foreground: bool = False,
    key: str | None = None,
) -> Job:
    """Record a job. A worker gets it once the row is committed, and a `foreground` one waits for `run_here`.

    `user` is who asked for it, if an account did, and it counts towards that account's rate limit.
    """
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
        parameters=msgspec.to_builtins(parameters),
        key=key,
    )
    if not kind.routine:
        logger.info("Job %s is queued: %s", job.pk, kind.name)
    if not foreground:
        transaction.on_commit(partial(broker.send, job.pk, job.queue))
    return job


def submit_once(kind: JobKind, parameters: dict[str, Any], **about: Any) -> Job:
    """Return the job that has these parameters already, or submit one. Use it where they alone decide the result."""
    # A failure is returned for a moment too, so that whoever is polling sees it.
    reusable = Q(status__in=[*UNFINISHED, JobStatus.DONE]) | _finished_within(FAILURE_REUSED_FOR)
    return _get_or_submit(kind, parameters, _code_digest(), reusable, **about)[0]


def submit_or_join(
    kind: JobKind,
    parameters: dict[str, Any],
    *,
    title: str,
    user: User,
    dataset: Dataset,
    state: Any = None,
    needs_file: bool = False,
) -> tuple[Job, bool]:
    """Return the user's equal job if it is under way or has just succeeded, or else submit one. Say if it is new.

    Equal jobs have the same kind, parameters, data version and `state`, which is whatever else decides the result.
    """
    succeeded = Q(status=JobStatus.DONE) & _finished_within(JOINED_FOR) & (~Q(file="") if needs_file else Q())
    reusable = Q(status__in=UNFINISHED, cancelling=False) | succeeded
    state = [user.pk, dataset.pk, dataset.version, state]
    return _get_or_submit(kind, parameters, state, reusable, title=title, user=user, dataset=dataset)


def _get_or_submit(
    kind: JobKind, parameters: dict[str, Any], state: Any, reusable: Q, **about: Any
) -> tuple[Job, bool]:
    request = json.dumps(msgspec.to_builtins([kind.name, parameters, state]), sort_keys=True)
    key = hashlib.sha256(request.encode()).hexdigest()
    if job := Job.objects.filter(reusable, key=key).first():
        return job, False
    Job.objects.filter(key=key).exclude(reusable).update(key=None)
    try:
        with transaction.atomic():
            return submit(kind, parameters, key=key, **about), True
    except IntegrityError:  # an equal request was first
        return Job.objects.get(key=key), False


def _finished_within(age: timedelta) -> Q:
    return Q(finished_at__range=(Now() - age, Now() + age))  # the clock may have been put back


def run_here(job: Job, on_progress: Progress = silent) -> Job:
    """Run a job in this process once its lane is free, or follow the worker that has it. Raise unless it succeeds."""
    try:
        while True:
            runner.run(job.pk, on_progress)
            job.refresh_from_db()
            if job.finished:
                break
            on_progress(job.progress, job.step)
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
    """Wait until the job has finished, or for `seconds`, and return it as it then stands."""
    deadline, pause = time.monotonic() + seconds, 0.01
    if not job.finished:
        while time.monotonic() < deadline and Job.objects.unfinished().filter(pk=job.pk).exists():
            time.sleep(pause)
            pause = min(pause * 1.1, 0.05)
        job.refresh_from_db()
    return job


def cancel(job: Job) -> None:
    """Cancel a job. A running one stops at its next step, and leaves nothing behind."""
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


def recover_and_resend() -> None:
    """Recover the jobs whose process died or hangs, and send again those that the broker may have lost."""
    if abs(_database_age()) > MISSED_BEATS:  # after a restart, living attempts need a moment to say so
        recover_lost_jobs()
    waiting = Job.objects.filter(status=JobStatus.QUEUED, foreground=False, signalled_at__lt=Now() - MISSED_BEATS)
    with suppress(RedisError):
        if broker.queue_length(Queue.LONG):  # the workers are busy, and repeats would pile up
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
    """Delete old jobs, and sooner their files."""
    Job.objects.filter(finished_at__lt=Now() - JOBS_KEPT_FOR).delete()
    Job.objects.filter(routine=True, finished_at__lt=Now() - ROUTINE_KEPT_FOR).delete()
    for job in Job.objects.exclude(file="").filter(finished_at__lt=Now() - FILES_KEPT_FOR):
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
    """Digest the product's source, so that no version is handed a result that another one stored."""
    digest = hashlib.sha256()
    for package in (Path(__file__).parents[1], settings.PACKAGE):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
