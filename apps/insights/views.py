from calendar import day_abbr
from collections.abc import Callable, Container
from datetime import date
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from apps.datasets.models import MIN_GROUP_SIZE
from apps.insights import services
from apps.jobs.waiting import StillWorking
from apps.training.serving import NotTrained
from apps.venues.crowds import MIN_PEOPLE_IN_CELL
from apps.venues.ownership import venue_for
from locpromo.errors import Refusal
from locpromo.web.bars import bars
from locpromo.web.pages import SignedInRequest, is_partial, render_page


def venue(request: SignedInRequest, venue: int) -> HttpResponse:
    context = _asked(request, venue, services.portrait_of)
    if portrait := context.get("found"):
        context |= _drawn(portrait)
    return render_page(request, "insights/venue.html", "insights/_portrait.html", context)


def prospects(request: SignedInRequest, venue: int) -> HttpResponse:
    return render(request, "insights/_prospects.html", _asked(request, venue, services.prospects_of))


def _asked(request: SignedInRequest, key: int, ask: Callable[..., Any]) -> dict[str, Any]:
    """A whole page never waits for the worker. The parts that it then asks for do."""
    found = venue_for(request.user, key)
    context = {"venue": found, "dataset": found.dataset, "crowd": MIN_GROUP_SIZE}
    context["min_people_in_cell"] = MIN_PEOPLE_IN_CELL
    try:
        patience = None if is_partial(request) else 0
        return context | {"found": ask(venue=found, user=request.user, patience=patience)}
    except StillWorking:
        return context
    except NotTrained:
        return context | {"untrained": True}
    except Refusal as error:
        return context | {"problem": str(error)}


def _drawn(portrait: dict[str, Any]) -> dict[str, Any]:
    periods, times = portrait["visits"]["periods"], portrait["times"]
    days = [date.fromisoformat(period["start"]) for period in periods]
    starts = [f"{day.day} {day:%b}" if portrait["visits"]["unit"] == "week" else f"{day:%b %Y}" for day in days]
    standing = portrait["peers"]["standing"] or {}
    return {
        "last_day": date.fromisoformat(portrait["last_day"]),
        "periods": [
            period | column
            for period, column in zip(periods, _columns(starts, [each["visits"] for each in periods]), strict=False)
        ],
        "hours": _columns([f"{hour:02}:00" for hour in range(24)], times["hours"], times["rush_hours"]),
        "weekdays": _columns(list(day_abbr), times["weekdays"], times["busy_days"]),
        "sizes": _columns(["You", "A typical one"], [standing.get("customers"), standing.get("typical_customers")]),
        "loyalty": _columns(["You", "The others"], [standing.get("came_back"), standing.get("typical_came_back")]),
    }


def _columns(names: list[str], values: list[Any], peaks: Container[int] = ()) -> list[dict[str, Any]]:
    """Nothing if all are hidden."""
    if not any(values):
        return []
    return [bar._asdict() | {"is_peak": at in peaks} for at, bar in enumerate(bars(zip(names, values, strict=True)))]
