from typing import Any

from django.contrib import admin

from apps.accounts.models import User
from locpromo.web.admin import ReadOnlyAdmin


@admin.register(User)
class UserAdmin(ReadOnlyAdmin):
    """Roles are changed on the Accounts page, which records it."""

    fields = ("username", "email", "role", "is_active", "date_joined", "last_login")
    search_fields = ("username", "email")

    def get_list_display(self, request: object) -> list[Any]:
        return list(self.fields)
