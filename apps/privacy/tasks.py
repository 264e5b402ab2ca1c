from celery import shared_task

from apps.privacy import services


@shared_task
def finish_erasures() -> None:
    services.finish_erasures()
    services.apply_new_links()
