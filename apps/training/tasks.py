from celery import shared_task

from apps.training import readiness, serving


@shared_task
def load_live_models() -> None:
    """Start the rebuilds that are needed, and load the live runs into this worker."""
    readiness.start_rebuilds()
    serving.keep_warm()
