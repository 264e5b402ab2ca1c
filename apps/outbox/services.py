"""Putting mail in the outbox, and delivering it."""

import logging
import smtplib
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.core import mail
from django.db import transaction
from django.utils import timezone

from apps.outbox.models import Message, MessageStatus

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=15)
LONGEST_RETRY = timedelta(minutes=15)
MAX_ATTEMPTS = 100  # about a day
KEPT = timedelta(days=30)


def has_mail_server() -> bool:
    """Whether mail leaves this machine. With no server, it is written to a folder."""
    return "filebased" not in settings.EMAIL_BACKEND


@transaction.atomic
def send_mail(*, to: Iterable[str], subject: str, body: str, topic: str = "") -> None:
    """Store a mail for each address. It leaves within seconds of the transaction's commit.

    Earlier mail with the same `topic` is dropped, sent or not.
    """
    if topic:
        Message.objects.filter(topic=topic).delete()
    one_line = " ".join(subject.split())
    Message.objects.bulk_create(Message(to=address, subject=one_line, body=body, topic=topic) for address in to)


def deliver_due() -> None:
    """Try each waiting message whose turn has come, until one fails. Any number of workers may call this."""
    waiting = Message.objects.filter(status=MessageStatus.WAITING)
    for key in [message.pk for message in waiting.order_by("attempts", "id") if _is_due(message)]:
        with transaction.atomic():
            message = waiting.select_for_update(skip_locked=True).filter(pk=key).first()
            # Another worker is at it. Two would only hang on the same server, and hold two threads.
            if message is None or not _is_due(message) or not _attempt(message):
                return


def prune() -> None:
    Message.objects.filter(created_at__lt=timezone.now() - KEPT).exclude(status=MessageStatus.WAITING).delete()


def _is_due(message: Message) -> bool:
    if message.attempted_at is None:
        return True
    waited = timezone.now() - message.attempted_at
    pause = min(FIRST_RETRY * 2 ** min(message.attempts - 1, 10), LONGEST_RETRY)
    return waited >= pause or waited < timedelta(0)  # the clock may have been set back


def _attempt(message: Message) -> bool:
    """Send a message, record what came of it, and return whether the server took it."""
    try:
        mail.send_mail(message.subject, message.body, None, [message.to])
    except (OSError, ValueError) as error:  # ValueError is an address that cannot be encoded
        message.error = _cause(error)
        logger.warning("Mail %s could not be sent. %s", message.pk, message.error)
    else:
        message.status, message.error = MessageStatus.SENT, ""
    message.attempts, message.attempted_at = message.attempts + 1, timezone.now()
    if message.error and message.attempts >= MAX_ATTEMPTS:
        message.status = MessageStatus.FAILED
    if message.status != MessageStatus.WAITING:
        message.body = ""
    message.save()
    return message.status == MessageStatus.SENT


def _cause(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
    if isinstance(error, smtplib.SMTPResponseException):
        words = error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else error.smtp_error
        return f"The mail server refused it: {error.smtp_code} {words[:200]}"
    return f"The mail server could not be used: {error}"
