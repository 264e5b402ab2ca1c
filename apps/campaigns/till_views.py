from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from apps.campaigns import till
from apps.campaigns.forms import TillForm
from apps.campaigns.models import Code
from locpromo.errors import Refusal
from locpromo.web.addresses import has_public_address
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest
from locpromo.web.rates import TooOften

JUST_REDEEMED = "just redeemed"  # the session's key for the code that the next page shows as redeemed


@never_cache
def till_page(request: SignedInRequest) -> HttpResponse:
    """Redeem a typed code at once, or undo that. A scanned code comes in the address, and waits for a tap."""
    form = TillForm(request.POST or (request.GET if request.GET.get("code") else None))
    just_redeemed, code, problem = request.session.pop(JUST_REDEEMED, None), None, ""
    status = 400 if form.errors else 200
    try:
        if form.is_valid():
            code = till.find_code(request.user, form.cleaned_data["code"])
            if request.method == "POST":
                return _undo(request, code) if "undo" in request.POST else _redeem(request, code)
            problem = till.why_not_redeemable(code)
    except Refusal as error:
        problem, status = str(error), 429 if isinstance(error, TooOften) else 400
    if code:
        form = TillForm()  # for the next one
    elif problem:
        form.add_error("code", problem)
    latest = list(till.latest_redemptions(request.user))
    shown = code or next((each for each in latest if each.pk == just_redeemed and not form.errors), None)
    form.fields["code"].widget.attrs["autofocus"] = not shown
    context = {"form": form, "code": code, "shown": shown, "problem": problem, "latest": latest}
    return render(request, "campaigns/till.html", context | {"scans": has_public_address()}, status=status)


def _redeem(request: SignedInRequest, code: Code) -> HttpResponse:
    request.session[JUST_REDEEMED] = till.redeem(code=code, user=request.user).pk
    return redirect("campaigns:till")


def _undo(request: SignedInRequest, code: Code) -> HttpResponse:
    redeemed_at = checked(till.UndoSerializer, request.POST).get("redeemed_at")
    if redeemed_at is None:
        raise Refusal("This screen is out of date, so nothing was undone. Try again.")
    undone = till.undo(code=code, user=request.user, redeemed_at=redeemed_at)
    outcome = "Undone." if code.redeemed_at else "That was undone already."
    messages.success(request, f"{outcome} {till.why_not_redeemable(undone) or f'{undone} can be used again.'}")
    return redirect("campaigns:till")
