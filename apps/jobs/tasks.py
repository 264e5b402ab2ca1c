"""The jobs' Celery tasks. Celery closes the database connection around each, so none is ever stale."""

from typing import Any

from celery import Task, shared_task
from celery.signals import worker_shutting_down

from apps.jobs import runner, services, subtasks
from apps.jobs.models import Job
from locpromo.database import on_own_connection


@worker_shutting_down.connect
def _excuse_running_jobs(sender: str, **kwargs: Any) -> None:
    """Note at once that this worker was asked to stop, since its jobs may be killed before they notice."""
    # In a signal handler, this thread's own connection may be in use.
    on_own_connection(Job.objects.filter(worker=sender).excuse_attempts)


@shared_task(bind=True)
def run_job(task: Task, job_id: int) -> None:
    """Run a queued job in this worker."""
    runner.run(job_id, worker=task.request.hostname)


@shared_task
def help_with_subtasks(job_id: int, preparer: str, inputs: str) -> None:
    """Take subtasks of a job that another worker runs."""
    subtasks.help_with(job_id, preparer, inputs)


@shared_task
def recover_jobs() -> None:
    """Recover lost jobs, and send waiting ones again."""
    services.recover_and_resend()


@shared_task
def prune_jobs() -> None:
    """Delete old jobs."""
    services.prune()
