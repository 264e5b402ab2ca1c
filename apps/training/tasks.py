from celery import shared_task

from apps.training import readiness, serving


@shared_task
def load_live_models() -> None:
    readiness.start_rebuilds()
    serving.keep_warm()
