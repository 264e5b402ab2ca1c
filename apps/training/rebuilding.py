"""Making a run's files again from its own rows, seed and parameters: after an upgrade, an erasure or damage.

Call these from a job in `MODELS_LANE`.
"""

from functools import partial
from uuid import uuid4

from django.db import transaction
from django.db.models import Exists, OuterRef

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.models import Dataset, Tombstone
from apps.jobs.models import Queue
from apps.training import rollout
from apps.training.fitting import NoCheckIns, build_files
from apps.training.models import Deployment, Run, RunQuerySet
from locpromo import storage
from locpromo.progress import Progress

FILE_FIELDS = ["token", "checksums", "signature", "built_at_version", "rebuild_job"]


def rebuild(run: Run, progress: Progress, user: User | None) -> bool:
    """Replace the run's files. It keeps its number and status, and rows that came after it stay out of it.

    Returns False if erasures have left none of its check-ins, in which case the run is deleted.
    """
    dataset, old_folder = run.dataset, run.folder
    dataset.refresh_from_db()
    try:
        build_files(run, progress)
    except NoCheckIns:
        _delete(run, user)
        return False
    # Erasures and corrected venues were then all that had changed, and the new files have those.
    if run.high_water_marks == dataset.high_water_marks:
        run.data_version = dataset.version
    run.rebuild_job = None
    with transaction.atomic():
        run.save(update_fields=[*FILE_FIELDS, "data_version", "checkins", "facts", "inferred_ties"])
        # Stored answers are found by the run's number, and came from the old files.
        dataset.jobs.filter(queue=Queue.QUICK, foreground=False).delete()
        record(Action.TRAINING, by=user, subject=dataset, detail=f"{run} was rebuilt.")
        transaction.on_commit(partial(storage.delete_folder, old_folder))
    return True


@transaction.atomic
def discard_files(dataset: Dataset, runs: RunQuerySet) -> None:
    """Delete the files of those of these runs that are not live. Rolling back to one then rebuilds it."""
    rollout.lock(dataset)
    for run in runs.filter(deployment=None).exclude(built_at_version=None):
        transaction.on_commit(partial(storage.delete_folder, run.folder))
        # With a new token, the sweep finds the old folder should this process die first.
        Run.objects.filter(pk=run.pk).update(token=uuid4(), checksums={}, signature="", built_at_version=None)


def runs_that_know_erased_people(dataset: Dataset) -> RunQuerySet:
    """List the runs whose files were made before someone was erased."""
    erased = Tombstone.objects.filter(dataset_name=dataset.name, person_key__gte=dataset.key(0))
    return dataset.runs.filter(Exists(erased.filter(data_version__gt=OuterRef("built_at_version"))))


def forget_erased_people(dataset: Dataset, progress: Progress, user: User | None) -> Run | None:
    """Leave no file that knows an erased person, and return the live run, if there is one."""
    knowing = runs_that_know_erased_people(dataset)
    discard_files(dataset, knowing)
    if live := knowing.live().first():
        rebuild(live, progress, user)
    return dataset.runs.live().first()


@transaction.atomic
def _delete(run: Run, user: User | None) -> None:
    detail = f"{run} was deleted, since all of its check-ins were erased."
    record(Action.TRAINING, by=user, subject=run.dataset, detail=detail)
    Deployment.objects.filter(run=run).delete()
    run.delete()
