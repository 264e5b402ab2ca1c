"""The pages that need no sign-in. None names a person.

Their address is their only key, so they send no referrer. Browsers then send no origin either, which Django's CSRF
check needs. They do without it: whoever could forge a request would have to know the address already.
"""

import secrets
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from apps.campaigns import invitations, till
from apps.campaigns.codes import is_signed, normalise_code
from apps.campaigns.models import Campaign, Code, Invitation, Stage
from apps.datasets.models import Person
from apps.datasets.people import set_opted_out
from apps.venues.crowds import MIN_PEOPLE_IN_CELL
from locpromo.errors import Refusal
from locpromo.web.addresses import has_public_address
from locpromo.web.rates import TooOften, client_address

COOKIE = "offers"
COOKIE_SECONDS = 365 * 24 * 3600


def _public(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Open a view to everyone, and keep its page out of caches, referrers and search engines."""

    @login_not_required
    @csrf_exempt
    @never_cache
    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def page(request: HttpRequest, **address: str) -> HttpResponse:
        try:
            response = view(request, **address)
        except TooOften as error:
            response = _no_offer(request, str(error), 429)
            response["Retry-After"] = error.seconds
        response["Referrer-Policy"] = "no-referrer"
        response["X-Robots-Tag"] = "noindex, nofollow"
        return response

    return page


@_public
def offer(request: HttpRequest, code: str, signature: str = "") -> HttpResponse:
    """Show one person's code. Staff who scan it are sent on to the till.

    The venue knows every code, so only an address with the code's `signature` may act for its person.
    """
    codes = Code.objects.filter(text=normalise_code(code)).select_related("campaign", "invitation")
    if not (shown := till.limit_guesses(f"address {client_address(request)}", codes.first)):
        return _no_offer(request)
    at_till, staff = f"{reverse('campaigns:till')}?code={shown.text}", _is_staff(request, shown)
    if staff and "preview" not in request.GET:
        return redirect(at_till)
    campaign, person_key = shown.campaign, shown.invitation.person_id
    personal = not shown.for_friend and not staff and is_signed(shown.text, signature)
    if request.method == "POST":
        if not (personal and person_key):
            raise Refusal("This link cannot stop offers. Tell the service that you check in with.")
        set_opted_out(person_key=person_key, opted_out=True, by="The person themselves")
        return redirect(request.path)
    why_not = till.why_not_redeemable(shown)
    usable = not why_not or (campaign.stage == Stage.SCHEDULED and not shown.withdrawn)
    opted_out = Person.objects.filter(dataset=campaign.dataset_id, opted_out=True)
    context = {
        "code": shown,
        "why_not": why_not,
        "usable": usable,
        "qr": usable and has_public_address() and invitations.qr_image(settings.PUBLIC_URL + at_till),
        "shareable": not invitations.why_no_friend_code(shown.invitation),
        "personal": personal,
        "opted_out": personal and person_key is not None and opted_out.filter(pk=person_key).exists(),
        "people_in_cell": MIN_PEOPLE_IN_CELL,
    }
    response = render(request, "campaigns/offer.html", context | {"campaign": campaign})
    if not (shown.for_friend or staff):
        _remember_own_code(response, shown)
    return response


@_public
def shared(request: HttpRequest, link: str) -> HttpResponse:
    """Show the offer that a seed has passed on. Only a tap makes a code, so a link's preview in a chat makes none."""
    address, matching = client_address(request), Invitation.objects.filter(link=link).select_related("campaign")
    if not (invitation := till.limit_guesses(f"address {address}", matching.first)):
        return _no_offer(request)
    cookie, context = request.COOKIES.get(COOKIE, ""), {"closed": invitations.why_no_friend_code(invitation)}
    if code := _own_code(request, invitation.campaign) or invitations.code_of_browser(invitation.campaign, cookie):
        return redirect("campaigns:offer", code.text)
    if request.method == "POST" and not cookie:
        context["problem"] = "Your browser must allow cookies, so that it can find your code again. Try once more."
    elif request.method == "POST":
        try:
            code = invitations.give_friend_a_code(invitation=invitation, cookie=cookie, address=address)
            return redirect("campaigns:offer", code.text)
        except TooOften:
            raise
        except Refusal as error:
            context["closed"] = str(error)
    response = render(request, "campaigns/shared.html", context | {"campaign": invitation.campaign})
    if not cookie:
        response.set_cookie(COOKIE, secrets.token_hex(16), COOKIE_SECONDS, **_for_shared_links())
    return response


def _remember_own_code(response: HttpResponse, code: Code) -> None:
    """Let the campaign's shared links know an invited person's browser, so that they are not counted as a friend."""
    if (lifetime := code.campaign.closes_at - timezone.now()) > timedelta(0):
        response.set_signed_cookie(f"invited-{code.campaign_id}", code.text, max_age=lifetime, **_for_shared_links())


def _own_code(request: HttpRequest, campaign: Campaign) -> Code | None:
    # It is signed, or it would be a way to guess at codes with no limit.
    return campaign.codes.filter(text=request.get_signed_cookie(f"invited-{campaign.pk}", "")).first()


def _for_shared_links() -> dict[str, Any]:
    """Give the options of a cookie that only shared links are sent."""
    folder = reverse("campaigns:shared", args=["link"]).removesuffix("link/")
    return {"path": folder, "secure": settings.SESSION_COOKIE_SECURE, "httponly": True, "samesite": "Lax"}


def _is_staff(request: HttpRequest, code: Code) -> bool:
    return request.user.is_authenticated and Code.objects.visible_to(request.user).filter(pk=code.pk).exists()


def _no_offer(
    request: HttpRequest, message: str = "Check that the whole link was copied.", status: int = 404
) -> HttpResponse:
    return render(request, "campaigns/public.html", {"message": message}, status=status)
