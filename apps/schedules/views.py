from typing import Any

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_admins
from apps.datasets.access import dataset_for
from apps.datasets.models import Dataset
from apps.jobs.models import Job
from apps.schedules import alerts, jobs, services, timing
from apps.schedules.models import RUNS_SHOWN, Alert, Schedule
from apps.training.serving import live_run
from locpromo.engine import catalogue
from locpromo.errors import Refusal
from locpromo.web.forms import submitted_parameters, time_zones
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest, render_page

HISTORY = 10


@for_admins
def index(request: SignedInRequest) -> HttpResponse:
    newest = Job.objects.filter(dataset=OuterRef("pk"), kind=jobs.retrain.name).values("pk")[:1]
    datasets = Dataset.objects.visible_to(request.user).select_related("schedule").defer("summary")
    found = list(datasets.annotate(job_id=Subquery(newest)))
    latest = Job.objects.in_bulk([dataset.job_id for dataset in found])
    rows = [(dataset, getattr(dataset, "schedule", None), latest.get(dataset.job_id)) for dataset in found]
    return render(request, "schedules/index.html", {"rows": rows})


@for_admins
def edit(request: SignedInRequest, dataset: str) -> HttpResponse:
    """It creates the schedule too."""
    found, problem = dataset_for(request.user, dataset), ""
    schedule = Schedule.objects.filter(dataset=found).first() or services.blank_schedule(dataset=found)
    form, shown = vars(schedule), schedule.fingerprint
    if request.method == "POST":
        form, shown = _submitted(request.POST), request.POST.get("shown") or schedule.fingerprint
        try:
            choices = checked(services.ChoicesSerializer, form)
            return redirect(services.set_schedule(dataset=found, user=request.user, shown=shown, **choices))
        except services.ChangedMeanwhile as change:
            problem, shown = f"{change} Save again to set what you chose instead.", schedule.fingerprint
        except Refusal as error:
            problem = str(error)
    live = live_run(found)
    values = form["parameters"] if form["parameters"] is not None else live.parameters if live else {}
    models = [
        (key, catalogue.label_of(key), [(p, values.get(key, {}).get(p.name, "")) for p in recipe.parameters])
        for key in catalogue.SERVED
        if (recipe := catalogue.MODELS[key]).parameters
    ]
    context = {"schedule": schedule, "form": form, "shown": shown, "problem": problem, "models": models}
    context |= {"presets": timing.PRESETS, "zones": time_zones()} | _preview(form)
    return render(request, "schedules/edit.html", context, status=400 if problem else 200)


@for_admins
def preview(request: SignedInRequest) -> HttpResponse:
    return render(request, "schedules/_next.html", _preview(_submitted(request.GET)))


@for_admins
def detail(request: SignedInRequest, schedule: int) -> HttpResponse:
    found = _schedule(request, schedule)
    history = list(services.runs_of(found.dataset)[:HISTORY])
    kept = {run.job_id: run for run in found.dataset.runs.all()}
    context = {"schedule": found, "history": [(job, kept.get(job.pk)) for job in history], "runs": found.next_runs}
    context["live"] = live_run(found.dataset)
    return render_page(request, "schedules/detail.html", "schedules/_state.html", context)


@for_admins
@require_POST
def run(request: SignedInRequest, schedule: int) -> HttpResponse:
    found = _still_there(request, schedule)
    services.run_now(schedule=found, user=request.user)
    return redirect(found)


@for_admins
@require_POST
def pause(request: SignedInRequest, schedule: int) -> HttpResponse:
    found, paused = _still_there(request, schedule), "resume" not in request.POST
    if found.paused == paused:
        messages.info(request, f"It had already been {'paused' if paused else 'resumed'}.")
    return redirect(services.change(schedule=found, user=request.user, paused=paused))


@for_admins
@require_POST
def delete(request: SignedInRequest, schedule: int) -> HttpResponse:
    found = _still_there(request, schedule)
    services.delete(schedule=found, user=request.user, shown=request.POST.get("shown"))
    messages.success(request, f"{found.dataset} is no longer retrained on a schedule.")
    return redirect("schedules:index")


@for_admins
@require_POST
def dismiss(request: SignedInRequest, alert: int) -> HttpResponse:
    if found := Alert.objects.visible_to(request.user).filter(pk=alert).first():  # else it went with its job
        alerts.dismiss(found, request.user)
    return redirect("operations:overview")


def _schedule(request: SignedInRequest, pk: int) -> Schedule:
    return get_object_or_404(Schedule.objects.visible_to(request.user).select_related("dataset"), pk=pk)


def _still_there(request: SignedInRequest, pk: int) -> Schedule:
    """The schedule that a form acts on. Its page may have been open since before it was deleted."""
    if found := Schedule.objects.visible_to(request.user).select_related("dataset").filter(pk=pk).first():
        return found
    raise services.Deleted


def _submitted(form: QueryDict) -> dict[str, Any]:
    parameters = submitted_parameters(form, catalogue.SERVED)
    return {
        "cron": form.get("preset") or form.get("cron", ""),
        "time_zone": form.get("time_zone", ""),
        "skip_unchanged": "skip_unchanged" in form,
        "parameters": parameters if "own_parameters" in form else None,
    }


def _preview(form: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"runs": timing.next_runs(form["cron"], form["time_zone"], timezone.now(), RUNS_SHOWN)}
    except Refusal as error:
        return {"unreadable": str(error)}
