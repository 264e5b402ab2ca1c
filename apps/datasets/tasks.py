from celery import shared_task
from django.db.models import F

from apps.datasets import jobs, partitions, summary, uploads
from apps.datasets.models import Dataset
from apps.jobs.services import submit


@shared_task
def tidy_datasets() -> None:
    """Summarise data sets that batches have changed, and delete old uploads and abandoned partitions."""
    for dataset in Dataset.objects.exclude(summary_version=F("version")):
        if summary.is_due(dataset) and not dataset.jobs.unfinished().filter(kind=jobs.summarise.name).exists():
            submit(jobs.summarise, {}, title=f"Summarise {dataset}", user=None, dataset=dataset)
    uploads.delete_expired()
    partitions.drop_abandoned()
