"""The API's conventions: tokens, paging and errors."""

from typing import Any, cast

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import pagination, views
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from apps.accounts.models import User
from locpromo.errors import Refusal, TryAgain
from locpromo.web.inputs import Invalid
from locpromo.web.refusals import NOT_FOUND

COUNT_LIMIT = 10_000


def user_of(request: Request) -> User:
    """Return the signed-in user. Permissions have turned everyone else away."""
    return cast(User, request.user)


def routes(prefix: str, viewset: Any, name: str) -> list[Any]:
    """Make the URL patterns of a viewset."""
    router = SimpleRouter(use_regex_path=False)
    router.register(prefix, viewset, name)
    return router.urls


class TokenScheme(OpenApiAuthenticationExtension):
    """Describes bearer tokens in the OpenAPI schema."""

    target_class = "apps.accounts.authentication.TokenAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Pagination(pagination.LimitOffsetPagination):
    """Pages by limit and offset.

    Counts stop 10,000 rows past the page, since counting a million rows would cost more than the page.
    """

    default_limit = 50
    max_limit = 1000

    def get_offset(self, request: Request) -> int:
        return min(super().get_offset(request), 2**31)

    def get_count(self, queryset: QuerySet) -> int:  # type: ignore[override]
        return queryset.order_by().values("pk")[: self.get_offset(self.request) + COUNT_LIMIT].count()  # type: ignore[arg-type]

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        paged = super().get_paginated_response_schema(schema)
        paged["properties"]["count"]["description"] = "Exact up to 10,000 past the offset. Follow `next` to the end."
        return paged


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Turn an error into a reply with a `detail` in plain words, and `fields` if it is about fields."""
    if isinstance(error, Http404):
        return Response({"detail": NOT_FOUND}, status=404)
    if isinstance(error, ValidationError):
        error = Invalid(error.detail)
    if isinstance(error, Invalid):
        return Response({"detail": str(error), "fields": error.fields}, status=400)
    if isinstance(error, TryAgain):
        return Response({"detail": str(error)}, status=error.status, headers={"Retry-After": str(error.seconds)})
    if isinstance(error, Refusal):
        return Response({"detail": str(error)} | ({"options": error.options} if error.options else {}), status=400)
    return views.exception_handler(error, context)
