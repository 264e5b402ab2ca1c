from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.campaigns.services import running_campaigns
from apps.insights.trends import trends_of
from apps.venues.models import ClaimStatus
from apps.venues.ownership import owned_by
from locpromo.web.pages import SignedInRequest, page_of

VENUES_PER_PAGE = 12


def home(request: SignedInRequest) -> HttpResponse:
    """Show an owner their venues and requests, and send anyone else to their own first page."""
    if request.user.is_analyst:
        return redirect("operations:overview" if request.user.is_admin else "datasets:index")
    page = page_of(request, owned_by(request.user), size=VENUES_PER_PAGE)
    trends, campaigns = trends_of(page.rows), list(running_campaigns(page.rows))
    venues = [(venue, trends[venue.pk], [c for c in campaigns if c.venue_id == venue.pk]) for venue in page.rows]
    asked = request.user.claims.exclude(status=ClaimStatus.APPROVED)
    return render(request, "home/owner.html", {"page": page, "venues": venues, "asked": asked})
