"""Turning a request away with its reason: as a page, or as JSON for the API and the pages' scripts."""

from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost, DisallowedRedirect, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from locpromo.errors import Link, Refusal, TryAgain
from locpromo.web.inputs import Invalid
from locpromo.web.pages import is_from_script

NOT_FOUND = "There is nothing at this address, or it is not yours to see."
GONE = "What this is about is no longer there, or no longer yours, so nothing was changed."
SERVER_ERROR = "The fault is ours, and it is in the log. Try again in a moment."


def refuse(
    request: HttpRequest,
    message: str,
    status: int,
    title: str = "That did not work",
    *,
    next_step: Link | None = None,
    fields: dict[str, str] | None = None,
) -> HttpResponse:
    """Answer with an error. A script shows it in the page that the user is on, with `fields` at their fields."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    if is_from_script(request):
        return JsonResponse({"detail": message, "fields": fields or {}, "next_step": next_step}, status=status)
    context = {"title": title, "message": message, "next_step": next_step, "back": _previous_page(request)}
    return render(request, "error.html", context, status=status)


def answer_refusal(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Answer a page's request with what its view refused."""
    if isinstance(refusal, TryAgain):
        response = refuse(request, str(refusal), max(refusal.status, 409), "Not just now")
        response["Retry-After"] = refusal.seconds
        return response
    if isinstance(refusal, Invalid):
        return refuse(request, refusal.in_words, 400, fields=refusal.by_field)
    at_field = dict.fromkeys(refusal.options[:1], str(refusal))
    return refuse(request, str(refusal), 400, next_step=refusal.next_step, fields=at_field)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer what Django itself turns away, before any view."""
    messages: dict[type[Exception], str] = {
        DisallowedHost: "This site is not set up for that host name. Its operator names it in LOCPROMO_URL.",
        DisallowedRedirect: "The address is too long to come back to. Sign in first, and then open it again.",
        TooManyFieldsSent: f"A request may have at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields.",
    }
    return _without_database(request, messages.get(type(exception), "The request could not be read."), 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer a request that the user's role does not allow."""
    return refuse(request, "Your role does not include this page.", 403, "Not for your role")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Answer with a 404, and a list to go on from: it is mostly reached by Back after a deletion."""
    if not request.resolver_match or request.path.startswith("/api/"):
        return refuse(request, NOT_FOUND, 404, "Not found")
    message = GONE if request.method == "POST" else f"{NOT_FOUND} It may have been deleted."
    return refuse(request, message, 404, "Not found", next_step=_list_to_go_on_from(request))


def csrf_failure(request: HttpRequest, **details: Any) -> HttpResponse:
    """Answer a form whose CSRF token is missing or stale."""
    message = "Nothing was done. Allow cookies for locpromo, reload the page, and try again."
    return refuse(request, message, 403, "The form has expired")


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer a request whose view crashed."""
    return _without_database(request, SERVER_ERROR, 500)


def _without_database(request: HttpRequest, message: str, status: int) -> HttpResponse:
    """Refuse without asking who is signed in."""
    if request.path.startswith("/api/") or is_from_script(request):
        return refuse(request, message, status)
    return HttpResponse(
        render_to_string("error.html", {"title": "That did not work", "message": message}), status=status
    )


def _list_to_go_on_from(request: Any) -> Link | None:
    if not request.user.is_authenticated:
        return None
    if not request.user.is_analyst:
        return Link("See your venues", reverse("home"))
    app = request.resolver_match.app_name
    if app in ("jobs", "schedules"):
        return Link(f"See the {app}", reverse(f"{app}:index"))
    return None if app == "accounts" else Link("See the data sets", reverse("datasets:index"))


def _previous_page(request: HttpRequest) -> str:
    address = request.headers.get("Referer", "")
    return address if url_has_allowed_host_and_scheme(address, request.headers.get("Host")) else ""
