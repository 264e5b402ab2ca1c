"""Which roles may reach a page or an API route. Which rows they see there is each model's `visible_to`."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import user_passes_test
from django.core.exceptions import PermissionDenied
from rest_framework.permissions import BasePermission


class IsAnalyst(BasePermission):
    message = "This is for analysts and admins."

    def has_permission(self, request: Any, view: Any) -> bool:
        return request.user.is_authenticated and request.user.is_analyst


class IsAdmin(BasePermission):
    message = "This is for admins."

    def has_permission(self, request: Any, view: Any) -> bool:
        return request.user.is_authenticated and request.user.is_admin


def _only(role_property: str) -> Callable:
    """Make a decorator that answers 403 to a user of whom the property is false."""

    def check(user: Any) -> bool:
        if not getattr(user, role_property, False):
            raise PermissionDenied
        return True

    return user_passes_test(check)


for_analysts = _only("is_analyst")
for_admins = _only("is_admin")
