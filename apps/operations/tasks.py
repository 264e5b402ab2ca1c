"""Housekeeping."""

from axes.models import AccessAttempt
from celery import shared_task
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from apps.operations import orphans


@shared_task
def sweep_storage() -> None:
    """Delete the stored files that nothing refers to."""
    orphans.sweep_storage()


@shared_task
def clear_sessions() -> None:
    """Delete the sessions that have expired."""
    call_command("clearsessions")


@shared_task
def lift_future_lockouts() -> None:
    """Forget sign-ins that failed while the clock was fast, which would lock people out until it had caught up."""
    AccessAttempt.objects.filter(attempt_time__gt=timezone.now() + settings.AXES_COOLOFF_TIME).delete()
