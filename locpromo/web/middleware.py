"""What is done for every request: its limits, its refusals, and the headers that tell a page from its fragments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, HttpResponseRedirect
from django.middleware.common import CommonMiddleware
from django.urls import reverse
from django.utils.cache import add_never_cache_headers, patch_cache_control, patch_vary_headers
from django.utils.deprecation import MiddlewareMixin

from locpromo.errors import Link, Refusal
from locpromo.web.pages import is_from_script, is_partial
from locpromo.web.refusals import answer_refusal, refuse


class SlashMiddleware(CommonMiddleware):
    """Adds a missing slash with a 308. After Django's 301, a client would drop its POST for a GET."""

    response_redirect_class = partial(HttpResponsePermanentRedirect, preserve_request=True)  # type: ignore[assignment]


def body_limit(view: Callable[..., Any]) -> int:
    """Return the most bytes that a view takes. One that takes files sets its own `body_limit`."""
    return getattr(getattr(view, "cls", view), "body_limit", settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


class RefusalMiddleware(MiddlewareMixin):
    """Refuses requests past the limits, and answers each `Refusal` that a view raises."""

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> HttpResponse | None:
        """Check sizes before a byte of the body is read."""
        limit = body_limit(view)
        length = request.META.get("CONTENT_LENGTH") or ""
        if length.isdigit() and int(length) > limit:
            return refuse(request, f"The request is larger than the limit of {limit // 2**20:,} MiB.", 413)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return refuse(request, "The address holds a NUL character.", 400)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return answer_refusal(request, exception) if isinstance(exception, Refusal) else None


class PageMiddleware(MiddlewareMixin):
    """Sets the cache headers of pages and fragments, and hands redirects to the script that asked."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if is_from_script(request):
            if isinstance(response, HttpResponseRedirect):
                response = _for_script(request, response)
            add_never_cache_headers(response)
        elif response.status_code >= 400:
            add_never_cache_headers(response)
        elif "Cache-Control" not in response:
            # Back shows the page as it was left, with its form, and anything else asks the server.
            patch_cache_control(response, private=True, no_cache=True)
        patch_vary_headers(response, ["HX-Request-Type"])  # a page and its fragments share an address
        return response


def _for_script(request: HttpRequest, redirect: HttpResponseRedirect) -> HttpResponse:
    """Tell a script where to go. Following the redirect itself would use up the next page's messages."""
    sign_in = reverse(settings.LOGIN_URL)
    if redirect.url.startswith(f"{sign_in}?next="):
        message = "You have been signed out. Sign in again in another tab, and then go on here."
        return refuse(request, message, 401, next_step=Link("Sign in", sign_in))
    redirect.status_code = 204
    redirect["HX-Redirect" if is_partial(request) else "X-Redirect"] = redirect.url
    return redirect
