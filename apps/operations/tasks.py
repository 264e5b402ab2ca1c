"""What Celery's own processes do as they start, and the sweeps."""

import socket
from typing import Any

from axes.models import AccessAttempt
from celery import shared_task
from celery.signals import beat_init, task_success, worker_ready
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from apps.jobs import broker
from apps.jobs.models import Queue
from apps.operations import health, sweeping
from apps.operations.chores import keep_doing
from apps.training.tasks import load_live_models
from locpromo import storage
from locpromo.runtime import paths

SIGN_SECONDS = 15


@shared_task
def sweep_storage() -> None:
    sweeping.sweep_storage()


@shared_task
def clear_sessions() -> None:
    call_command("clearsessions")


@shared_task
def lift_future_lockouts() -> None:
    """Sign-ins that failed while the clock was fast would lock people out until it had caught up."""
    AccessAttempt.objects.filter(attempt_time__gt=timezone.now() + settings.AXES_COOLOFF_TIME).delete()


@task_success.connect
def _task_is_done(sender: Any, **kwargs: Any) -> None:
    health.note_task_done(sender.name)


@worker_ready.connect
def _worker_is_up(sender: Any, **kwargs: Any) -> None:
    def say_present() -> None:
        broker.announce_worker(sender.hostname)

    queues = {queue.name for queue in sender.task_consumer.queues}
    if Queue.QUICK in queues:
        load_live_models.delay()
    if sender.hostname in queues:
        keep_doing(say_present, health.PULSE_SECONDS)
    for queue in queues & set(Queue.values):
        health.start_pulse(f"{queue} worker")
    keep_doing(storage.sweep, settings.JOB_TIMEOUT / 2)
    keep_doing(_leave_sign_of_life, SIGN_SECONDS)


@beat_init.connect
def _scheduler_is_up(**kwargs: Any) -> None:
    health.start_pulse(health.SCHEDULER)
    keep_doing(_leave_sign_of_life, SIGN_SECONDS)


def _leave_sign_of_life() -> None:
    """For a container's health check, which must tell this process from others of its kind."""
    broker.ping()
    (paths.folder("run") / f"alive.{socket.gethostname()}").touch()
