from celery import shared_task

from apps.outbox import services


@shared_task
def deliver_mail() -> None:
    services.deliver_due()


@shared_task
def prune_mail() -> None:
    services.prune()
