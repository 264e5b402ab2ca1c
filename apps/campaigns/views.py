from dataclasses import asdict
from typing import Any

import polars as pl
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.campaigns import invitations, results, services, till
from apps.campaigns.api import UndoSerializer
from apps.campaigns.models import Campaign, Code, Stage
from apps.venues.ownership import venue_for
from locpromo.errors import Refusal
from locpromo.web.addresses import has_public_address
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest, page_of, spreadsheet_download
from locpromo.web.rates import TooOften
from locpromo.web.submissions import answers_repeats

JUST_REDEEMED = "just redeemed"


def index(request: SignedInRequest, venue: int) -> HttpResponse:
    found = venue_for(request.user, venue)
    context = {
        "venue": found,
        "dataset": found.dataset,
        "page": page_of(request, Campaign.objects.filter(venue=found).with_counts(), size=12),
        "totals": results.totals(found),
        "lift": results.pooled_lift(found),
    }
    return render(request, "campaigns/index.html", context)


def detail(request: SignedInRequest, campaign: int) -> HttpResponse:
    found = services.campaign_for(request.user, campaign)
    context = {
        "lift": results.lift_of(found),
        "comparison": results.comparison(found),
        "chart": results.redemptions_chart(found),
        "who_came": results.who_came(found),
    }
    return render(request, "campaigns/detail.html", _about(found) | context)


@never_cache
def cards(request: SignedInRequest, campaign: int) -> HttpResponse:
    found = services.campaign_for(request.user, campaign)
    printable = [] if found.stage == Stage.FINISHED else invitations.cards(found)
    return render(request, "campaigns/cards.html", _about(found) | {"cards": printable})


@for_analysts
def export(request: SignedInRequest, campaign: int) -> HttpResponse:
    found = services.campaign_for(request.user, campaign)
    rows = [asdict(each) for each in invitations.export(campaign=found, user=request.user)]
    schema = dict.fromkeys(["name", "code", "offer_url", "share_url"], pl.String)
    table = pl.DataFrame(rows, {**schema, "redeemed": pl.Boolean, "friends_came": pl.Int64}).rename({"name": "user_id"})
    table = table.with_columns(venue=pl.lit(str(found.venue)), offer=pl.lit(found.offer))
    return spreadsheet_download(table, f"codes {found.pk} {found.venue}")


@require_POST
def end(request: SignedInRequest, campaign: int) -> HttpResponse:
    found = services.campaign_for(request.user, campaign)
    services.end(campaign=found, user=request.user)
    messages.success(request, "The campaign has ended, and its codes no longer work.")
    return redirect(found)


@answers_repeats
@never_cache
def till_page(request: SignedInRequest) -> HttpResponse:
    """A scanned code comes in the address, and waits for a tap. A typed one is redeemed at once."""
    typed = (request.POST if request.method == "POST" else request.GET).get("code", "").strip()
    context: dict[str, Any] = {"done": request.session.pop(JUST_REDEEMED, None)}
    status = 200
    try:
        if typed and request.method == "POST":
            code = context["code"] = till.find(request.user, typed)
            if "undo" in request.POST:
                _undo(request, code)
            else:
                code = till.redeem(code=code)
                request.session[JUST_REDEEMED] = code.pk
            return redirect("campaigns:till")
        if typed:
            code = context["code"] = till.find(request.user, typed)
            context["problem"] = till.objection(code)
    except Refusal as error:
        context["problem"], status = str(error), 429 if isinstance(error, TooOften) else 400
    latest = list(till.latest(request.user))
    context["done"] = next((code for code in latest if code.pk == context["done"]), None)
    context |= {"scans": has_public_address(), "latest": latest, "typed": "" if "code" in context else typed[:40]}
    return render(request, "campaigns/till.html", context, status=status)


def _undo(request: SignedInRequest, code: Code) -> None:
    redeemed_at = checked(UndoSerializer, request.POST).get("redeemed_at")
    if redeemed_at is None:
        raise Refusal("This screen is out of date, so nothing was undone. Try again.")
    undone = till.undo(code=code, user=request.user, redeemed_at=redeemed_at)
    outcome = "Undone." if code.redeemed_at else "That was undone already."
    messages.success(request, f"{outcome} {till.objection(undone) or f'{undone} can be used again.'}")


def _about(campaign: Campaign) -> dict[str, Any]:
    return {
        "campaign": campaign,
        "venue": campaign.venue,
        "dataset": campaign.dataset,
        "reachable": has_public_address(),
    }
