"""Live runs that cannot be served, since their files are outdated or damaged, and the jobs that rebuild them."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.jobs.models import Job, JobStatus
from apps.jobs.services import submit
from apps.training import jobs
from apps.training.models import Run, RunQuerySet

RETRY_AFTER = timedelta(hours=1)


def unready_runs() -> RunQuerySet:
    """In the order in which they are rebuilt."""
    runs = Run.objects.live().unservable().order_by("pk")
    return runs.select_related("dataset", "rebuild_job").defer("dataset__summary")


def problems() -> list[str]:
    """A sentence for each live run that cannot be served yet, with its progress. It takes one query."""
    return [problem_of(run) for run in unready_runs()]


def problem_of(run: Run) -> str:
    job = run.rebuild_job
    if job and has_failed(run):
        return f"The models of {run.dataset} could not be rebuilt. Job {job.pk} says why."
    if job and job.status == JobStatus.RUNNING:
        return f"The models of {run.dataset} are being rebuilt: {job.percent}% done."
    return f"The models of {run.dataset} are waiting to be rebuilt."


def has_failed(run: Run) -> bool:
    return run.rebuild_job is not None and run.rebuild_job.status == JobStatus.FAILED


def start_rebuilds(retry_now: bool = False) -> list[Job]:
    """See that each live run that cannot be served has a job to rebuild it, and return those jobs."""
    return [job for run in unready_runs() if (job := start_rebuild(run, retry_now))]


@transaction.atomic
def start_rebuild(run: Run, retry_now: bool = False) -> Job | None:
    """The job that rebuilds a live run, or None if there is no need. A failure stands a while, unless `retry_now`."""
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


def _failed_lately(job: Job) -> bool:
    return job.status == JobStatus.FAILED and abs(timezone.now() - (job.finished_at or job.created_at)) < RETRY_AFTER
