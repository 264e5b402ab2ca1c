"""A clear 503 while the database, the disk or the file storage is out of order."""

import sys
from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from locpromo.runtime import outages
from locpromo.web.refusals import refuse

RETRY_SECONDS = 5


@receiver(got_request_exception)
def _note_outage(request: Any, **kwargs: Any) -> None:
    # `process_exception` would miss what middleware raises, and the session is the first thing to need the database.
    if error := sys.exception():
        request.outage = outages.explain(error)


def outage_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if message := getattr(request, "outage", None):
            # The page must not ask the database who is signed in, or for their messages.
            request.user, request._messages = AnonymousUser(), []  # type: ignore[attr-defined]
            response = refuse(request, message, 503, "Not available just now")
            response["Retry-After"] = RETRY_SECONDS
        return response

    return middleware
