"""From files to stored rows: what the import job does, and the checks that its preview shares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl
from django.db import transaction
from django.template.defaultfilters import pluralize

from apps.audit.models import Action, record
from apps.datasets import apostrophes, link_decisions, links, redacting, services
from apps.datasets.link_decisions import Answers, LinkDecision, UnclearPeople
from apps.datasets.models import Dataset, Upload
from apps.datasets.storing import Added
from apps.jobs.kinds import attach_file, commit_result
from apps.jobs.models import Job, Outcome
from locpromo.errors import Refusal
from locpromo.intake.advice import options_in
from locpromo.intake.cleaning import ReadResult
from locpromo.intake.options import Options, Source
from locpromo.intake.reading import read
from locpromo.intake.tables import Tables
from locpromo.progress import Progress, sub_progress
from locpromo.spreadsheets import FORMULA_START, to_csv
from locpromo.storage import scratch_folder


@dataclass(frozen=True)
class ImportResult:
    """The details of a finished import."""

    added: Added
    set_aside: dict[str, int]  # rows, by reason
    repeats: int
    options: list[str] = field(default_factory=list)  # those that its notes speak of


def check_tables(name: str, tables: Tables, answers: Answers) -> LinkDecision:
    """Refuse tables that could not be stored under a name, or decide the links that they need."""
    if tables.checkins.is_empty() and not Dataset.objects.filter(name=name).exists():
        raise Refusal(f"There is no data set named {name} yet. A new one needs check-ins, and these files have none.")
    decision = link_decisions.decide(name, tables, answers)
    if decision.unclear:
        raise UnclearPeople(decision.unclear)
    return decision


def import_sources(
    job: Job,
    progress: Progress,
    name: str,
    sources: Mapping[str, Source],
    options: Options,
    answers: Answers,
    by_admin: bool,
) -> Outcome[ImportResult]:
    """Read files and store their rows, in the one transaction that also commits the job's result."""
    existing = Dataset.objects.filter(name=name).first()
    known = services.VenueFinder(existing) if existing else None
    intake = read(dict(sources), options, known, sub_progress(progress, 0, 0.25))
    if plain := apostrophes.unescaped(intake.tables, existing):
        intake = replace(intake, tables=plain, notes=[*intake.notes, apostrophes.NOTE])
    decision = check_tables(name, intake.tables, answers)
    with transaction.atomic():
        storing = sub_progress(progress, 0.25, 1)
        dataset, _ = services.lock_or_create(name, progress=storing)
        applied = link_decisions.apply(dataset, intake.tables, decision, by=job.created_by, by_admin=by_admin)
        dataset, added = services.add_tables(
            name=name, tables=intake.tables, erased_elsewhere=applied.erased_ids, progress=storing
        )
        links.compare_with_requesters(dataset)
        record(Action.IMPORT, by=job.created_by, subject=dataset, detail=_headline(added))
        Job.objects.filter(pk=job.pk).update(dataset=dataset)
        Upload.objects.filter(job=job).delete()
        # From here on the data set is locked, so no erasure can come between these words and their being stored.
        notes = redacting.without_erased(intake.notes + _left_out(intake, added)) + applied.notes
        details = ImportResult(added, intake.reasons, intake.repeats, options_in(notes))
        texts = [str(note) for note in notes]  # `Advice` cannot be stored
        outcome = commit_result(job, Outcome(_headline(added), texts, ("datasets:detail", name), details))
        if len(intake.set_aside):
            _attach_set_aside(job, [name, *decision.same], intake.set_aside)
    return outcome


def with_noun(count: int, noun: str, endings: str = "s") -> str:
    """Write a count with its noun, as in "1,200 rows"."""
    return f"{count:,} {noun}{pluralize(count, endings)}"


def _attach_set_aside(job: Job, names: list[str], rows: pl.DataFrame) -> None:
    """Offer the unusable rows as the job's file, without the people erased from the named data sets."""
    files = rows["file"].unique()
    texts = redacting.blank_rows(names, rows["row"]).fill_null("")
    rows = rows.with_columns(
        pl.col("file").replace(files, pl.Series(redacting.without_erased(files.to_list()))),
        row=pl.Series([_with_first_value_quoted(text) for text in texts], dtype=pl.String),
    )
    with scratch_folder() as folder:
        (folder / "set-aside.csv").write_bytes(to_csv(rows).encode())
        attach_file(job, folder / "set-aside.csv")


def _with_first_value_quoted(row: str) -> str:
    """Keep a spreadsheet from running a row, in a way that leaves its values as they are when it is imported."""
    if not re.match(FORMULA_START, row):
        return row
    end = separator.start() if (separator := re.search(r"[,;|\t]", row) or re.search(r"(?<=\S) ", row)) else len(row)
    return '"' + row[:end].replace('"', '""') + '"' + row[end:]


def _headline(added: Added) -> str:
    if not added.anything:
        but = ", but those of erased people" if added.erased_rows else ""
        return f"Nothing was added: the data set has all of these rows already{but}."
    return (
        f"Added {with_noun(added.checkins, 'check-in')}, {with_noun(added.people, 'pe', 'rson,ople')},"
        f" {with_noun(added.venues, 'venue')} and {with_noun(added.friendships, 'friendship')}."
    )


def _left_out(intake: ReadResult, added: Added) -> list[str]:
    notes = []
    for reason, count in intake.reasons.items():
        first = intake.set_aside.filter(reason=reason).row(0, named=True)
        notes.append(f"Set aside {with_noun(count, 'row')}: {reason} (first in {first['file']}, line {first['line']}).")
    if intake.repeats:
        notes.append(f"Counted {with_noun(intake.repeats, 'repeated row')} once.")
    if added.updated_venues:
        notes.append(f"Updated the details of {with_noun(added.updated_venues, 'venue')}.")
    if added.erased_rows:
        notes.append(f"Left out {with_noun(added.erased_rows, 'row')} of people who were erased.")
    return notes
