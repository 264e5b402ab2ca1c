"""What can be done to a data set."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Action, Event, record
from apps.datasets import links, partitions, rows, summary
from apps.datasets.models import Dataset, Upload, Venue, valid_name
from apps.datasets.storing import Added, store
from locpromo.errors import Link, Refusal
from locpromo.intake.reading import Options, read_records
from locpromo.intake.tables import Tables
from locpromo.progress import Progress, part, silent

BATCHES = "Live batches. One entry stands for a sender's whole day."


def checked_name(name: str) -> str:
    try:
        valid_name(name)
    except ValidationError as error:
        raise Refusal(error.messages[0], options=["name"]) from None
    return name


@dataclass
class VenueFinder:
    """Tells the reader where a data set's venues are, and keeps what it found."""

    dataset: Dataset
    found: list[pl.DataFrame] = field(default_factory=list)

    def __call__(self, ids: pl.Series) -> pl.DataFrame:
        self.found.append(rows.with_ids(Venue, self.dataset, ids, "lat", "lon"))
        return self.found[-1].select("lat", "lon", venue_id="external_id")


@transaction.atomic
def add_tables(
    *,
    name: str,
    tables: Tables,
    generated: bool = False,
    same_people: Mapping[str, bool] | None = None,
    by: object = None,
    progress: Progress = silent,
) -> tuple[Dataset, Added]:
    """Create the data set or add to it. If anything fails, not even its name is left.

    `same_people` comes from `links.decide`.
    """
    progress(0, "Waiting for other imports into this data set")
    partitions.lock(checked_name(name))
    dataset, created = Dataset.objects.get_or_create(name=name, defaults={"generated": generated})
    if created:
        links.forget(name)
    if created and generated:
        record(Action.IMPORT, by=by, subject=dataset, detail="Generated an invented city.")
    links.save(name, same_people or {}, by)
    added = store(dataset, tables, part(progress, 0, 0.8))
    if dataset.summary_version != dataset.version:
        progress(0.8, "Summarising")
        summary.refresh(dataset)
    progress(1, "Committing")  # the last chance to cancel
    return dataset, added


@transaction.atomic
def create_empty(*, name: str, by: object) -> Dataset:
    """Create a data set for live batches to fill."""
    partitions.lock_soon(checked_name(name))
    if Dataset.objects.filter(name=name).exists():
        raise Refusal(f"There is a data set named {name} already.", options=["name"])
    record(Action.IMPORT, by=by, subject=name, detail="Created it, empty.")
    return add_tables(name=name, tables=Tables())[0]


def add_batch(
    *,
    dataset: Dataset,
    records: dict[str, list[Any]],
    options: Options,
    answers: links.Answers | None = None,
    by: object = None,
) -> dict[str, Any]:
    """Store live rows. Sending them again adds nothing."""
    known = VenueFinder(dataset)
    intake = read_records(records, options, known)
    with transaction.atomic():
        partitions.lock_soon(dataset.name)
        require_undeleted(dataset)
        links.save(dataset.name, links.decide(dataset.name, intake.tables, answers or {}), by)
        added = store(dataset, intake.tables, venues_found=known.found)
        if added.anything:
            _record_batch(dataset, by)
    set_aside = intake.set_aside.select(list="file", record="line", reason="reason").to_dicts()
    return {"added": asdict(added), "set_aside": set_aside, "notes": intake.notes}


def _record_batch(dataset: Dataset, by: object) -> None:
    entries = Event.objects.filter(action=Action.IMPORT, subject=dataset.name, actor=str(by or ""), detail=BATCHES)
    latest = entries.values_list("at", flat=True).first()
    if latest is None or latest < dataset.created_at or timezone.localdate(latest) != timezone.localdate():
        record(Action.IMPORT, by=by, subject=dataset, detail=BATCHES)


def require_undeleted(dataset: Dataset) -> None:
    """Refuse if the data set was deleted while its lock was awaited."""
    if not Dataset.objects.filter(pk=dataset.pk).exists():
        raise Refusal(f"{dataset} has been deleted meanwhile.")


def open_campaigns(dataset: Dataset) -> QuerySet:
    """Those whose codes people hold and can still use. Nobody holds the demo's."""
    return dataset.campaigns.filter(closes_at__gt=timezone.now(), generated=False)


@transaction.atomic
def delete(dataset: Dataset, user: User | None) -> None:
    if job := dataset.jobs.unfinished().filter(routine=False).first():
        raise Refusal(
            f"“{job}” is under way. Wait for it, or cancel it, and then delete the data set.",
            next_step=Link("Open the job", job.get_absolute_url()),
        )
    partitions.lock_for(user, dataset.name)
    require_undeleted(dataset)
    if campaign := open_campaigns(dataset).first():
        raise Refusal(
            f"The campaign “{campaign}” at {campaign.venue} has not ended, and its codes would stop working."
            f" End it at {settings.PUBLIC_URL}{campaign.get_absolute_url()}, and then delete the data set.",
            next_step=Link("Open the campaign", campaign.get_absolute_url()),
        )
    Upload.objects.filter(dataset_name=dataset.name).delete()
    record(Action.DELETION, by=user, subject=dataset)
    dataset.delete()
    transaction.on_commit(partitions.drop_abandoned)
