"""A form that is sent twice is acted on once.

Django masks the CSRF token afresh for each page, so equal bodies come from one showing of one form: a double click,
a retry after a lost reply, or Back. The repeat waits for the first, and is sent to its result. Receipts are kept in
Redis. While that is down, each action's own rules are all that is left.
"""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from redis import RedisError

from locpromo.web.pages import is_partial
from locpromo.web.refusals import refuse

View = TypeVar("View", bound=Callable[..., Any])

TOKEN_FIELDS = {"csrfmiddlewaretoken", "form_id"}  # static/js/forms.js sends the first as the second
UNDER_WAY = "under way"
UNDER_WAY_SECONDS = 60  # after which the first one's process is taken to have died
RECEIPT_SECONDS = 3600
SECRET_SECONDS = 60
WAIT_SECONDS = 10
REPEATED = "That had been sent already, so it was not done again. To do it afresh, reload its page first."


def answers_repeats(view: View) -> View:
    """Mark a view that recognises a repeat by itself, and has better words for it."""
    view.answers_repeats = True  # type: ignore[attr-defined]
    return view


def show_secret(request: HttpRequest, caption: str, secret: str) -> None:
    """Show a token or a link on the next page, once. A repeat that follows at once shows it too."""
    request.shown_secret = caption, secret  # type: ignore[attr-defined]
    messages.success(request, f"{caption}\n{secret}", extra_tags="secret")


class SubmissionMiddleware(MiddlewareMixin):
    """Lets the first submission of a form through, and sends its repeats to that one's result."""

    def process_view(self, request: Any, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        if getattr(view, "answers_repeats", False) or not _is_form_submission(request, view):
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
    return request.user.is_authenticated and bool(TOKEN_FIELDS & request.POST.keys())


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
