"""Live runs that cannot be served, since their files are outdated or damaged, and the jobs that rebuild them."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.audit.models import Action, record
from apps.jobs.kinds import Postponed
from apps.jobs.models import Job, JobStatus
from apps.jobs.services import submit
from apps.training import jobs
from apps.training.models import Run, RunQuerySet, RunStatus

logger = logging.getLogger(__name__)

RETRY_FAILED_AFTER = timedelta(hours=1)
# How long after a run was first, second, ... marked as damaged it may be marked again.
DAMAGE_PAUSES = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1), timedelta(days=1), timedelta(days=7))
ASK_AGAIN_SECONDS = 5


def unready_runs() -> RunQuerySet:
    """List the live runs that cannot be served, in the order in which they are rebuilt."""
    runs = Run.objects.live().unservable().order_by("pk")
    return runs.select_related("dataset", "rebuild_job").defer("dataset__summary")


def problems() -> list[str]:
    """Describe each live run that cannot be served yet, in a sentence with its progress. It takes one query."""
    return [problem_of(run) for run in unready_runs()]


def problem_of(run: Run) -> str:
    """Say how the rebuilding of a live run stands."""
    job = run.rebuild_job
    if job and has_failed(run):
        return f"The models of {run.dataset} could not be rebuilt. Job {job.pk} says why."
    if job and job.status == JobStatus.RUNNING:
        return f"The models of {run.dataset} are being rebuilt: {job.percent}% done."
    return f"The models of {run.dataset} are waiting to be rebuilt."


def has_failed(run: Run) -> bool:
    """Say whether the latest job to rebuild the run failed."""
    return run.rebuild_job is not None and run.rebuild_job.status == JobStatus.FAILED


def fallback_for(live: Run) -> Run | None:
    """Find the run that answers while the live one is rebuilt: the latest sound one that was live before it."""
    return live.dataset.runs.servable().filter(status=RunStatus.ACCEPTED, pk__lt=live.pk).first()


@transaction.atomic
def mark_damaged(run: Run, *, back_off: bool) -> None:
    """Mark the run's files as unusable, so that they are rebuilt, and audit it.

    A machine that cannot see the storage finds each rebuild damaged too. So with `back_off`, a run that was marked
    lately is left to serve on the other machines, and this raises `Postponed`.
    """
    if not (locked := Run.objects.servable().select_for_update().filter(pk=run.pk, token=run.token).first()):
        return  # another process has marked or replaced these files
    if back_off and _was_damaged_lately(locked):
        message = f"The files of {run} were rebuilt lately, and still cannot be read here. Check the file storage."
        raise Postponed(message, ASK_AGAIN_SECONDS)
    locked.signature, locked.damaged_at, locked.damage_count = "", timezone.now(), locked.damage_count + 1
    locked.save(update_fields=["signature", "damaged_at", "damage_count"])
    detail = f"The files of {run} are damaged, and need rebuilding."
    if (live := run.dataset.runs.live().unservable().first()) and (fallback := fallback_for(live)):
        detail += f" {fallback} answers meanwhile."
    logger.warning("%s", detail)
    record(Action.ROLLOUT, by=None, subject=run.dataset, detail=detail)


def start_rebuilds(retry_now: bool = False) -> list[Job]:
    """See that each live run that cannot be served has a job to rebuild it, and return those jobs."""
    return [job for run in unready_runs() if (job := start_rebuild(run, retry_now))]


@transaction.atomic
def start_rebuild(run: Run, retry_now: bool = False) -> Job | None:
    """Return the job that rebuilds a live run, or None if it needs none. A recent failure needs `retry_now`."""
    if run.rebuild_job and not run.rebuild_job.finished:
        return run.rebuild_job
    if not (locked := Run.objects.live().unservable().select_for_update(of=["self"]).filter(pk=run.pk).first()):
        return None
    job = locked.rebuild_job
    if not job or (job.finished and (retry_now or not _failed_lately(job))):
        title = f"Rebuild the models of {locked.dataset}"
        job = locked.rebuild_job = submit(jobs.rebuild, {}, title=title, user=None, dataset=locked.dataset)
        locked.save(update_fields=["rebuild_job"])
    run.rebuild_job = job
    return job


def _was_damaged_lately(run: Run) -> bool:
    if run.damaged_at is None:
        return False
    pause = DAMAGE_PAUSES[min(run.damage_count, len(DAMAGE_PAUSES)) - 1]
    return abs(timezone.now() - run.damaged_at) < pause  # the clock may have been put back


def _failed_lately(job: Job) -> bool:
    return (
        job.status == JobStatus.FAILED
        and abs(timezone.now() - (job.finished_at or job.created_at)) < RETRY_FAILED_AFTER
    )
