from typing import Any

from django.dispatch import receiver

from apps.datasets.models import Upload
from apps.jobs.models import Job
from apps.jobs.signals import job_ended


@receiver(job_ended)
def clean_upload_left_behind(job: Job, **kwargs: Any) -> None:
    """Take erased people out of an upload whose import ended undone. Erasures pass over it while the import runs."""
    if uploads := Upload.objects.filter(job=job):
        from apps.datasets.jobs import clean_uploads  # it loads the reader, which not every process needs

        clean_uploads(uploads)
