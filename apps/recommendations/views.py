from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.datasets.access import dataset_for, person_for
from apps.datasets.models import CheckIn, Dataset, Person
from apps.datasets.people import PeopleSerializer, find_people
from apps.recommendations.jobs import start_lists
from apps.recommendations.services import LEFT_OUT, FilteredListSerializer, ListSerializer, suggest
from apps.training import serving
from apps.training.models import Run
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.influence import category_profile
from locpromo.errors import Link, Refusal
from locpromo.web.inputs import Invalid, checked
from locpromo.web.pages import SignedInRequest, is_partial, page_of, render_page

TRAIL_SHOWN = 200


@for_analysts
def people(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    page = page_of(request, find_people(found, **checked(PeopleSerializer, request.GET)), size=48)
    return render_page(
        request, "recommendations/people.html", "recommendations/_people.html", {"dataset": found, "page": page}
    )


@for_analysts
def person(request: SignedInRequest, person: int) -> HttpResponse:
    found = person_for(request.user, person)
    return _list_page(request, found.dataset, found)


@for_analysts
def newcomer(request: SignedInRequest, dataset: str) -> HttpResponse:
    return _list_page(request, dataset_for(request.user, dataset), None)


@for_analysts
@require_POST
def everyone(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    if not serving.live_run(found):
        models = Link("Go to Models", reverse("training:runs", args=[found.name]))
        raise Refusal("Lists need trained models. Train them first.", next_step=models)
    return redirect(
        start_lists(dataset=found, user=request.user, spreadsheet=True, **checked(ListSerializer, request.POST))
    )


def _list_page(request: SignedInRequest, dataset: Dataset, person: Person | None) -> HttpResponse:
    run = serving.live_run(dataset)
    context: dict[str, Any] = {"dataset": dataset, "person": person, "run": run, "inferred": serving.INFERRED_TIES}
    context["left_out"] = LEFT_OUT
    try:
        context["query"] = checked(FilteredListSerializer, request.GET)
        if run:
            context["suggestions"] = suggest(dataset=dataset, run=run, person=person, **context["query"])
    except Invalid as error:
        context["problem"] = error.in_words
    except Refusal as error:
        context["problem"] = str(error)
    if is_partial(request):
        return render(request, "recommendations/_list.html", context)
    context |= {"distances": (1, 2, 5, 10, 25), "lengths": (10, 20, 50)}
    context["models"] = serving.model_labels(run, RECOMMEND) if run else {}
    if person:
        context |= _about(person, run if "suggestions" in context else None)  # or else the run may not load
    return render(request, "recommendations/person.html", context)


def _about(person: Person, run: Run | None) -> dict[str, Any]:
    checkins = CheckIn.objects.filter(dataset=person.dataset, person=person, venue__dataset=person.dataset)
    trail = list(checkins.select_related("venue").order_by("-time", "-id")[:TRAIL_SHOWN])
    about = {"trail": trail[:6], "places": list({(visit.venue.lon, visit.venue.lat) for visit in trail})}
    if run and person.number < (network := serving.load_with_fallback(run).network).people:
        about["profile"] = category_profile(network, person.number)[:6]
    return about
