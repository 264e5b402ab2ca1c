from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from rest_framework import serializers

from apps.accounts.permissions import for_analysts
from apps.datasets.access import dataset_for
from apps.training import readiness, services, serving
from apps.training.api import GoLiveSerializer
from apps.training.models import Run
from locpromo.engine import catalogue
from locpromo.errors import Link, Refusal
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest


class GoLiveForm(GoLiveSerializer):
    shown_live = serializers.IntegerField(required=False)


@for_analysts
def runs(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    live = serving.live_run(found)
    models = [
        {
            "recipe": recipe,
            "task": catalogue.TASKS[catalogue.task_of(key)],
            "default": catalogue.name_of(key) == catalogue.DEFAULTS[catalogue.task_of(key)],
            "facts": live.facts[key],
        }
        for key, recipe in catalogue.MODELS.items()
        if live and key in live.facts
    ]
    jobs = services.model_jobs(found)
    context = {
        "dataset": found,
        "live": live,
        "problem": readiness.problem_of(live) if live and not live.is_servable else "",
        "models": models,
        "job": jobs.unfinished().last() or jobs.first(),
        "runs": found.runs.select_related("job"),
    }
    return render(request, "training/runs.html", context)


@for_analysts
@require_POST
def train(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    services.start_training(dataset=found, user=request.user, defaults="defaults" in request.POST, join_running=True)
    return redirect("training:runs", found.name)


@for_analysts
@require_POST
def go_live(request: SignedInRequest, run: int) -> HttpResponse:
    if not (found := Run.objects.visible_to(request.user).filter(pk=run).first()):
        message = f"Run {run} is no longer kept, so nothing was changed."
        raise Refusal(message, next_step=Link("See the data sets", reverse("datasets:index")))
    asked = checked(GoLiveForm, request.POST)
    if services.make_live(dataset=found.dataset, number=run, user=request.user, **asked):
        messages.info(request, f"{found} is being rebuilt, and goes live when that is done.")
    else:
        messages.success(request, f"{found} is live.")
    return redirect("training:runs", found.dataset.name)
