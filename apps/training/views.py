from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.datasets.access import dataset_for
from apps.training import readiness, services, serving
from apps.training.forms import GoLiveForm
from apps.training.models import Run
from locpromo.engine import catalogue
from locpromo.errors import Link, Refusal
from locpromo.web.forms import cleaned
from locpromo.web.pages import SignedInRequest


@for_analysts
def runs(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Show the live run's models, the job under way and the runs that are kept."""
    shown = dataset_for(request.user, dataset)
    live = serving.live_run(shown)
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
    jobs = services.model_jobs(shown)
    context = {
        "dataset": shown,
        "live": live,
        "problem": readiness.problem_of(live) if live and not live.is_servable else "",
        "models": models,
        "job": jobs.unfinished().last() or jobs.first(),
        "runs": shown.runs.select_related("job"),
    }
    return render(request, "training/runs.html", context)


@for_analysts
@require_POST
def train(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Start a training, or join the one under way."""
    shown = dataset_for(request.user, dataset)
    defaults, first = "defaults" in request.POST, "first" in request.POST
    services.start_training(dataset=shown, user=request.user, defaults=defaults, only_first=first, join_running=True)
    return redirect("training:runs", shown.name)


@for_analysts
@require_POST
def go_live(request: SignedInRequest, run: int) -> HttpResponse:
    """Roll back or forward to a run."""
    if not (chosen := Run.objects.visible_to(request.user).filter(pk=run).first()):
        message = f"Run {run} is no longer kept, so nothing was changed."
        raise Refusal(message, next_step=Link("See the data sets", reverse("datasets:index")))
    asked = cleaned(GoLiveForm(request.POST))
    if services.make_live(dataset=chosen.dataset, number=run, user=request.user, **asked):
        messages.info(request, f"{chosen} is being rebuilt, and goes live when that is done.")
    else:
        messages.success(request, f"{chosen} is live.")
    return redirect("training:runs", chosen.dataset.name)
