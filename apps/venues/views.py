from typing import Any

from django.contrib import messages
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, OuterRef, When
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.cache import patch_cache_control
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_admins
from apps.datasets.models import Dataset, Venue
from apps.venues import claims, search, tiles
from apps.venues.directory import directory_for
from apps.venues.forms import PinForm, SearchForm
from apps.venues.landmarks import landmarks
from apps.venues.models import Claim, ClaimStatus
from locpromo.errors import Refusal
from locpromo.web.forms import cleaned
from locpromo.web.pages import SignedInRequest, page_of, render_page

RESULTS_SHOWN = 20
TILE_CACHE_SECONDS = 300


def find(request: SignedInRequest) -> HttpResponse:
    """Go to the search, or offer a choice of data sets where there are several."""
    datasets = list(Dataset.objects.only("name", "generated"))
    if len(datasets) == 1:
        return redirect("venues:search", datasets[0].name)
    return render(request, "venues/choose.html", {"datasets": datasets})


def search_page(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Show the search with its map, or for htmx only its results."""
    directory, form = directory_for(request.user, dataset), SearchForm(request.GET)
    query = cleaned(form)
    matches: Any = search.search(directory, **query)
    page = page_of(request, matches, size=RESULTS_SHOWN)
    if inexact := not (page.rows or page.previous):
        page.rows[:] = search.near_misses(directory, **query)[:RESULTS_SHOWN]
    venues = [directory.as_shown(venue) for venue in page.rows]
    context = {
        "dataset": directory.dataset,
        "form": form,
        "page": page,
        "query": query,
        "inexact": inexact,
        "results": list(zip(venues, landmarks(directory.dataset, venues), strict=True)),
        "claimed": _claimed(request, venues),
    }
    return render_page(request, "venues/search.html", "venues/_results.html", context)


def card(request: SignedInRequest, dataset: str, venue: int) -> HttpResponse:
    """Show the card that a click on the map opens."""
    clicked = get_object_or_404(directory_for(request.user, dataset).browsable(), pk=venue)
    return render(request, "venues/_card.html", {"venue": clicked, "claimed": _claimed(request, [clicked])})


def tile(request: SignedInRequest, dataset: str, zoom: int, x: int, y: int) -> HttpResponse:
    """Serve one vector tile of the venues that the user can browse."""
    if not tiles.exists(zoom, x, y):
        raise Http404
    venues = directory_for(request.user, dataset).browsable()
    response = HttpResponse(tiles.tile(venues, zoom, x, y), "application/vnd.mapbox-vector-tile")
    patch_cache_control(response, private=True, max_age=TILE_CACHE_SECONDS)
    return response


def _claimed(request: SignedInRequest, venues: list[Venue]) -> dict[str, list[int]]:
    """List by status the keys of those of the venues that the user has asked for."""
    statuses = request.user.claims.filter(venue__in=venues).values_list("venue", "status")
    return {wanted: [key for key, status in statuses if status == wanted] for wanted in ClaimStatus.values}


@require_POST
def ask(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Ask for a listed venue."""
    venue = directory_for(request.user, dataset).venue_with_id(cleaned(SearchForm(request.POST)).get("venue_id", ""))
    return _say_asked(request, claims.ask_for(owner=request.user, venue=venue))


def pin(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Ask for a venue that is not listed, by dropping a pin."""
    directory = directory_for(request.user, dataset)
    form = PinForm(request.POST if request.method == "POST" else None, directory.category_names())
    if form.is_valid():
        waiting = claims.waiting_pins(request.user, directory.dataset, form.cleaned_data["name"]).first()
        try:
            claim = claims.drop_pin(owner=request.user, dataset=directory.dataset, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            if waiting and waiting != claim and not claim.venue_id:
                messages.success(request, f"This pin replaces your earlier one for {waiting.name}.")
            return _say_asked(request, claim)
    context = {"dataset": directory.dataset, "form": form}
    return render(request, "venues/pin.html", context, status=400 if form.errors else 200)


def _say_asked(request: SignedInRequest, claim: Claim) -> HttpResponse:
    if claim.status == ClaimStatus.APPROVED:
        messages.success(request, f"{claim.name} is yours already.")
    else:
        messages.success(request, f"You asked for {claim.name}. It opens here once an admin approves.")
    return redirect("home")


@require_POST
def withdraw(request: SignedInRequest, claim: int) -> HttpResponse:
    """Withdraw one of the user's requests, or dismiss a declined one."""
    asked = _claim_for(request, claim)
    claims.withdraw(claim=asked, user=request.user, shown=request.POST.get("status", ClaimStatus.PENDING))
    if asked.status == ClaimStatus.PENDING:
        messages.success(request, f"You withdrew your request for {asked.name}.")
    return redirect("home")


def _claim_for(request: SignedInRequest, key: int) -> Claim:
    if not Claim.objects.filter(pk=key).exists():
        raise Refusal(claims.REQUEST_GONE)
    return get_object_or_404(Claim.objects.visible_to(request.user), pk=key)


@for_admins
def requests(request: SignedInRequest) -> HttpResponse:
    """List everyone's requests, those that wait first, each with the venue's other owners."""
    waiting_first = Case(When(status=ClaimStatus.PENDING, then=0), default=1)
    rows = Claim.objects.visible_to(request.user).select_related("owner", "dataset").order_by(waiting_first, "-id")
    owners = Claim.objects.approved().filter(venue=OuterRef("venue")).exclude(pk=OuterRef("pk"))
    rows = rows.annotate(other_owners=ArraySubquery(owners.values("owner__username"))).prefetch_related("venue")
    return render(request, "venues/requests.html", {"page": page_of(request, rows)})


@for_admins
@require_POST
def decide(request: SignedInRequest, claim: int) -> HttpResponse:
    """Approve or decline a request."""
    asked = _claim_for(request, claim)
    changed = claims.decide(
        claim=asked,
        approve="approve" in request.POST,
        user=request.user,
        shown=request.POST.get("status", ClaimStatus.PENDING),
        owners_shown=request.POST.getlist("other_owner"),
    )
    messages.success(request, f"The request of {asked} {'is' if changed else 'was already'} {asked.status}.")
    return redirect("venues:requests")
