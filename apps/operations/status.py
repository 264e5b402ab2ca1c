"""How the whole installation is doing. Apart from heartbeats it asks only PostgreSQL, so it answers without Redis."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Count, Min
from django.utils import timezone

from apps.datasets.models import Dataset
from apps.jobs import models as jobs
from apps.operations import health
from apps.operations.models import Alert, LeftoverFile
from apps.outbox.models import Message, MessageStatus
from apps.training import readiness
from apps.venues.models import Claim, ClaimStatus

LOW_DISK_BYTES = 2 * 2**30
MAIL_SHOWN_FOR = timedelta(days=7)


@dataclass(frozen=True)
class ServiceState:
    name: str
    up: bool | None  # unknown while the broker, which carries the heartbeats, is down


@dataclass(frozen=True)
class QueueLength:
    name: str
    queued: int
    running: int
    oldest_queued_at: datetime | None


@dataclass(frozen=True)
class Disk:
    """The disk that holds this machine's home."""

    free_bytes: int
    total_bytes: int
    low: bool
    database_bytes: int


@dataclass(frozen=True)
class LiveModel:
    dataset: str
    run: int | None
    trained_at: datetime | None
    ready: bool
    data_changed: bool
    next_run_at: datetime | None


@dataclass(frozen=True)
class UndeliveredMail:
    waiting: int  # to be tried again
    failed: int
    latest_error: str


@dataclass(frozen=True)
class InstallationStatus:
    services: list[ServiceState]
    problems: list[str]
    queues: list[QueueLength]
    disk: Disk
    models: list[LiveModel]
    alerts: int
    pending_requests: int
    mail: UndeliveredMail | None
    leftover_files: list[str]

    @property
    def healthy(self) -> bool:
        return all(service.up for service in self.services) and not self.problems and not self.disk.low


def current() -> InstallationStatus:
    """Gather all that the Status page, its API route and `locpromo status` show."""
    checked = health.current()
    unready = set(readiness.unready_runs().values_list("pk", flat=True))
    return InstallationStatus(
        services=[
            ServiceState(name, up if checked.services["broker"] or name not in health.PROCESSES else None)
            for name, up in checked.services.items()
        ],
        problems=[sentence for sentences in checked.problems.values() for sentence in sentences],
        queues=[_length(queue) for queue in jobs.Queue.values],
        disk=_disk(),
        models=[_live_model(each, unready) for each in Dataset.objects.select_related("deployment__run", "schedule")],
        alerts=Alert.objects.open().count(),
        pending_requests=Claim.objects.filter(status=ClaimStatus.PENDING).count(),
        mail=_undelivered_mail(),
        leftover_files=list(LeftoverFile.objects.values_list("key", flat=True)),
    )


def _undelivered_mail() -> UndeliveredMail | None:
    troubled = Message.objects.filter(attempted_at__gt=timezone.now() - MAIL_SHOWN_FOR).exclude(error="")
    if not (latest := troubled.order_by("attempted_at").last()):
        return None
    waiting, failed = (troubled.filter(status=each).count() for each in (MessageStatus.WAITING, MessageStatus.FAILED))
    return UndeliveredMail(waiting, failed, latest.error)


def _length(queue: str) -> QueueLength:
    ours = jobs.Job.objects.filter(queue=queue, foreground=False)
    waiting = ours.filter(status=jobs.JobStatus.QUEUED).aggregate(
        queued=Count("pk"), oldest_queued_at=Min("created_at")
    )
    return QueueLength(queue, running=ours.filter(status=jobs.JobStatus.RUNNING).count(), **waiting)


def _disk() -> Disk:
    usage = shutil.disk_usage(settings.HOME)
    with connection.cursor() as cursor:
        size = cursor.execute("SELECT pg_database_size(current_database())").fetchone()[0]
    # A backup, or a data set imported afresh, needs about as much again.
    return Disk(usage.free, usage.total, usage.free < max(LOW_DISK_BYTES, size), size)


def _live_model(dataset: Dataset, unready: set[int]) -> LiveModel:
    next_run_at = dataset.schedule.next_run_at if hasattr(dataset, "schedule") else None
    if not hasattr(dataset, "deployment"):
        return LiveModel(dataset.name, None, None, False, False, next_run_at)
    run = dataset.deployment.run
    data_changed = run.data_version != dataset.version
    return LiveModel(dataset.name, run.pk, run.created_at, run.pk not in unready, data_changed, next_run_at)
