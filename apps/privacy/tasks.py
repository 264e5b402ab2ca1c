from celery import shared_task

from apps.privacy import services


@shared_task
def finish_erasures() -> None:
    """Try again the rebuilds that failed, and the inherited requests that found a data set busy."""
    services.finish_erasures()
    services.apply_new_links()
