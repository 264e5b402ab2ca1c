from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_admins, for_analysts
from apps.datasets.access import dataset_for, person_for
from apps.datasets.models import KEY_SPAN, Dataset, Tombstone
from apps.datasets.people import opt_out_id
from apps.privacy import services
from apps.privacy.api import LinkSerializer, OptOutSerializer
from apps.privacy.forms import EraseForm, PersonChoiceForm
from locpromo.web.forms import cleaned
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest


@for_analysts
@require_POST
def opt_out(request: SignedInRequest, person: int) -> HttpResponse:
    """Opt a person out, or back in, from their page."""
    if gone := _say_if_erased(request, person):
        return gone
    subject, choice = person_for(request.user, person), cleaned(PersonChoiceForm(request.POST))
    messages.success(
        request, opt_out_id(dataset=subject.dataset, user_id=subject.external_id, by=request.user, **choice)
    )
    return redirect("recommendations:person", person)


@for_admins
def erase(request: SignedInRequest, person: int) -> HttpResponse:
    """Ask for confirmation, and erase a person."""
    if gone := _say_if_erased(request, person):
        return gone
    subject = person_for(request.user, person)
    if request.method != "POST":
        return render(request, "privacy/erase.html", {"dataset": subject.dataset, "person": subject})
    return _erase(request, subject.dataset, subject.external_id)


@for_analysts
@require_POST
def opt_out_by_id(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Opt out an id that nobody may have yet."""
    target, choice = dataset_for(request.user, dataset), checked(OptOutSerializer, request.POST)
    messages.success(request, opt_out_id(dataset=target, by=request.user, **choice))
    return redirect("recommendations:people", dataset)


@for_admins
def erase_by_id(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Ask for an id that nobody may have yet, and erase it."""
    target = dataset_for(request.user, dataset)
    if request.method != "POST":
        form = EraseForm(initial={"user_id": request.GET.get("user_id")})
        return render(request, "privacy/erase.html", {"dataset": target, "form": form})
    return _erase(request, target, **cleaned(EraseForm(request.POST)))


@for_admins
@require_POST
def same_people(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Take an admin's answer to whether another data set holds the same people."""
    target, answer = dataset_for(request.user, dataset), checked(LinkSerializer, request.POST)
    messages.success(request, services.answer_question(dataset=target, user=request.user, **answer))
    return redirect(target)


def _erase(request: SignedInRequest, dataset: Dataset, user_id: str) -> HttpResponse:
    erasure = services.erase_id(dataset=dataset, user_id=user_id, user=request.user)
    messages.success(request, erasure.message)
    return redirect(erasure.job) if erasure.job else redirect("recommendations:people", dataset.name)


def _say_if_erased(request: SignedInRequest, person_key: int) -> HttpResponse | None:
    """Redirect with a message if the person was erased after the page was opened."""
    if person_key >= 2**63 or not Tombstone.objects.filter(person_key=person_key).exists():
        return None
    dataset = get_object_or_404(Dataset.objects.visible_to(request.user), pk=person_key // KEY_SPAN)
    messages.info(request, "That person has been erased already.")
    return redirect("recommendations:people", dataset.name)
