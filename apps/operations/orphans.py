"""Deleting files that nothing refers to. Killed processes leave them, and they may hold people who were erased."""

from collections import defaultdict
from contextlib import suppress
from datetime import timedelta

from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from apps.jobs.models import Subtask
from locpromo import storage

LASTING_FOLDERS = ("runs", "uploads", "jobs")
FOLDERS = (*LASTING_FOLDERS, "parts")  # a job that starts again makes its subtasks' files again
# Files are stored before their row is committed, so new ones get the benefit of the doubt.
ORPHAN_AGE = timedelta(hours=1)
# The bucket asks before a restore or an upgrade, so these must hold for every release's tables: no models are used.
REFERENCES = {
    "training_run": "SELECT 'runs/' || token FROM training_run",
    "datasets_upload": "SELECT 'uploads/' || coalesce(to_jsonb(u) ->> 'token', id::text) FROM datasets_upload u",
    "jobs_job": "SELECT file FROM jobs_job WHERE file <> ''",
}


def referenced_keys() -> set[str]:
    """List the stored folders and files that the database knows of, apart from those of running jobs' subtasks."""
    queries = [REFERENCES[table] for table in connection.introspection.table_names() if table in REFERENCES]
    with connection.cursor() as cursor:
        return {key for query in queries for (key,) in cursor.execute(query).fetchall()}


def unit_of(key: str) -> str:
    """Name the folder or file that a stored file's row refers to."""
    return "/".join(key.split("/")[:2])


def sweep_storage() -> None:
    """Delete the stored files that no row refers to, once they are old enough to be sure."""
    storage.abort_unfinished_uploads()
    if not storage.is_local():
        default_storage.report_leftovers()  # type: ignore[attr-defined]
    stored = defaultdict(list)
    for folder in FOLDERS:
        for key in storage.files_under(folder):
            stored[unit_of(key)].append(key)
    of_subtasks = {key for pair in Subtask.objects.values_list("inputs", "result") for key in pair}
    for orphan in stored.keys() - referenced_keys() - of_subtasks:
        with suppress(FileNotFoundError):
            written_at = max(map(default_storage.get_modified_time, stored[orphan]))
            if abs(timezone.now() - written_at) > ORPHAN_AGE:  # the clock may have been put back
                (default_storage.delete if stored[orphan] == [orphan] else storage.delete_folder)(orphan)
