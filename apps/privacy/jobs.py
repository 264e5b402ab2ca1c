from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import Q

from apps.datasets import summary
from apps.datasets.models import Dataset, Tombstone
from apps.jobs.kinds import job_kind
from apps.jobs.models import Job, Outcome, Queue
from apps.training import rebuilding
from apps.training.models import MODELS_LANE
from locpromo.progress import Progress, sub_progress


@job_kind(compulsory=True, lane=MODELS_LANE)
def forget(job: Job, progress: Progress) -> Outcome:
    """Rebuild the live run without the erased people, and delete every other file that knows them."""
    dataset = Dataset.objects.get(jobs=job)
    run = rebuilding.forget_erased_people(dataset, sub_progress(progress, 0, 0.95), job.created_by)
    with transaction.atomic():
        # What was under way during the erasure has ended by now.
        erased_at = Tombstone.objects.filter(dataset_name=dataset.name).latest("created_at").created_at
        dataset.jobs.filter(queue=Queue.QUICK, created_at__lte=erased_at).delete()
        delete_files(dataset, begun_before=erased_at)
    progress(0.95, "Summarising")
    dataset.refresh_from_db()
    summary.refresh(dataset)
    done = f"{run} is rebuilt, and no model knows the person." if run else "No model knows the person."
    return Outcome(done, page=("training:runs", dataset.name))


def delete_files(dataset: Dataset, begun_before: datetime | None = None) -> None:
    """Delete the downloads of a data set's jobs, also of a failed first import, which only has its name."""
    jobs = Job.objects.filter(Q(dataset=dataset) | Q(parameters__name=dataset.name)).exclude(file="")
    for job in jobs.filter(started_at__lte=begun_before) if begun_before else jobs:
        Job.objects.filter(pk=job.pk).update(file="")
        transaction.on_commit(partial(job.file.delete, save=False))  # saving would undo what is redacted meanwhile
