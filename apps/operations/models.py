from typing import Self

from django.db import models

from apps.jobs.models import Job
from apps.schedules.models import AdminsQuerySet
from apps.training.models import Run, RunStatus


class AlertQuerySet(AdminsQuerySet):
    def open(self) -> Self:
        """Keep the alerts that still need attention. A held run needs none once it, or a later run, has gone live."""
        accepted = Run.objects.filter(dataset=models.OuterRef("job__dataset"), status=RunStatus.ACCEPTED)
        superseded = models.Exists(accepted.filter(job__gte=models.OuterRef("job")))
        return self.filter(dismissed=False).exclude(superseded, held=True)


class Alert(models.Model):
    """A job that admins should hear of: it failed, or its run was held."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    held = models.BooleanField(default=False)
    held_because = models.JSONField(default=list, help_text="The run's sentences, which outlast it here.")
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
        return " ".join(self.held_because) if self.held else self.job.error


class LeftoverFile(models.Model):
    """A file in the bucket that no installation owns, and so none sweeps: see bucket.py."""

    key = models.TextField(primary_key=True)

    class Meta:
        ordering = ["key"]

    def __str__(self) -> str:
        return self.key
