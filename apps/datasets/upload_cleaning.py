"""Taking erased people out of the files that wait to be imported."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from shutil import copyfile
from uuid import uuid4

from django.db import transaction

from apps.datasets import link_decisions, tombstones, uploads
from apps.datasets.models import Dataset, Tombstone, Upload
from apps.datasets.services import VenueFinder
from apps.jobs.models import JobStatus
from locpromo import storage
from locpromo.errors import Refusal
from locpromo.intake.options import Options, Source
from locpromo.intake.reading import read
from locpromo.intake.rewriting import find_people, write_without
from locpromo.intake.tables import Tables


def clean(upload: Upload) -> None:
    """Take erased people out of an upload.

    The files of a first import that failed may not show whose people they hold. If they were sent before an erasure,
    they are then discarded.
    """
    if not _holds_erased(upload):
        return
    with suppress(Refusal, UnicodeError):  # files that cannot be read through cannot be copied either
        _rewrite(upload)
    failed = Upload.objects.filter(pk=upload.pk, job__status=JobStatus.FAILED, job__dataset=None, answers={})
    erased_since = Tombstone.objects.filter(created_at__gt=upload.created_at).exists()
    if erased_since and (left := failed.first()) and _holds_erased(left):
        failed.delete()


def _holds_erased(upload: Upload) -> bool:
    """Say whether the files have an id that was erased from any data set."""
    return any(_erased_by_file(upload, None))


def _rewrite(upload: Upload) -> None:
    """Replace the files by copies without erased people, unless the copies would import as anything else.

    That could happen where those people's rows were the only ones to give a venue's position, say.
    """
    original = uploads.all_sources(upload)
    before = _tables(upload, original)
    erased = _erased_by_file(upload, _names_of_its_people(upload, before))
    if not any(erased):
        return
    with storage.scratch_folder() as folder:
        copies = [replace(source, path=folder / str(position)) for position, source in enumerate(original)]
        for source, copy, role, user_ids in zip(original, copies, upload.roles, erased, strict=True):
            if user_ids:
                write_without(source, role, _options(upload), user_ids, copy.path)
            else:
                copyfile(source.path, copy.path)
        if before is None or _same_rows(before.without_people(set().union(*erased)), _tables(upload, copies)):
            cleaned = Upload(token=uuid4())
            storage.put_folder(folder, cleaned.folder)
            storage.delete_folder(upload.folder if _swap(upload, cleaned) else cleaned.folder)


@transaction.atomic
def _swap(upload: Upload, cleaned: Upload) -> bool:
    """Point an upload at its cleaned files, and say whether it did. A running import keeps those it is reading."""
    current = Upload.objects.select_for_update().filter(pk=upload.pk, token=upload.token).first()
    if current is None or (current.job and current.job.status == JobStatus.RUNNING):
        return False
    return bool(Upload.objects.filter(pk=upload.pk).update(token=cleaned.token))


def _names_of_its_people(upload: Upload, tables: Tables | None) -> set[str]:
    """Name the data sets that are known to hold the upload's people."""
    same = {name for name, answer in upload.answers.items() if answer}
    with suppress(Refusal):
        same = link_decisions.decide(upload.dataset_name, tables or Tables(), upload.answers).same
    return {upload.dataset_name, *same}


def _erased_by_file(upload: Upload, names: Collection[str] | None) -> list[set[str]]:
    """Find, in each file, the ids that were erased from these data sets, or with None from any."""
    erased = []
    for source, role in zip(uploads.all_sources(upload), upload.roles, strict=True):
        try:
            erased.append(find_people(source, role, _options(upload), partial(tombstones.erased_from, names)))
        except Refusal:
            erased.append(set())
    return erased


def _options(upload: Upload) -> Options:
    try:
        return Options(**upload.options)
    except Refusal:
        return Options()


def _tables(upload: Upload, sources: list[Source]) -> Tables | None:
    """Read files as their import would, or return None if they would be refused."""
    dataset = Dataset.objects.filter(name=upload.dataset_name).first()
    try:
        by_role = uploads.by_role(sources, upload.roles)
        return read(by_role, _options(upload), VenueFinder(dataset) if dataset else None).tables
    except Refusal:
        return None


def _same_rows(expected: Tables, actual: Tables | None) -> bool:
    actual = actual or Tables()
    return expected.checkins.equals(actual.checkins) and expected.friendships.equals(actual.friendships)
