import hashlib
import json
from datetime import datetime
from typing import Any, Self

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from apps.accounts.models import User
from apps.datasets.models import Dataset
from apps.jobs.models import Job
from apps.schedules import timing
from apps.training.models import Run, RunStatus, parameters_in_words

RUNS_SHOWN = 5


class AdminsQuerySet(models.QuerySet):
    def visible_to(self, user: User) -> Self:
        return self.all() if user.is_admin else self.none()


class Schedule(models.Model):
    """When a data set is retrained. Its periodic task only wakes a worker: `next_run_at` decides what is due."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="schedule")
    task = models.OneToOneField(PeriodicTask, models.CASCADE, related_name="+", editable=False)
    cron = models.CharField(max_length=timing.MAX_LENGTH)
    time_zone = models.CharField(max_length=64)
    paused = models.BooleanField(default=False)
    skip_unchanged = models.BooleanField(default=True)
    parameters = models.JSONField(null=True, blank=True, help_text="By model. Null keeps the live run's.")
    next_run_at = models.DateTimeField(null=True, help_text="Null while paused.")
    skipped_at = models.DateTimeField(null=True, blank=True, help_text="Set if the latest run was skipped.")
    skipped_because = models.TextField(blank=True)

    objects = AdminsQuerySet.as_manager()

    class Meta:
        ordering = ["dataset__name"]

    def __str__(self) -> str:
        return f"Schedule of {self.dataset}"

    def get_absolute_url(self) -> str:
        return reverse("schedules:detail", args=[self.pk])

    @property
    def when(self) -> str:
        return timing.PRESETS.get(self.cron, f"Cron {self.cron}")

    @property
    def fingerprint(self) -> str:
        """A digest of what the form sets, by which a page that shows an older state is recognised."""
        state = [self.pk, self.cron, self.time_zone, self.skip_unchanged, self.parameters]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def in_words(self) -> str:
        if self.parameters is None:
            parameters = "the live run's parameters"
        else:
            parameters = ", ".join(parameters_in_words(self.parameters)) or "the default parameters"
        skipping = "unless nothing has changed" if self.skip_unchanged else "even if nothing has changed"
        return f"{self.when} ({self.time_zone}), {skipping}, with {parameters}."

    @property
    def next_runs(self) -> list[datetime]:
        if self.next_run_at is None:
            return []
        later = timing.next_runs(self.cron, self.time_zone, max(self.next_run_at, timezone.now()), RUNS_SHOWN - 1)
        return [self.next_run_at.astimezone(later[0].tzinfo), *later]


@receiver(post_delete, sender=Schedule)
def _delete_task(instance: Schedule, **kwargs: Any) -> None:
    PeriodicTask.objects.filter(pk=instance.task_id).delete()


class AlertQuerySet(AdminsQuerySet):
    def open(self) -> Self:
        """Those that still need attention. A held run needs none once it, or a later run, has gone live."""
        accepted = Run.objects.filter(dataset=models.OuterRef("job__dataset"), status=RunStatus.ACCEPTED)
        superseded = models.Exists(accepted.filter(job__gte=models.OuterRef("job")))
        return self.filter(dismissed=False).exclude(superseded, held=True)


class Alert(models.Model):
    """A job that admins should hear of: it failed, or its run was held."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    held = models.BooleanField(default=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Until pruned.")
    dismissed = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AlertQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"A new run of {self.job.dataset} was held" if self.held else f"“{self.job}” failed"

    @property
    def reason(self) -> str:
        return " ".join(self.job.result["details"]["reasons"]) if self.held else self.job.error
