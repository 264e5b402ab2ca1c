"""Celery closes the database connection around each task, so none is stale after PostgreSQL restarts."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery import Task, shared_task
from celery.signals import worker_shutting_down
from django.db import connections

from apps.jobs import runner, services, subtasks
from apps.jobs.models import Job


@worker_shutting_down.connect
def _excuse_running_jobs(sender: str, **kwargs: Any) -> None:
    """A worker that is asked to stop says so at once, since its jobs may be killed before they notice."""
    # In a signal handler, this thread's own connection may be in use.
    with ThreadPoolExecutor(1) as thread:
        excusing = thread.submit(Job.objects.filter(worker=sender).excuse)
        thread.submit(connections.close_all)
    excusing.result()


@shared_task(bind=True)
def run_job(task: Task, job_id: int) -> None:
    runner.run(job_id, worker=task.request.hostname)


@shared_task
def help_with_subtasks(job_id: int, preparer: str, inputs: str) -> None:
    subtasks.help_with(job_id, preparer, inputs)


@shared_task
def recover_jobs() -> None:
    services.recover()


@shared_task
def prune_jobs() -> None:
    services.prune()
