from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from apps.accounts.models import User
from apps.audit.models import Action, record


class Command(createsuperuser.Command):
    """Django's own command, with an entry in the audit log."""

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options)
        # Django does not say which name was typed at its prompt.
        added = User.objects.filter(is_superuser=True).latest("pk")
        record(Action.ROLE, by=None, subject=added, detail=f"Added as {added.role}.")
