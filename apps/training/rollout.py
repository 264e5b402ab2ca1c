"""Which run is live, which are held, and which are kept."""

from django.db import transaction

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.models import Dataset
from apps.training.models import Deployment, Run, RunStatus

RUNS_KEPT = 5
HELD_RUNS_KEPT = 2


def lock(dataset: Dataset) -> Run | None:
    """Keep others from changing the data set's runs until this transaction ends, and return the live one."""
    list(dataset.runs.select_for_update().values_list("pk"))
    return dataset.runs.live().first()


@transaction.atomic
def go_live(run: Run, user: User | None) -> None:
    """Serve a run that has usable files. Rolling back is the same act: one pointer moves."""
    lock(run.dataset)
    Deployment.objects.update_or_create(dataset_id=run.dataset_id, defaults={"run": run})
    detail = f"{run} went live, though it was held." if run.status == RunStatus.HELD else f"{run} went live."
    run.status = RunStatus.ACCEPTED
    run.save(update_fields=["status"])
    record(Action.ROLLOUT, by=user, subject=run.dataset, detail=detail)


@transaction.atomic
def hold(run: Run, reasons: list[str], user: User | None) -> None:
    """Keep a new run from going live, unless someone has already made it so."""
    lock(run.dataset)
    if Run.objects.filter(pk=run.pk, status=RunStatus.UNCHECKED).update(status=RunStatus.HELD, held_because=reasons):
        record(Action.ROLLOUT, by=user, subject=run.dataset, detail=" ".join([f"{run} was held.", *reasons]))


@transaction.atomic
def prune(dataset: Dataset, user: User | None, keep: int = RUNS_KEPT) -> None:
    """Delete all but the live run and the latest few. Held runs never push out those to roll back to."""
    lock(dataset)
    numbers = dataset.runs.values_list("pk", flat=True)
    accepted = numbers.filter(status=RunStatus.ACCEPTED)[:keep]
    held = numbers.filter(status=RunStatus.HELD)[: min(keep, HELD_RUNS_KEPT)]
    if pruned := list(numbers.filter(deployment=None).exclude(pk__in=[*accepted, *held]).reverse()):
        dataset.runs.filter(pk__in=pruned).delete()
        detail = f"Pruned {', '.join(f'Run {number}' for number in pruned)}, since only the latest runs are kept."
        record(Action.TRAINING, by=user, subject=dataset, detail=detail)
