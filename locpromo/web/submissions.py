"""A form that is sent twice before its result is seen is acted on once.

A page's script sends a `form_id` that changes whenever the page is shown. So equal bodies are a double click, or a
retry after a lost reply. The repeat waits for the first, and is sent to its result. Receipts are kept in Redis. While
that is down, and after Back, each action's own rules keep it from being done twice.
"""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from redis import RedisError

from locpromo.web.pages import is_partial
from locpromo.web.refusals import refuse

ID_FIELDS = {"form_id", "csrfmiddlewaretoken"}  # with no script, the token stands in: it is masked afresh for each page
UNDER_WAY = "under way"
UNDER_WAY_SECONDS = 60  # after which the first one's process is taken to have died
RECEIPT_SECONDS = 600
SECRET_SECONDS = 60
WAIT_SECONDS = 10
REPEATED = "That got through the first time, so it was not done again."


def show_secret(request: HttpRequest, caption: str, secret: str) -> None:
    """Show a token or a link on the next page, once. A repeat that follows at once shows it too."""
    request.shown_secret = caption, secret  # type: ignore[attr-defined]
    messages.success(request, f"{caption}\n{secret}", extra_tags="secret")


class SubmissionMiddleware(MiddlewareMixin):
    """Lets the first submission of a form through, and sends its repeats to that one's result."""

    def process_view(self, request: Any, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        if not _is_form_submission(request, view):
            return None
        key, deadline = _key(request), time.monotonic() + WAIT_SECONDS
        with suppress(RedisError):
            while not cache.add(key, UNDER_WAY, UNDER_WAY_SECONDS):
                if (result_url := cache.get(key, UNDER_WAY)) != UNDER_WAY:
                    return _repeat(request, key, result_url)
                if time.monotonic() > deadline:
                    return refuse(request, "That was sent already, and is still being done. Try again soon.", 409)
                time.sleep(0.05)
            request.submission_key = key
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if key := getattr(request, "submission_key", None):
            with suppress(RedisError):
                if isinstance(response, HttpResponseRedirect):  # which is how a form succeeds
                    cache.set(f"{key}:secret", getattr(request, "shown_secret", None), SECRET_SECONDS)
                    cache.set(key, response.url, RECEIPT_SECONDS)
                else:
                    cache.delete(key)
        return response


def _is_form_submission(request: HttpRequest, view: Callable[..., Any]) -> bool:
    if request.method != "POST" or is_partial(request) or getattr(view, "csrf_exempt", False):
        return False
    return request.user.is_authenticated and bool(ID_FIELDS & request.POST.keys())


def _key(request: HttpRequest) -> str:
    """A keyed hash, since a body may hold a password."""
    files = [(file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = json.dumps([request.user.pk, request.get_full_path(), list(request.POST.lists()), files])
    return "submission:" + salted_hmac("submission", sent, algorithm="sha256").hexdigest()


def _repeat(request: HttpRequest, key: str, result_url: str) -> HttpResponse:
    messages.info(request, REPEATED)
    if secret := cache.get(f"{key}:secret"):
        show_secret(request, *secret)
    return HttpResponseRedirect(result_url)
