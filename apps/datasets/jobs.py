import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets import links, redacting, services, summary, tombstones, upload_cleaning, uploads
from apps.datasets.importing import ImportResult, import_sources, with_noun
from apps.datasets.link_decisions import Answers, UnclearPeople
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Upload
from apps.jobs.kinds import attach_file, commit_result, job_kind
from apps.jobs.models import Job, Outcome
from apps.jobs.services import submit, submit_or_join
from locpromo.errors import Refusal
from locpromo.intake.options import Options, Source
from locpromo.intake.writing import write, write_parquet
from locpromo.progress import Progress
from locpromo.storage import files_under, scratch_folder

BYTES_CLEANED_AT_ONCE = 2**20
NOT_KEPT = "The uploaded files are no longer kept. Upload them again."


def start_import(*, name: str, paths: Mapping[str, Path], options: Options, answers: Answers) -> Job:
    """Record an import of files on this machine, for a command to run. It has an admin's say over links."""
    files = {role: str(path) for role, path in paths.items()}
    parameters = {"files": files, "options": asdict(options), "answers": answers, "by_admin": True}
    return _submit_import(services.checked_name(name), None, parameters, foreground=True)


@transaction.atomic
def start_upload(*, upload: Upload, user: User) -> Job:
    """Import an upload as `upload` has it, whatever another tab has chosen since."""
    stored = Upload.objects.select_for_update().filter(pk=upload.pk).first()
    if stored is None:
        raise Refusal(NOT_KEPT)
    if stored.job and not stored.job.finished:  # a second click joins the first
        return stored.job
    uploads.check_roles(upload.roles)
    choices = {"roles": upload.roles, "options": upload.options, "answers": upload.answers}
    job = _submit_import(
        upload.dataset_name, user, {"upload": str(upload.pk), "by_admin": user.is_admin, **choices}, foreground=False
    )
    Upload.objects.filter(pk=upload.pk).update(job=job, **choices)
    return job


def _submit_import(name: str, user: User | None, parameters: dict[str, Any], *, foreground: bool) -> Job:
    dataset = Dataset.objects.filter(name=name).first()
    title = f"Add to {name}" if dataset else f"Import {name}"
    parameters = parameters | {"name": name}
    return submit(import_files, parameters, title=title, user=user, dataset=dataset, foreground=foreground)


@job_kind(lane="imports into {name}")
def import_files(
    job: Job,
    progress: Progress,
    name: str,
    options: dict[str, Any],
    files: dict[str, str] | None = None,
    upload: str | None = None,
    roles: list[str] | None = None,
    answers: Answers | None = None,
    by_admin: bool = False,
) -> Outcome[ImportResult]:
    """Import a command's `files`, or else the `upload` with that id.

    `by_admin` says whether its `answers` may settle links that touch stored people.
    """
    stored_upload = None
    if files:
        sources = {role: Source(Path(path), Path(path).name) for role, path in files.items()}
    else:
        with transaction.atomic():  # waits for an erasure that is replacing the files
            stored_upload = Upload.objects.select_for_update().filter(pk=str(upload)).first()
        if stored_upload is None:
            raise Refusal(NOT_KEPT)
        sources = uploads.by_role(uploads.all_sources(stored_upload), roles or stored_upload.roles)
    try:
        return import_sources(job, progress, name, sources, Options(**options), answers or {}, by_admin)
    except Refusal as refusal:
        if stored_upload and isinstance(refusal, UnclearPeople):  # the preview may not read far enough to ask
            Upload.objects.filter(pk=stored_upload.pk).update(
                answers=stored_upload.answers | dict.fromkeys(refusal.names)
            )
        raise Refusal(redacting.without_erased(str(refusal)), options=refusal.options) from None
    finally:
        if files:  # a command's job is never run again, and a file may be named after a person
            job.this_attempt().update(parameters=job.parameters | {"files": redacting.without_erased(files)})


def clean_uploads(waiting: Iterable[Upload]) -> None:
    """Take erased people out of uploads: out of small ones now, and out of the rest by a job each."""
    allowance = BYTES_CLEANED_AT_ONCE
    for upload in waiting if tombstones.any_erased() else ():
        with suppress(FileNotFoundError):  # it has just been imported
            size = sum(map(default_storage.size, files_under(upload.folder)))
            if size <= allowance:
                allowance -= size
                upload_cleaning.clean(upload)
            else:
                title = f"Take erased people out of an upload to {upload.dataset_name}"
                submit(clean_upload, {"upload": str(upload.pk)}, title=title, user=None, dataset=None)


@job_kind(routine=True)
def clean_upload(job: Job, progress: Progress, upload: str) -> Outcome:
    """Take erased people out of an upload that is too large to clean at once."""
    for stored_upload in Upload.objects.filter(pk=upload):
        upload_cleaning.clean(stored_upload)
    return Outcome("The upload has been searched for erased people.")


def start_export(
    *, dataset: Dataset, user: User, spreadsheet: bool = False, parquet: bool = False, join_equal: bool = False
) -> Job:
    """Have a worker export a data set as the job's zip file. With `join_equal`, a recent equal export will do."""
    parameters, title = {"spreadsheet": spreadsheet, "parquet": parquet, "folder": None}, f"Export {dataset}"
    if join_equal:
        return submit_or_join(export, parameters, title=title, user=user, dataset=dataset, needs_file=True)[0]
    return submit(export, parameters, title=title, user=user, dataset=dataset)


def start_export_to_folder(dataset: Dataset, folder: Path) -> Job:
    """Record an export into a folder on this machine, for a command to run."""
    parameters = {"spreadsheet": False, "parquet": False, "folder": str(folder)}
    return submit(export, parameters, title=f"Export {dataset}", user=None, dataset=dataset, foreground=True)


@job_kind()
def export(job: Job, progress: Progress, spreadsheet: bool, parquet: bool, folder: str | None) -> Outcome:
    """Write a data set's three tables."""
    progress(0, "Reading the data")
    tables = load_tables(Dataset.objects.get(jobs=job))
    progress(0.5, "Writing the files")
    outcome: Outcome[None] = Outcome(
        f"Wrote {with_noun(len(tables.checkins), 'check-in')}, {with_noun(len(tables.venues), 'venue')}"
        f" and {with_noun(len(tables.friendships), 'friendship')}."
    )
    with scratch_folder() as scratch:
        if parquet:
            write_parquet(tables, scratch)
        else:
            write(tables, Path(folder) if folder else scratch, spreadsheet=spreadsheet)
        archive = None if folder else _zipped(scratch)
        with transaction.atomic():
            record(Action.EXPORT, by=job.created_by, subject=job.dataset, detail="All of the data.")
            commit_result(job, outcome)  # before the file, which an erasure that cancelled this job must not find
            if archive:
                attach_file(job, archive)
    return outcome


def _zipped(folder: Path) -> Path:
    tables = sorted(folder.iterdir())
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in tables:
            archive.write(path, path.name)
    return folder / "export.zip"


@job_kind(routine=True)
def summarise(job: Job, progress: Progress) -> Outcome:
    """Bring a data set's summary up to date with its live batches."""
    dataset = Dataset.objects.get(jobs=job)
    summary.refresh(dataset)
    with transaction.atomic():
        links.compare_with_requesters(dataset)
    return Outcome("The summary includes the live check-ins.")
