import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from apps.audit.models import Action, record


class Command(changepassword.Command):
    """Django's own command, with an entry in the audit log."""

    def handle(self, *args: Any, **options: Any) -> str | None:
        message = super().handle(*args, **options)
        record(Action.PASSWORD, by=None, subject=options["username"] or getpass.getuser(), detail="Got a new password.")
        return message
