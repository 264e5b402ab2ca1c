import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.db import transaction
from django.template.defaultfilters import pluralize

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets import services, summary, tombstones, uploads
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Upload
from apps.datasets.storing import Added
from apps.jobs.kinds import Outcome, attach, conclude, job_kind
from apps.jobs.models import Job
from apps.jobs.services import submit
from locpromo.errors import Refusal
from locpromo.intake.reading import Intake, Options, Source, read
from locpromo.intake.writing import write, write_parquet
from locpromo.progress import Progress, part
from locpromo.spreadsheets import escape_formulas
from locpromo.storage import scratch_folder


def start_import(*, name: str, paths: Mapping[str, Path], options: Options) -> Job:
    """Of files on this machine, so it is a foreground job."""
    files = {role: str(path) for role, path in paths.items()}
    return _submit_import(services.checked_name(name), None, {"files": files, "options": asdict(options)})


@transaction.atomic
def start_upload(*, upload: Upload, user: User) -> Job:
    upload.refresh_from_db(from_queryset=Upload.objects.select_for_update())
    if upload.job is None or upload.job.finished:  # a second click joins the first
        uploads.sources_of(upload)
        upload.job = _submit_import(upload.dataset_name, user, {"upload": str(upload.pk), "options": upload.options})
        upload.save(update_fields=["job"])
    return upload.job


def _submit_import(name: str, user: User | None, parameters: dict[str, Any]) -> Job:
    dataset = Dataset.objects.filter(name=name).first()
    title = f"Add to {name}" if dataset else f"Import {name}"
    parameters = parameters | {"name": name}
    return submit(import_files, parameters, title=title, user=user, dataset=dataset, foreground="files" in parameters)


@job_kind()
def import_files(
    job: Job,
    progress: Progress,
    name: str,
    options: dict[str, Any],
    files: dict[str, str] | None = None,
    upload: str | None = None,
) -> Outcome:
    if files:
        sources = {role: Source(Path(path), Path(path).name) for role, path in files.items()}
    elif kept := Upload.objects.filter(pk=str(upload)).first():
        sources = uploads.sources_of(kept)
    else:
        raise Refusal("The uploaded files are no longer kept. Upload them again.")
    existing = Dataset.objects.filter(name=name).first()
    known = services.VenueFinder(existing) if existing else None
    intake = read(sources, Options(**options), known, part(progress, 0, 0.25))
    if not existing and intake.tables.checkins.is_empty():
        raise Refusal("A new data set needs check-ins, and these files have no check-ins.")
    if len(intake.set_aside):
        with scratch_folder() as folder:
            unusable = intake.set_aside.with_columns(row=tombstones.censored(name, intake.set_aside["row"]))
            escape_formulas(unusable).write_csv(folder / "set-aside.csv", include_bom=True)
            attach(job, folder / "set-aside.csv")
    with transaction.atomic():
        dataset, added = services.add_tables(name=name, tables=intake.tables, progress=part(progress, 0.25, 1))
        record(Action.IMPORT, by=job.created_by, subject=dataset, detail=_headline(added))
        Job.objects.filter(pk=job.pk).update(dataset=dataset)
        if upload:
            Upload.objects.filter(pk=upload).delete()
        details = {"added": asdict(added), "set_aside": intake.reasons, "repeats": intake.repeats}
        return conclude(
            job, Outcome(_headline(added), intake.notes + _left_out(intake, added), ("datasets:detail", name), details)
        )


def _counted(count: int, noun: str, endings: str = "s") -> str:
    return f"{count:,} {noun}{pluralize(count, endings)}"


def _headline(added: Added) -> str:
    if not (added.checkins or added.venues or added.friendships or added.updated_venues):
        return "Nothing was added: the data set has all of these rows already."
    return (
        f"Added {_counted(added.checkins, 'check-in')}, {_counted(added.people, 'pe', 'rson,ople')},"
        f" {_counted(added.venues, 'venue')} and {_counted(added.friendships, 'friendship')}."
    )


def _left_out(intake: Intake, added: Added) -> list[str]:
    notes = []
    for reason, count in intake.reasons.items():
        first = intake.set_aside.filter(reason=reason).row(0, named=True)
        notes.append(f"Set aside {_counted(count, 'row')}: {reason} (first in {first['file']}, line {first['line']}).")
    others = {
        f"Counted {_counted(intake.repeats, 'repeated row')} once.": intake.repeats,
        f"Updated the details of {_counted(added.updated_venues, 'venue')}.": added.updated_venues,
        f"Left out {_counted(added.erased_rows, 'row')} of people who were erased.": added.erased_rows,
    }
    return notes + [note for note, count in others.items() if count]


def start_export(
    *, dataset: Dataset, user: User | None, spreadsheet: bool = False, parquet: bool = False, folder: Path | None = None
) -> Job:
    """Into a folder on this machine, in the foreground, or else as the job's zip file."""
    parameters = {"spreadsheet": spreadsheet, "parquet": parquet, "folder": folder and str(folder)}
    return submit(export, parameters, title=f"Export {dataset}", user=user, dataset=dataset, foreground=bool(folder))


@job_kind()
def export(job: Job, progress: Progress, spreadsheet: bool, parquet: bool, folder: str | None) -> Outcome:
    progress(0, "Reading the data")
    tables = load_tables(Dataset.objects.get(jobs=job))
    progress(0.5, "Writing the files")
    outcome = Outcome(
        f"Wrote {_counted(len(tables.checkins), 'check-in')}, {_counted(len(tables.venues), 'venue')}"
        f" and {_counted(len(tables.friendships), 'friendship')}."
    )
    with scratch_folder() as scratch:
        if parquet:
            write_parquet(tables, scratch)
        else:
            write(tables, Path(folder) if folder else scratch, spreadsheet=spreadsheet)
        archive = None if folder else _zipped(scratch)
        with transaction.atomic():
            record(Action.EXPORT, by=job.created_by, subject=job.dataset, detail="All of the data.")
            conclude(job, outcome)  # before the file, which an erasure that cancelled this job must not find
            if archive:
                attach(job, archive)
    return outcome


def _zipped(folder: Path) -> Path:
    tables = sorted(folder.iterdir())
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in tables:
            archive.write(path, path.name)
    return folder / "export.zip"


@job_kind(routine=True)
def summarise(job: Job, progress: Progress) -> Outcome:
    summary.refresh(Dataset.objects.get(jobs=job))
    return Outcome("The summary includes the live check-ins.")
