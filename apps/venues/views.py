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
from apps.venues import claims, directory, search, tiles
from apps.venues.forms import PinForm
from apps.venues.landmarks import landmarks
from apps.venues.models import Claim, ClaimStatus
from locpromo.errors import Refusal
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
    found = directory.dataset_named(dataset)
    query = checked(search.SearchSerializer, request.GET)
    matches: Any = search.search(request.user, found, **query)
    page = page_of(request, matches, size=RESULTS_SHOWN)
    if inexact := not (page.rows or page.previous):
        page.rows[:] = search.near_misses(request.user, found, **query)[:RESULTS_SHOWN]
    venues = [directory.as_seen_by(request.user, venue) for venue in page.rows]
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
    found = get_object_or_404(directory.browsable(request.user, directory.dataset_named(dataset)), pk=venue)
    return render(request, "venues/_card.html", {"venue": found, "claimed": _claimed(request, [found])})


def tile(request: SignedInRequest, dataset: str, zoom: int, x: int, y: int) -> HttpResponse:
    if not tiles.exists(zoom, x, y):
        raise Http404
    venues = directory.browsable(request.user, directory.dataset_named(dataset))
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
    venue_id = checked(search.SearchSerializer, request.POST).get("venue_id", "")
    venue = directory.venue_with_id(request.user, directory.dataset_named(dataset), venue_id)
    return _asked(request, claims.ask_for(owner=request.user, venue=venue))


def pin(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = directory.dataset_named(dataset)
    form = PinForm(request.POST if request.method == "POST" else None, directory.category_names(request.user, found))
    if form.is_valid():
        try:
            return _asked(request, claims.drop_pin(owner=request.user, dataset=found, **form.cleaned_data))
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "venues/pin.html", {"dataset": found, "form": form}, status=400 if form.errors else 200)


def _asked(request: SignedInRequest, claim: Claim) -> HttpResponse:
    if claim.status == ClaimStatus.APPROVED:
        messages.success(request, f"{claim.name} is yours already.")
    else:
        messages.success(request, f"You asked for {claim.name}. It opens here once an admin approves.")
    return redirect("home")


@require_POST
def withdraw(request: SignedInRequest, claim: int) -> HttpResponse:
    found = _claim(request, claim)
    claims.withdraw(claim=found, user=request.user, shown=request.POST.get("status", ClaimStatus.PENDING))
    if found.status == ClaimStatus.PENDING:
        messages.success(request, f"You withdrew your request for {found.name}.")
    return redirect("home")


def _claim(request: SignedInRequest, key: int) -> Claim:
    if not Claim.objects.filter(pk=key).exists():
        raise claims.RequestGone
    return get_object_or_404(Claim.objects.visible_to(request.user), pk=key)


@for_admins
def requests(request: SignedInRequest) -> HttpResponse:
    waiting_first = Case(When(status=ClaimStatus.PENDING, then=0), default=1)
    rows = Claim.objects.visible_to(request.user).select_related("owner", "dataset").order_by(waiting_first, "-id")
    owners = Claim.objects.approved().filter(venue=OuterRef("venue")).exclude(pk=OuterRef("pk"))
    rows = rows.annotate(other_owners=ArraySubquery(owners.values("owner__username"))).prefetch_related("venue")
    return render(request, "venues/requests.html", {"page": page_of(request, rows)})


@for_admins
@require_POST
def decide(request: SignedInRequest, claim: int) -> HttpResponse:
    found = _claim(request, claim)
    changed = claims.decide(
        claim=found,
        approve="approve" in request.POST,
        user=request.user,
        shown=request.POST.get("status", ClaimStatus.PENDING),
        owners_shown=request.POST.getlist("other_owner"),
    )
    messages.success(request, f"The request of {found} {'is' if changed else 'was already'} {found.status}.")
    return redirect("venues:requests")
