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
from apps.venues.landmarks import landmarks
from apps.venues.models import Claim, ClaimStatus
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest, page_of, render_page

RESULTS_SHOWN = 20


def find(request: SignedInRequest) -> HttpResponse:
    """Straight to the search, unless there is a choice of where to look."""
    datasets = list(Dataset.objects.only("name", "generated"))
    if len(datasets) == 1:
        return redirect("venues:search", datasets[0].name)
    return render(request, "venues/choose.html", {"datasets": datasets})


def search_page(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = search.directory(dataset)
    query = checked(search.SearchSerializer, request.GET)
    page = page_of(request, search.search(request.user, found, **query), size=RESULTS_SHOWN)
    if inexact := not (page.rows or page.previous):
        page.rows[:] = search.near_misses(request.user, found, **query)[:RESULTS_SHOWN]
    venues = [search.as_seen_by(request.user, venue) for venue in page.rows]
    context = {
        "dataset": found,
        "page": page,
        "query": query,
        "inexact": inexact,
        "results": list(zip(venues, landmarks(found, venues), strict=True)),
        "claimed": _claimed(request, venues),
    }
    return render_page(request, "venues/search.html", "venues/_results.html", context)


def card(request: SignedInRequest, dataset: str, venue: int) -> HttpResponse:
    """What a click on the map opens."""
    found = get_object_or_404(search.browsable(request.user, search.directory(dataset)), pk=venue)
    return render(request, "venues/_card.html", {"venue": found, "claimed": _claimed(request, [found])})


def tile(request: SignedInRequest, dataset: str, zoom: int, x: int, y: int) -> HttpResponse:
    if not tiles.exists(zoom, x, y):
        raise Http404
    venues = search.browsable(request.user, search.directory(dataset))
    response = HttpResponse(tiles.tile(venues, zoom, x, y), "application/vnd.mapbox-vector-tile")
    patch_cache_control(response, private=True, max_age=300)
    return response


def _claimed(request: SignedInRequest, venues: list[Venue]) -> dict[str, list[int]]:
    """The keys of those venues that the user has, and has asked for."""
    keys: dict[str, list[int]] = {status: [] for status in ClaimStatus.values}
    for key, status in request.user.claims.filter(venue__in=venues).values_list("venue", "status"):
        keys[status].append(key)
    return keys


@require_POST
def ask(request: SignedInRequest, dataset: str) -> HttpResponse:
    venue_id = checked(search.SearchSerializer, request.POST).get("venue_id")
    venue = get_object_or_404(Venue, dataset=search.directory(dataset), external_id=venue_id)
    claims.ask_for(owner=request.user, venue=venue)
    messages.success(request, f"You asked for {venue}. It opens here once an admin approves.")
    return redirect("home")


def pin(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = search.directory(dataset)
    if request.method != "POST":
        return render(request, "venues/pin.html", {"dataset": found})
    claim = claims.drop_pin(owner=request.user, dataset=found, **checked(claims.PinSerializer, request.POST))
    messages.success(request, f"You asked to add {claim.name}. It opens here once an admin approves.")
    return redirect("home")


@require_POST
def withdraw(request: SignedInRequest, claim: int) -> HttpResponse:
    claims.withdraw(claim=get_object_or_404(Claim.objects.visible_to(request.user), pk=claim), user=request.user)
    return redirect("home")


@for_admins
def requests(request: SignedInRequest) -> HttpResponse:
    waiting_first = Case(When(status=ClaimStatus.PENDING, then=0), default=1)
    rows = Claim.objects.visible_to(request.user).select_related("owner", "dataset").order_by(waiting_first, "-id")
    owners = Claim.objects.filter(venue=OuterRef("venue"), status=ClaimStatus.APPROVED).exclude(pk=OuterRef("pk"))
    rows = rows.annotate(other_owners=ArraySubquery(owners.values("owner__username"))).prefetch_related("venue")
    return render(request, "venues/requests.html", {"page": page_of(request, rows)})


@for_admins
@require_POST
def decide(request: SignedInRequest, claim: int) -> HttpResponse:
    found = get_object_or_404(Claim.objects.visible_to(request.user), pk=claim)
    claims.decide(claim=found, approve="approve" in request.POST, user=request.user)
    messages.success(request, f"The request of {found} is {found.status}.")
    return redirect("venues:requests")
