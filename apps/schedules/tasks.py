from celery import shared_task

from apps.schedules import services


@shared_task
def start_due_runs() -> None:
    services.start_due_runs()


@shared_task
def catch_up() -> None:
    """A schedule's own wake-up is lost if the broker is down at that moment, or the clock has been put back."""
    services.correct_next_runs()
    services.start_due_runs()
