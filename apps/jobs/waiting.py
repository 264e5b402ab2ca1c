"""Waiting for a job, in a request or a command."""

from typing import Any

from django.conf import settings

from apps.jobs.kinds import JobKind
from apps.jobs.models import Job, JobStatus
from apps.jobs.services import submit_once, wait
from locpromo.errors import Refusal, TryAgain


class StillWorking(TryAgain):
    """The job has not finished yet. Asking again joins the same job."""

    status = 202

    def __init__(self) -> None:
        super().__init__("This is still being worked out. Ask again in a moment.", seconds=1)


def submit_and_wait(kind: JobKind, parameters: dict[str, Any], patience: float | None = None, **about: Any) -> Job:
    """Return the finished job with these parameters, or raise `StillWorking` after `patience` seconds.

    The wait is short by default, since it holds one of the web server's threads.
    """
    try:
        job = wait(submit_once(kind, parameters, **about), settings.WORKER_PATIENCE if patience is None else patience)
    except Job.DoesNotExist:  # an erasure has deleted it meanwhile
        raise StillWorking from None
    if not job.finished:
        raise StillWorking
    if job.status != JobStatus.DONE:
        raise Refusal(job.error or "The work was cancelled. Try again in a moment.")
    return job
