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
from locpromo import locks

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=15)
LONGEST_RETRY = timedelta(minutes=15)
MAX_ATTEMPTS = 100  # about a day
UNKNOWN_ADDRESS_CODES = (550, 551, 553)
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
    # Two at once would send twice, or hang on the same server and hold two threads.
    with locks.session_lock(locks.MAIL, wait=False) as acquired:
        waiting = Message.objects.filter(status=MessageStatus.WAITING).order_by("attempts", "id")
        for message in filter(_is_due, waiting if acquired else []):
            if not _attempt(message):
                return


def prune() -> None:
    """Delete old mail that was sent or given up."""
    Message.objects.filter(created_at__lt=timezone.now() - KEPT).exclude(status=MessageStatus.WAITING).delete()


def _is_due(message: Message) -> bool:
    if message.attempted_at is None:
        return True
    waited = timezone.now() - message.attempted_at
    pause = min(FIRST_RETRY * 2 ** min(message.attempts - 1, 10), LONGEST_RETRY)
    return waited >= pause or waited < timedelta(0)  # the clock may have been set back


def _attempt(message: Message) -> bool:
    """Send a message, record what came of it, and return whether the server took it."""
    status, cause = MessageStatus.SENT, ""
    try:
        mail.send_mail(message.subject, message.body, None, [message.to])
    except (OSError, ValueError) as error:  # ValueError is an address that cannot be encoded
        gives_up = _is_unknown_address(error) or message.attempts + 1 >= MAX_ATTEMPTS
        status, cause = MessageStatus.FAILED if gives_up else MessageStatus.WAITING, _cause(error)
        logger.warning("Mail %s could not be sent. %s", message.pk, cause)
    Message.objects.filter(pk=message.pk).update(  # which leaves it deleted, if it was replaced meanwhile
        status=status,
        error=cause,
        body=message.body if status == MessageStatus.WAITING else "",
        attempts=message.attempts + 1,
        attempted_at=timezone.now(),
    )
    return status == MessageStatus.SENT


def _is_unknown_address(error: Exception) -> bool:
    """Whether trying again is in vain. Other refusals, such as of a password or of relaying, an admin can mend."""
    if not isinstance(error, smtplib.SMTPRecipientsRefused):
        return False
    code, words = next(iter(error.recipients.values()))
    return code in UNKNOWN_ADDRESS_CODES and b"5.7." not in words and b"relay" not in words.lower()


def _cause(error: Exception) -> str:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
    if isinstance(error, smtplib.SMTPResponseException):
        words = error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else error.smtp_error
        return f"The mail server refused it: {error.smtp_code} {words[:200]}"
    return f"The mail server could not be used: {error}"
