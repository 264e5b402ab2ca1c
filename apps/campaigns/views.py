from dataclasses import asdict
from typing import Any

import polars as pl
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.campaigns import invitations, results, services
from apps.campaigns.models import Campaign, Stage
from apps.venues.ownership import venue_for
from locpromo.web.addresses import has_public_address
from locpromo.web.pages import SignedInRequest, page_of, spreadsheet_download


def index(request: SignedInRequest, venue: int) -> HttpResponse:
    """List a venue's campaigns, with their pooled results."""
    place = venue_for(request.user, venue)
    context = {
        "venue": place,
        "dataset": place.dataset,
        "page": page_of(request, Campaign.objects.filter(venue=place).with_counts(), size=12),
        "totals": results.totals(place),
        "lift": results.pooled_lift(place),
    }
    return render(request, "campaigns/index.html", context)


def detail(request: SignedInRequest, campaign: int) -> HttpResponse:
    """Show a campaign and its results."""
    shown = services.campaign_for(request.user, campaign)
    context = {
        "lift": results.lift_of(shown),
        "comparison": results.comparison(shown),
        "chart": results.redemptions_chart(shown),
        "who_came": results.who_came(shown),
    }
    return render(request, "campaigns/detail.html", _about(shown) | context)


@never_cache
def cards(request: SignedInRequest, campaign: int) -> HttpResponse:
    """Show a campaign's cards, to print."""
    shown = services.campaign_for(request.user, campaign)
    printable = [] if shown.stage == Stage.FINISHED else invitations.cards(shown)
    return render(request, "campaigns/cards.html", _about(shown) | {"cards": printable})


@for_analysts
def export(request: SignedInRequest, campaign: int) -> HttpResponse:
    """Download a campaign's codes and links under real ids."""
    shown = services.campaign_for(request.user, campaign)
    rows = [asdict(each) for each in invitations.export(campaign=shown, user=request.user)]
    schema = dict.fromkeys(["name", "code", "offer_url", "share_url"], pl.String)
    table = pl.DataFrame(rows, {**schema, "redeemed": pl.Boolean, "friends_came": pl.Int64}).rename({"name": "user_id"})
    table = table.with_columns(venue=pl.lit(str(shown.venue)), offer=pl.lit(shown.offer))
    return spreadsheet_download(table, f"codes {shown.pk} {shown.venue}")


@require_POST
def end(request: SignedInRequest, campaign: int) -> HttpResponse:
    """End a campaign early."""
    shown = services.campaign_for(request.user, campaign)
    services.end(campaign=shown, user=request.user)
    messages.success(request, "The campaign has ended, and its codes no longer work.")
    return redirect(shown)


def _about(campaign: Campaign) -> dict[str, Any]:
    return {
        "campaign": campaign,
        "venue": campaign.venue,
        "dataset": campaign.dataset,
        "reachable": has_public_address(),
    }
