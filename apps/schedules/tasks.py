from celery import shared_task

from apps.schedules import services


@shared_task
def start_due_runs() -> None:
    """Start the runs whose time has come."""
    services.start_due_runs()


@shared_task
def correct_next_runs() -> None:
    """Bring forward the next runs that a fast clock set."""
    services.correct_next_runs()
