from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Generic, TypeVar
from uuid import uuid4

import msgspec
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.datasets.models import Dataset  # a higher app, as an exception: see the contract in pyproject.toml

Details = TypeVar("Details")


@dataclass(frozen=True)
class Outcome(Generic[Details]):
    """What a job returns. `details` is a dataclass of its kind's own, which `JobKind.outcome_of` reads back."""

    summary: str
    notes: list[str] = field(default_factory=list)
    # The view that shows what was made, and its argument. An address would make a command import every view.
    page: tuple[str, str | int] | None = None
    details: Details = None  # type: ignore[assignment]


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Queue(models.TextChoices):
    LONG = "long"
    QUICK = "quick"  # someone is waiting, and the worker has the live models loaded


UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING)


def file_key(job: "Job", name: str) -> str:
    """Name a job's stored file so that no other has its key."""
    return f"jobs/{uuid4().hex}-{name}"


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: User) -> "JobQuerySet":
        """Keep all jobs for an analyst, and none for an owner, who follows plans and not the jobs behind them."""
        return self.all() if user.is_analyst else self.none()

    def unfinished(self) -> "JobQuerySet":
        """Keep the jobs that are queued or running."""
        return self.filter(status__in=UNFINISHED)

    def excuse_attempts(self) -> None:
        """Note that the attempts under way are being stopped on purpose, so that they do not count as failures."""
        self.filter(status=JobStatus.RUNNING).update(excused_attempts=models.F("attempts"))

    def listed(self) -> "JobQuerySet":
        """Leave out the routine jobs that did not fail, which would drown the rest."""
        return self.filter(models.Q(routine=False) | models.Q(status=JobStatus.FAILED))


class Job(models.Model):
    """One piece of long work, from its request to its result. `runner.py` runs it."""

    kind = models.CharField(max_length=100)
    title = models.CharField(max_length=200)
    queue = models.CharField(max_length=10, choices=Queue)
    routine = models.BooleanField(default=False)
    key = models.CharField(max_length=64, null=True, blank=True, unique=True, help_text="Equal requests share a job.")
    parameters = models.JSONField(default=dict)
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="jobs")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    foreground = models.BooleanField(default=False, help_text="Run by a command, and never by a worker.")
    lane = models.TextField(blank=True, help_text="Jobs that share one run one at a time.")

    status = models.CharField(max_length=10, choices=JobStatus, default=JobStatus.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    excused_attempts = models.PositiveIntegerField(
        default=0, help_text="The latest attempt that was stopped on purpose. Only later ones count."
    )
    worker = models.TextField(blank=True, help_text="Who made the latest attempt. Blank for a command.")
    cancelling = models.BooleanField(default=False)
    progress = models.FloatField(default=0)
    step = models.TextField(blank=True)
    log = models.JSONField(default=list, help_text="Each step, with the second at which it began.")
    error = models.TextField(blank=True)
    error_options = models.JSONField(default=list, help_text="The options that would settle the error.")
    traceback = models.TextField(blank=True, help_text="Of a crash. An expected failure has none.")
    result = models.JSONField(default=dict)  # an `Outcome`, from the moment that the effect is committed
    file = models.FileField(upload_to=file_key, blank=True, max_length=200)

    created_at = models.DateTimeField(default=timezone.now)
    signalled_at = models.DateTimeField(default=timezone.now, help_text="Last sent to the broker, or last heartbeat.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["status"]), models.Index(fields=["routine", "-id"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    def this_attempt(self) -> JobQuerySet:
        """Select the job's row, for as long as the attempt that loaded it is the one under way."""
        return Job.objects.filter(pk=self.pk, status=JobStatus.RUNNING, attempts=self.attempts)

    @property
    def outcome(self) -> Outcome[Any] | None:
        """What the job did, from the moment that its effect is committed."""
        return msgspec.convert(self.result, Outcome[Any]) if self.result else None

    @property
    def result_url(self) -> str:
        page = self.outcome and self.outcome.page
        return reverse(page[0], args=page[1:]) if page else ""

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def percent(self) -> int:
        return int(self.progress * 100)

    @property
    def duration(self) -> timedelta | None:
        if not self.started_at:
            return None
        return max((self.finished_at or timezone.now()) - self.started_at, timedelta())  # the clock may be put back

    @property
    def file_name(self) -> str:
        return (self.file.name or "").partition("-")[2]


class Subtask(models.Model):
    """A piece of a running job that any worker may take: see subtasks.py."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="subtasks")
    inputs = models.CharField(max_length=100, help_text="The stored folder that all of the job's parts start from.")
    index = models.PositiveIntegerField()
    argument = models.JSONField()
    worker = models.TextField(blank=True)
    progress = models.FloatField(default=0)
    signalled_at = models.DateTimeField(null=True)
    result = models.CharField(max_length=100, blank=True, help_text="A stored folder, if another worker did the part.")

    def __str__(self) -> str:
        return f"Subtask {self.index + 1} of job {self.job_id}"


@receiver(post_delete, sender=Job)
def _delete_file(instance: Job, **kwargs: Any) -> None:
    transaction.on_commit(lambda: instance.file.delete(save=False))
