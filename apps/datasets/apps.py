from typing import Any

from django.apps import AppConfig


class DatasetsConfig(AppConfig):
    name = "apps.datasets"

    def ready(self) -> None:
        from apps.jobs.signals import job_ended

        job_ended.connect(_clean_upload_left_behind)


def _clean_upload_left_behind(job: Any, **kwargs: Any) -> None:
    """Take erased people out of an upload whose import ended undone. Erasures pass over it while the import runs."""
    from apps.datasets.models import Upload

    if uploads := Upload.objects.filter(job=job):
        from apps.datasets.jobs import clean_uploads  # it loads the reader, which not every process needs

        clean_uploads(uploads)
