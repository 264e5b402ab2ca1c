"""Starting Celery's workers and its scheduler, and what each does beside its tasks."""

import os
import socket
from typing import Any

from celery.signals import beat_init, task_prerun, task_success, worker_ready
from django.conf import settings

from apps.jobs import broker
from apps.jobs.models import Queue
from apps.operations import health
from apps.operations.periodic import run_periodically
from apps.training.tasks import load_live_models
from locpromo import storage
from locpromo.celery import app
from locpromo.runtime import paths, tuning

LONG_JOBS_AT_ONCE = 2
QUICK_JOBS_AT_ONCE = 3
LIVENESS_SECONDS = 15


def run_worker(queue: Queue) -> None:
    """Run one queue's jobs until the process is stopped."""
    name = f"{queue}-{os.getpid()}@{socket.gethostname()}"
    options = ["--hostname", name, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    # Other workers ask a long one for help through a queue of its own.
    options += ["--queues", queue if queue == Queue.QUICK else f"{queue},{name}"]
    if queue == Queue.QUICK:
        tuning.reuse_memory()
        # Threads share one loaded model, and its kernels release the GIL.
        options += ["--pool", "threads", "--concurrency", str(QUICK_JOBS_AT_ONCE), "--prefetch-multiplier", "0"]
    else:
        # So that training never slows a page or a plan. Not before a task, or `up` would wait for a starved start.
        task_prerun.connect(lambda **_: tuning.lower_priority(), weak=False)
        options += ["--concurrency", str(LONG_JOBS_AT_ONCE), "--max-memory-per-child", str(2**20)]
    _run_celery("worker", *options)


def run_scheduler() -> None:
    """Send the periodic tasks until the process is stopped."""
    _run_celery("beat")


def _run_celery(*arguments: str) -> None:
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks import every view, and the web server runs them anyway
    app.start(["--quiet", *arguments])


@task_success.connect
def _task_is_done(sender: Any, **kwargs: Any) -> None:
    health.note_task_done(sender.name)


@worker_ready.connect
def _worker_is_up(sender: Any, **kwargs: Any) -> None:
    def announce() -> None:
        broker.announce_worker(sender.hostname)

    queues = {queue.name for queue in sender.task_consumer.queues}
    if Queue.QUICK in queues:
        load_live_models.delay()
    if sender.hostname in queues:
        run_periodically(announce, health.HEARTBEAT_SECONDS)
    for queue in queues & set(Queue.values):
        health.start_heartbeat(f"{queue} worker")
    run_periodically(storage.sweep, settings.JOB_TIMEOUT / 2)
    run_periodically(_touch_liveness_file, LIVENESS_SECONDS)


@beat_init.connect
def _scheduler_is_up(**kwargs: Any) -> None:
    health.start_heartbeat(health.SCHEDULER)
    run_periodically(_touch_liveness_file, LIVENESS_SECONDS)


def _touch_liveness_file() -> None:
    """Touch the file that a container's health check reads, which tells this process from others of its kind."""
    broker.ping()
    (paths.folder("run") / f"alive.{socket.gethostname()}").touch()
