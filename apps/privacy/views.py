from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_admins, for_analysts
from apps.datasets.access import dataset_for, person_for
from apps.datasets.models import KEY_SPAN, Dataset, Tombstone
from apps.datasets.people import opt_out_id
from apps.privacy import services
from apps.privacy.api import ChoiceSerializer, LinkSerializer
from apps.privacy.forms import EraseForm, OptOutForm
from locpromo.web.forms import cleaned
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest


@for_analysts
@require_POST
def opt_out(request: SignedInRequest, person: int) -> HttpResponse:
    if gone := _say_if_erased(request, person):
        return gone
    found, choice = person_for(request.user, person), checked(ChoiceSerializer, request.POST)
    messages.success(request, opt_out_id(dataset=found.dataset, user_id=found.external_id, by=request.user, **choice))
    return redirect("recommendations:person", person)


@for_admins
def erase(request: SignedInRequest, person: int) -> HttpResponse:
    if gone := _say_if_erased(request, person):
        return gone
    found = person_for(request.user, person)
    if request.method != "POST":
        return render(request, "privacy/erase.html", {"dataset": found.dataset, "person": found})
    return _erase(request, found.dataset, found.external_id)


@for_analysts
@require_POST
def opt_out_by_id(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    messages.success(request, opt_out_id(dataset=found, by=request.user, **cleaned(OptOutForm(request.POST))))
    return redirect("recommendations:people", dataset)


@for_admins
def erase_by_id(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    if request.method != "POST":
        form = EraseForm(initial={"user_id": request.GET.get("user_id")})
        return render(request, "privacy/erase.html", {"dataset": found, "form": form})
    return _erase(request, found, **cleaned(EraseForm(request.POST)))


@for_admins
@require_POST
def same_people(request: SignedInRequest, dataset: str) -> HttpResponse:
    found, answer = dataset_for(request.user, dataset), checked(LinkSerializer, request.POST)
    messages.success(request, services.answer_question(dataset=found, user=request.user, **answer))
    return redirect(found)


def _erase(request: SignedInRequest, dataset: Dataset, user_id: str) -> HttpResponse:
    erasure = services.erase_id(dataset=dataset, user_id=user_id, user=request.user)
    messages.success(request, erasure.message)
    return redirect(erasure.job) if erasure.job else redirect("recommendations:people", dataset.name)


def _say_if_erased(request: SignedInRequest, person_key: int) -> HttpResponse | None:
    """For a page that was opened before the erasure."""
    if person_key >= 2**63 or not Tombstone.objects.filter(person_key=person_key).exists():
        return None
    dataset = get_object_or_404(Dataset.objects.visible_to(request.user), pk=person_key // KEY_SPAN)
    messages.info(request, "That person has been erased already.")
    return redirect("recommendations:people", dataset.name)
