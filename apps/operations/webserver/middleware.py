"""A clear answer where the request's body never came, or the database, the disk or the storage is out of order."""

import sys
from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse

from apps.operations.webserver import request_body
from locpromo.runtime import outages
from locpromo.web.refusals import refuse

RETRY_SECONDS = 5
OUTAGE = "locpromo.outage"  # in the META of a request that failed: the cause, or None for a fault in the code


@receiver(got_request_exception)
def _note_outage(request: Any, **kwargs: Any) -> None:
    # `process_exception` would miss what middleware raises, and the session is the first thing to need the database.
    if error := sys.exception():
        request.META[OUTAGE] = outages.explain(error)


def outage_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Replace the reply to a request that met an outage, or whose body failed, with one that names the cause."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request_body.FAULT not in request.META:
            response = get_response(request)
        if fault := request.META.get(request_body.FAULT):
            return _refuse_anonymously(request, str(fault), fault.status, "That did not arrive")
        if message := request.META.get(OUTAGE):
            response = _refuse_anonymously(request, message, 503, "Not available just now")
            response["Retry-After"] = RETRY_SECONDS
        return response

    return middleware


def _refuse_anonymously(request: HttpRequest, message: str, status: int, title: str) -> HttpResponse:
    """Refuse without asking the database who is signed in, or for their messages."""
    request.user, request._messages = AnonymousUser(), []  # type: ignore[attr-defined]
    return refuse(request, message, status, title)
