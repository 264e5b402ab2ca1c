"""Deleting files that nothing refers to. Killed processes leave them, and they may hold people who were erased."""

from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from apps.datasets.models import Upload
from apps.jobs.models import Job, Subtask
from apps.training.models import Run
from locpromo import storage

LASTING_FOLDERS = ("runs", "uploads", "jobs")
FOLDERS = (*LASTING_FOLDERS, "parts")  # a job that starts again makes its parts again
# Files are stored before their row is committed, so new ones get the benefit of the doubt.
ORPHAN_AGE = timedelta(hours=1)


def referenced() -> set[str]:
    """The stored folders and files that the database knows of, apart from those of running jobs' parts."""
    folders = {row.folder for rows in (Run.objects.only("token"), Upload.objects.all()) for row in rows}
    return folders | set(Job.objects.exclude(file="").values_list("file", flat=True))


def unit_of(key: str) -> str:
    """The folder or file that a stored file's row refers to."""
    return "/".join(key.split("/")[:2])


def sweep_storage() -> None:
    storage.abort_unfinished_uploads()
    stored = defaultdict(list)
    for folder in FOLDERS:
        for key in storage.files_under(folder):
            stored[unit_of(key)].append(key)
    in_parts = {key for pair in Subtask.objects.values_list("inputs", "result") for key in pair}
    for orphan in stored.keys() - referenced() - in_parts:
        with suppress(FileNotFoundError):
            written_at = max(map(default_storage.get_modified_time, stored[orphan]))
            if abs(timezone.now() - written_at) > ORPHAN_AGE:  # the clock may have been put back
                (default_storage.delete if stored[orphan] == [orphan] else storage.delete_folder)(orphan)
