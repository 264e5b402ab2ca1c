"""The Customers page. Its figures come from profiles.py, which says how to add one."""

from calendar import day_abbr
from collections.abc import Callable, Container
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from apps.datasets.models import MIN_GROUP_SIZE
from apps.insights import services
from apps.insights.profiles import CustomerProfile
from apps.jobs.waiting import StillWorking
from apps.training.serving import NotTrained
from apps.venues.crowds import MIN_PEOPLE_IN_CELL
from apps.venues.ownership import venue_for
from locpromo.errors import Refusal
from locpromo.web.bars import bars
from locpromo.web.pages import SignedInRequest, is_partial, render_page

LIMITS = {"min_group_size": MIN_GROUP_SIZE, "min_people_in_cell": MIN_PEOPLE_IN_CELL}


def customers(request: SignedInRequest, venue: int) -> HttpResponse:
    """Show a venue's customer profile, or a spinner that asks for it again."""
    context = _context(request, venue, "profile", services.profile_of)
    if "profile" in context:
        context["charts"] = _charts(context["profile"])
    return render_page(request, "insights/customers.html", "insights/_profile.html", context)


def prospects(request: SignedInRequest, venue: int) -> HttpResponse:
    """Show the card of likely new customers. The page loads it apart from the rest, since it needs a model."""
    return render(request, "insights/_prospects.html", _context(request, venue, "prospects", services.prospects_of))


def _context(request: SignedInRequest, venue_key: int, name: str, service: Callable[..., Any]) -> dict[str, Any]:
    """Make a template's context, with the service's result under `name` or else the reason why there is none."""
    venue = venue_for(request.user, venue_key)
    context = {"venue": venue, "dataset": venue.dataset, **LIMITS}
    patience = None if is_partial(request) else 0  # a whole page never waits for the worker; its fragments do
    try:
        return context | {name: service(venue=venue, user=request.user, patience=patience)}
    except StillWorking:
        return context
    except NotTrained:
        return context | {"untrained": True}
    except Refusal as error:
        return context | {"problem": str(error)}


def _charts(profile: CustomerProfile) -> dict[str, list[dict[str, Any]]]:
    """Lay out the bars of each of the page's charts."""
    periods, times = profile.visits.periods, profile.times
    starts = [f"{p.start.day} {p.start:%b}" if profile.visits.unit == "week" else f"{p.start:%b %Y}" for p in periods]
    visits = _columns(starts, [period.visits for period in periods])
    charts = {
        "periods": [vars(period) | column for period, column in zip(periods, visits, strict=False)],
        "hours": _columns([f"{hour:02}:00" for hour in range(24)], times.hours, times.rush_hours),
        "weekdays": _columns(list(day_abbr), times.weekdays, times.busy_days),
    }
    if peers := profile.peers.standing:
        charts["sizes"] = _columns(["You", "A typical one"], [peers.customers, peers.typical_customers])
        charts["loyalty"] = _columns(["You", "The others"], [peers.came_back, peers.typical_came_back])
    return charts


def _columns(names: list[str], values: list[Any], peaks: Container[int] = ()) -> list[dict[str, Any]]:
    """Size a bar for each value, and mark those at the positions in `peaks`. If all are hidden, there are none."""
    if not any(values):
        return []
    return [bar._asdict() | {"is_peak": at in peaks} for at, bar in enumerate(bars(zip(names, values, strict=True)))]
