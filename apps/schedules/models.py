import hashlib
import json
from datetime import datetime
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.datasets.models import Dataset
from apps.schedules import timing
from apps.training.models import parameters_in_words

RUNS_SHOWN = 5


class AdminsQuerySet(models.QuerySet):
    def visible_to(self, user: User) -> Self:
        """Keep all rows for an admin, and none for anyone else."""
        return self.all() if user.is_admin else self.none()


class Schedule(models.Model):
    """When a data set is retrained. `next_run_at` alone decides what is due: a worker looks every few seconds."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="schedule")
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
        """Digest what the form sets, so that a page which shows an older state is recognised."""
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
