"""What can be done to a data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Action, Event, record
from apps.datasets import extensions, link_decisions, links, partitions, rows, summary
from apps.datasets.locking import lock_dataset
from apps.datasets.models import Dataset, Upload, Venue, valid_name
from apps.datasets.storing import Added, store
from locpromo.errors import Link, Refusal
from locpromo.intake.options import Options
from locpromo.intake.reading import read_records
from locpromo.intake.tables import Tables
from locpromo.progress import Progress, silent, sub_progress

BATCHES = "Live batches. One entry stands for a sender's whole day."


def checked_name(name: str) -> str:
    """Return a data set's name, or refuse it if it would not suit an address."""
    try:
        valid_name(name)
    except ValidationError as error:
        raise Refusal(error.messages[0], options=["name"]) from None
    return name


@dataclass
class VenueFinder:
    """Tells the reader where a data set's venues are, and keeps the answers for `store` to reuse."""

    dataset: Dataset
    looked_up: list[pl.DataFrame] = field(default_factory=list)

    def __call__(self, ids: pl.Series) -> pl.DataFrame:
        self.looked_up.append(rows.with_ids(Venue, self.dataset, ids, "lat", "lon"))
        return self.looked_up[-1].select("lat", "lon", venue_id="external_id")


def lock_or_create(name: str, *, generated: bool = False, progress: Progress = silent) -> tuple[Dataset, bool]:
    """Wait for a data set's lock, and return the data set and whether it had to be created."""
    progress(0, "Waiting for other imports into this data set")
    lock_dataset(checked_name(name), wait=True)
    dataset, created = Dataset.objects.get_or_create(name=name, defaults={"generated": generated})
    if created:
        links.delete_links(name)
    return dataset, created


@transaction.atomic
def add_tables(
    *,
    name: str,
    tables: Tables,
    generated: bool = False,
    erased_elsewhere: Sequence[str] = (),
    progress: Progress = silent,
) -> tuple[Dataset, Added]:
    """Create the data set or add to it, and summarise it. If anything fails, not even its name is left."""
    dataset, created = lock_or_create(name, generated=generated, progress=progress)
    if created and generated:
        record(Action.IMPORT, by=None, subject=dataset, detail="Generated an invented city.")
    added = store(dataset, tables, sub_progress(progress, 0, 0.8), erased_elsewhere=erased_elsewhere)
    if dataset.summary_version != dataset.version:
        progress(0.8, "Summarising")
        summary.refresh(dataset)
    progress(1, "Committing")  # the last chance to cancel
    return dataset, added


@transaction.atomic
def create_empty(*, name: str, by: object) -> Dataset:
    """Create a data set for live batches to fill."""
    lock_dataset(checked_name(name), wait=False)
    if Dataset.objects.filter(name=name).exists():
        raise Refusal(f"There is a data set named {name} already.", options=["name"])
    record(Action.IMPORT, by=by, subject=name, detail="Created it, empty.")
    return add_tables(name=name, tables=Tables())[0]


@dataclass(frozen=True)
class BatchResult:
    """What came of a live batch."""

    added: Added
    set_aside: list[dict[str, Any]]  # list, record (from 1) and reason
    notes: list[str]


def add_batch(
    *, dataset: Dataset, records: dict[str, list[Any]], options: Options, answers: link_decisions.Answers, user: User
) -> BatchResult:
    """Store live rows. Sending them again adds nothing.

    A sender cannot stop to answer a question, so the rows of people who may have been erased or opted out in another
    data set are set aside, and an admin is asked.
    """
    known = VenueFinder(dataset)
    intake = read_records(records, options, known)
    with transaction.atomic():
        lock_dataset(dataset.name, wait=False)
        require_undeleted(dataset)
        decision = link_decisions.decide(dataset.name, intake.tables, answers)
        if decision.unclear:
            intake = read_records(records, options, known, unclear_ids=decision.unclear_ids)
        applied = link_decisions.apply(dataset, intake.tables, decision, by=user, by_admin=user.is_admin)
        added = store(dataset, intake.tables, venue_lookups=known.looked_up, erased_elsewhere=applied.erased_ids)
        if added.anything:
            _record_batch(dataset, user)
    questions = [
        f"It is unclear whether these are the same people as in {other}. An admin can say so on the page of {dataset}."
        " Then send the rows that were set aside again."
        for other in decision.unclear
    ]
    set_aside = intake.set_aside.select(list="file", record="line", reason="reason").to_dicts()
    return BatchResult(added, set_aside, intake.notes + applied.notes + questions)


def _record_batch(dataset: Dataset, user: User) -> None:
    """Write a sender's first batch of the day to the audit log."""
    entries = Event.objects.filter(action=Action.IMPORT, subject=dataset.name, actor=str(user), detail=BATCHES)
    latest = entries.values_list("at", flat=True).first()
    if latest is None or latest < dataset.created_at or timezone.localdate(latest) != timezone.localdate():
        record(Action.IMPORT, by=user, subject=dataset, detail=BATCHES)


def require_undeleted(dataset: Dataset) -> None:
    """Refuse if the data set was deleted while its lock was awaited."""
    if not Dataset.objects.filter(pk=dataset.pk).exists():
        raise Refusal(f"{dataset} has been deleted meanwhile.")


@transaction.atomic
def delete(dataset: Dataset, user: User | None, *, wait: bool = False) -> None:
    """Delete a data set with all that was made from it. With `wait`, sit out whoever holds its lock."""
    if job := dataset.jobs.unfinished().filter(routine=False).first():
        raise Refusal(
            f"“{job}” is under way. Wait for it, or cancel it, and then delete the data set.",
            next_step=Link("Open the job", job.get_absolute_url()),
        )
    lock_dataset(dataset.name, wait=wait)
    require_undeleted(dataset)
    if veto := extensions.deletion_veto(dataset):
        raise veto.refusal
    Upload.objects.filter(dataset_name=dataset.name).delete()
    record(Action.DELETION, by=user, subject=dataset)
    dataset.delete()
    transaction.on_commit(partitions.drop_abandoned)
