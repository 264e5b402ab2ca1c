from celery import shared_task

from apps.outbox import services


@shared_task
def deliver_mail() -> None:
    """Send the mail that is due."""
    services.deliver_due()


@shared_task
def prune_mail() -> None:
    """Delete old mail."""
    services.prune()
