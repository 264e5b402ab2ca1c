"""Telling admins of failures and held runs."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.dispatch import receiver
from django.urls import reverse

from apps.accounts.models import Role, User
from apps.audit.models import Action, record
from apps.jobs.models import Job, JobStatus
from apps.jobs.signals import job_ended
from apps.operations.models import Alert
from apps.outbox.services import send_mail
from apps.training.models import Run, RunStatus


@receiver(job_ended)
@transaction.atomic
def raise_alert(job: Job, **kwargs: Any) -> None:
    """List and mail a held run or a failure, once. Whoever ran a command saw it fail, so that raises none."""
    held = Run.objects.filter(job=job, status=RunStatus.HELD).first()
    if held or (job.status == JobStatus.FAILED and not (job.routine or job.foreground)):
        about_run = {"held": True, "run": held, "held_because": held.held_because} if held else {}
        alert, is_new = Alert.objects.get_or_create(job=job, defaults=about_run)
        if is_new:
            _mail(alert)


@transaction.atomic
def dismiss(alert: Alert, user: User) -> None:
    """Take an alert off the list. Doing so again changes nothing."""
    if Alert.objects.filter(pk=alert.pk, dismissed=False).update(dismissed=True):
        detail = f"Dismissed the alert about job {alert.job_id}: {alert}."
        record(Action.ALERT, by=user, subject=alert.job.dataset or alert.job, detail=detail)


def _mail(alert: Alert) -> None:
    """Mail the admins. A job's error may quote a row, and no erasure can reach a mail, so that is only linked to."""
    if alert.held:
        body = f"{alert}.\n\n{alert.reason}\n\n{settings.PUBLIC_URL}{reverse('operations:overview')}\n"
    else:
        body = f"{alert}. Its page says why:\n\n{settings.PUBLIC_URL}{alert.job.get_absolute_url()}\n"
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).exclude(email="")
    send_mail(to=sorted({admin.email for admin in admins}), subject=f"[locpromo] {alert}", body=body)
