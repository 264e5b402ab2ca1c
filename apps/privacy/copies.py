"""Removing a person from what was made of a data set's rows, or was on its way to becoming them."""

import re
from collections.abc import Collection
from contextlib import suppress

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from apps.datasets.jobs import clean_uploads, export, import_files
from apps.datasets.models import Dataset, Upload
from apps.datasets.redacting import without_ids
from apps.jobs import services
from apps.jobs.models import Job, JobStatus, Queue
from apps.privacy import jobs
from apps.recommendations.jobs import recommend_to_everyone
from locpromo import storage
from locpromo.intake.mentions import is_distinctive

# Jobs that write people into a file.
EXPORTS = (export.name, recommend_to_everyone.name)


def delete_made_from(dataset: Dataset) -> None:
    """Delete stored plans, exports and set-aside rows, which may all hold the person. Each can be made again."""
    dataset.jobs.filter(queue=Queue.QUICK, finished_at__isnull=False).delete()
    for job in dataset.jobs.filter(status=JobStatus.RUNNING, kind__in=EXPORTS):
        services.cancel(job)
    jobs.delete_files(dataset)


def remove_mentions(user_id: str, names: Collection[str]) -> None:
    """Take an id out of jobs and uploads, also those of first imports, which have no data set to tell them by."""
    _redact_jobs(user_id, names)
    for upload in Upload.objects.all():
        fields = {"file_names": upload.file_names, "options": upload.options}
        if (redacted := without_ids(fields, [user_id])) != fields:
            Upload.objects.filter(pk=upload.pk).update(**redacted)
    # An upload that is being imported is deleted or cleaned when its import ends.
    transaction.on_commit(lambda: clean_uploads(Upload.objects.exclude(job__status=JobStatus.RUNNING)), robust=True)
    transaction.on_commit(lambda: _blank_in_logs(user_id), robust=True)
    transaction.on_commit(storage.abort_unfinished_uploads, robust=True)


def _redact_jobs(user_id: str, names: Collection[str]) -> None:
    """Take an id out of the errors, logs, notes and parameters of imports and of failed jobs."""
    suspects = Job.objects.filter(Q(kind=import_files.name) | Q(status=JobStatus.FAILED))
    if not is_distinctive(user_id):
        suspects = suspects.filter(Q(dataset=None) | Q(dataset__name__in=names))
    for job in suspects.iterator():
        fields = {name: getattr(job, name) for name in ("error", "traceback", "log")}
        redacted = without_ids(fields, [user_id])
        for name, keys in {"result": ["notes"], "parameters": ["options", "files"]}.items():
            fields[name] = stored = getattr(job, name)
            redacted[name] = stored | without_ids({key: stored[key] for key in keys if key in stored}, [user_id])
        if changes := {name: value for name, value in redacted.items() if value != fields[name]}:
            Job.objects.filter(pk=job.pk).update(**changes)


def _blank_in_logs(user_id: str) -> None:
    """Overwrite an id in logs and stored mail. An upgraded home has files from when ids were written there."""
    if not is_distinctive(user_id):
        return
    mention = re.compile(rb"(?<![0-9A-Za-z])" + re.escape(user_id.encode()) + rb"(?![0-9A-Za-z])")
    for path in [*(settings.HOME / "logs").glob("*"), *(settings.HOME / "mail").glob("*")]:
        with suppress(OSError), path.open("r+b") as file:  # in place, since its writers keep it open
            for match in mention.finditer(file.read()):
                file.seek(match.start())
                file.write(b"*" * len(match[0]))
