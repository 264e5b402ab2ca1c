"""What can be done to a data set."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets import partitions, rows, summary
from apps.datasets.models import Dataset, Upload, Venue, valid_name
from apps.datasets.storing import Added, store
from locpromo.errors import Refusal
from locpromo.intake.reading import Options, read_records
from locpromo.intake.tables import Tables
from locpromo.progress import Progress, part, silent


def checked_name(name: str) -> str:
    try:
        valid_name(name)
    except ValidationError as error:
        raise Refusal(error.messages[0]) from None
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
    *, name: str, tables: Tables, generated: bool = False, progress: Progress = silent
) -> tuple[Dataset, Added]:
    """Create the data set or add to it. If anything fails, not even its name is left."""
    progress(0, "Waiting for other imports into this data set")
    partitions.lock(checked_name(name))
    dataset, _ = Dataset.objects.get_or_create(name=name, defaults={"generated": generated})
    added = store(dataset, tables, part(progress, 0, 0.8))
    if dataset.summary_version != dataset.version:
        progress(0.8, "Summarising")
        summary.refresh(dataset)
    progress(1, "Committing")  # the last chance to cancel
    return dataset, added


def add_batch(*, dataset: Dataset, records: dict[str, list[Any]], options: Options) -> dict[str, Any]:
    """Live rows. Sending them again adds nothing."""
    known = VenueFinder(dataset)
    intake = read_records(records, options, known)
    with transaction.atomic():
        partitions.lock_soon(dataset.name)
        added = store(dataset, intake.tables, venues_found=known.found)
    set_aside = intake.set_aside.select(list="file", record="line", reason="reason").to_dicts()
    return {"added": asdict(added), "set_aside": set_aside, "notes": intake.notes}


def open_campaigns(dataset: Dataset) -> QuerySet:
    """Those whose codes people hold and can still use. Nobody holds the demo's."""
    return dataset.campaigns.filter(closes_at__gt=timezone.now(), generated=False)


@transaction.atomic
def delete(dataset: Dataset, user: User | None) -> None:
    if job := dataset.jobs.unfinished().filter(routine=False).first():
        raise Refusal(f"“{job}” is under way. Wait for it, or cancel it, and then delete the data set.")
    partitions.lock_for(user, dataset.name)
    if campaign := open_campaigns(dataset).first():
        raise Refusal(
            f"The campaign “{campaign}” at {campaign.venue} has not ended, and its codes would stop working."
            f" End it at {settings.PUBLIC_URL}{campaign.get_absolute_url()}, and then delete the data set."
        )
    Upload.objects.filter(dataset_name=dataset.name).delete()
    record(Action.DELETION, by=user, subject=dataset)
    dataset.delete()
    transaction.on_commit(partitions.drop_abandoned)
