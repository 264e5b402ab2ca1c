from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.datasets.access import dataset_for, person_for
from apps.datasets.models import CheckIn, Dataset, Person
from apps.datasets.people import find_people
from apps.datasets.tombstones import opt_out_key
from apps.recommendations.forms import EveryoneForm, FilterForm, PeopleSearchForm
from apps.recommendations.jobs import start_lists
from apps.recommendations.services import LEFT_OUT, suggest
from apps.training import serving
from apps.training.models import INFERRED_TIES, Run
from apps.training.naming import model_labels
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.influence import category_profile
from locpromo.errors import Link, Refusal
from locpromo.web.forms import cleaned
from locpromo.web.inputs import Invalid
from locpromo.web.pages import SignedInRequest, is_partial, page_of, render_page

PEOPLE_PER_PAGE = 48
CHECKINS_MAPPED, CHECKINS_LISTED, CATEGORIES_LISTED = 200, 6, 6


@for_analysts
def people(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Show a page of people, to search by id."""
    chosen, form = dataset_for(request.user, dataset), PeopleSearchForm(request.GET)
    page = page_of(request, find_people(chosen, **cleaned(form)), size=PEOPLE_PER_PAGE)
    context = {"dataset": chosen, "page": page, "search_form": form, "everyone_form": EveryoneForm()}
    return render_page(request, "recommendations/people.html", "recommendations/_people.html", context)


@for_analysts
def person(request: SignedInRequest, person: int) -> HttpResponse:
    """Show one person's list."""
    chosen = person_for(request.user, person)
    return _list_page(request, chosen.dataset, chosen)


@for_analysts
def newcomer(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Show the list for someone with no check-in."""
    return _list_page(request, dataset_for(request.user, dataset), None)


@for_analysts
@require_POST
def everyone(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Start the job that makes everyone's lists, as a spreadsheet."""
    chosen = dataset_for(request.user, dataset)
    if not serving.live_run(chosen):
        models = Link("Go to Models", reverse("training:runs", args=[chosen.name]))
        raise Refusal("Lists need trained models. Train them first.", next_step=models)
    options = cleaned(EveryoneForm(request.POST))
    return redirect(start_lists(dataset=chosen, user=request.user, spreadsheet=True, **options))


def _list_page(request: SignedInRequest, dataset: Dataset, person: Person | None) -> HttpResponse:
    run = serving.live_run(dataset)
    context: dict[str, Any] = {"dataset": dataset, "person": person, "run": run, "inferred": INFERRED_TIES}
    models = model_labels(run, RECOMMEND) if run else {}
    form = FilterForm(request.GET, models)
    try:
        context["query"] = cleaned(form)
        if run:
            context["suggestions"] = suggest(dataset=dataset, run=run, person=person, **context["query"])
    except Invalid as error:
        if is_partial(request):
            raise  # for the script to show at the fields
        context["problem"], form = error.in_words, FilterForm(None, models)
    except Refusal as error:
        context["problem"] = str(error)
    context |= {"form": form, "left_out": LEFT_OUT}
    if is_partial(request):
        return render(request, "recommendations/_list.html", context)
    if person:
        context["opt_out_key"] = opt_out_key(dataset.name, person.external_id)  # so the page cannot undo a later one
        context |= _about(person, run if "suggestions" in context else None)  # or else the run may not load
    return render(request, "recommendations/person.html", context)


def _about(person: Person, run: Run | None) -> dict[str, Any]:
    checkins = CheckIn.objects.filter(dataset=person.dataset, person=person, venue__dataset=person.dataset)
    trail = list(checkins.select_related("venue").order_by("-time", "-id")[:CHECKINS_MAPPED])
    about = {"trail": trail[:CHECKINS_LISTED], "places": list({(visit.venue.lon, visit.venue.lat) for visit in trail})}
    if run and person.number < (network := serving.load_with_fallback(run).network).people:
        about["profile"] = category_profile(network, person.number)[:CATEGORIES_LISTED]
    return about
