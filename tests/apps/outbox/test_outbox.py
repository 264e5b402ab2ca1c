"""Mail that the server refuses, against a real SMTP server."""

from datetime import timedelta
from uuid import uuid4

import pytest
from aiosmtpd.controller import Controller
from django.db.models import F

from apps.accounts.services import add_user, invite
from apps.outbox import services
from apps.outbox.models import Message
from tests.support import free_port

pytestmark = pytest.mark.quick


class Mailbox:
    def __init__(self):
        self.reply, self.received = "451 Come back later", []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            self.received += envelope.rcpt_tos
        return self.reply


@pytest.fixture
def mailbox(settings):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
    Message.objects.all().delete()
    server.start()
    yield server.handler
    server.stop()


def shift_attempts(delta):
    Message.objects.update(attempted_at=F("attempted_at") + delta)


def test_a_refused_invitation_says_so_and_is_tried_again(mailbox, cast, visit):
    user, admin = add_user(username=f"0-{uuid4().hex[:8]}", role="owner", email="new@example.com"), visit(cast.admin)
    invite(user=user, by=cast.admin)
    services.deliver_due()
    page = admin.get("/accounts/", {"page": 1})
    assert dict(page.context["accounts"])[user].error == "The mail server refused it: 451 Come back later"
    assert "not mailed yet" in page.text
    mailbox.reply = "250 OK"
    services.deliver_due()
    assert mailbox.received == []
    shift_attempts(-services.FIRST_RETRY)
    services.deliver_due()
    services.deliver_due()
    assert mailbox.received == ["new@example.com"]
    assert Message.objects.get().body == ""


def test_a_retry_is_not_put_off_by_a_clock_that_was_fast(mailbox):
    services.send_mail(to=["one@example.com"], subject="Hello", body="Hello")
    services.deliver_due()
    shift_attempts(timedelta(days=1))
    mailbox.reply = "250 OK"
    services.deliver_due()
    assert mailbox.received == ["one@example.com"]


def test_mail_is_given_up_in_the_end_and_holds_up_no_other(mailbox):
    services.send_mail(to=["one@example.com"], subject="Hello", body="A secret link")
    Message.objects.update(attempts=services.MAX_ATTEMPTS - 1)
    services.deliver_due()
    assert list(Message.objects.values_list("status", "body")) == [("failed", "")]
    mailbox.reply = "250 OK"
    services.send_mail(to=["two@example.com"], subject="Two\nlines", body="Hello")
    services.deliver_due()
    assert mailbox.received == ["two@example.com"]


def test_an_address_that_does_not_exist_fails_at_once_and_says_why(mailbox):
    services.send_mail(to=["nobody@example.com"], subject="Hello", body="Hello")
    services.deliver_due()
    assert list(Message.objects.values_list("status", "error")) == [
        ("failed", "The mail server refused it: 550 No such user")
    ]
