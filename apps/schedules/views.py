from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_admins
from apps.datasets.access import dataset_for
from apps.datasets.models import Dataset
from apps.jobs.models import Job
from apps.schedules import jobs, services
from apps.schedules.forms import ScheduleForm, TimingForm
from apps.schedules.models import Schedule
from apps.training.serving import live_run
from locpromo.web.pages import SignedInRequest, render_page

JOBS_SHOWN = 10


@for_admins
def index(request: SignedInRequest) -> HttpResponse:
    """List each data set with its schedule and its latest retraining."""
    newest = Job.objects.filter(dataset=OuterRef("pk"), kind=jobs.retrain.name).values("pk")[:1]
    visible = Dataset.objects.visible_to(request.user).select_related("schedule").defer("summary")
    datasets = list(visible.annotate(job_id=Subquery(newest)))
    latest = {job.pk: (job, _result(job)) for job in Job.objects.filter(pk__in=[each.job_id for each in datasets])}
    rows = [(each, getattr(each, "schedule", None), *latest.get(each.job_id, (None, None))) for each in datasets]
    return render(request, "schedules/index.html", {"rows": rows})


@for_admins
def edit(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Create or change a data set's schedule."""
    retrained = dataset_for(request.user, dataset)
    schedule = Schedule.objects.filter(dataset=retrained).first() or services.blank_schedule(dataset=retrained)
    live, data = live_run(retrained), request.POST.copy() if request.method == "POST" else None
    form = ScheduleForm(data, schedule, live.parameters if live else {})
    if data and form.is_valid():
        choices = {name: form.cleaned_data[name] for name in ("cron", "time_zone", "skip_unchanged", "parameters")}
        try:
            shown = form.cleaned_data["shown"] or None
            return redirect(services.set_schedule(dataset=retrained, user=request.user, shown=shown, **choices))
        except services.ChangedMeanwhile as change:
            form.add_error(None, f"{change} Save again to set what you chose instead.")
            data["shown"] = schedule.fingerprint
    context = {"schedule": schedule, "form": form, "timing": TimingForm(data or form.initial)}
    return render(request, "schedules/edit.html", context, status=400 if form.errors else 200)


@for_admins
def preview(request: SignedInRequest) -> HttpResponse:
    """Show when the form's choices would fire."""
    return render(request, "schedules/_preview.html", {"timing": TimingForm(request.GET)})


@for_admins
def detail(request: SignedInRequest, schedule: int) -> HttpResponse:
    """Show a schedule's latest and next runs."""
    shown = get_object_or_404(Schedule.objects.visible_to(request.user).select_related("dataset"), pk=schedule)
    kept = {run.job_id: run for run in shown.dataset.runs.all()}
    history = [(job, _result(job), kept.get(job.pk)) for job in services.runs_of(shown.dataset)[:JOBS_SHOWN]]
    context = {"schedule": shown, "history": history, "runs": shown.next_runs, "live": live_run(shown.dataset)}
    return render_page(request, "schedules/detail.html", "schedules/_state.html", context)


@for_admins
@require_POST
def run(request: SignedInRequest, schedule: int) -> HttpResponse:
    """Start a run now."""
    services.run_now(schedule=_existing(request, schedule), user=request.user)
    return redirect("schedules:detail", schedule)


@for_admins
@require_POST
def pause(request: SignedInRequest, schedule: int) -> HttpResponse:
    """Pause the schedule, or resume it."""
    before, paused = _existing(request, schedule), "resume" not in request.POST
    if before.paused == paused:
        messages.info(request, f"It had already been {'paused' if paused else 'resumed'}.")
    return redirect(services.change(schedule=before, user=request.user, paused=paused))


@for_admins
@require_POST
def delete(request: SignedInRequest, schedule: int) -> HttpResponse:
    """Delete the schedule, unless it has changed since its page was shown."""
    deleted = _existing(request, schedule)
    services.delete(schedule=deleted, user=request.user, shown=request.POST.get("shown"))
    messages.success(request, f"{deleted.dataset} is no longer retrained on a schedule.")
    return redirect("schedules:index")


def _existing(request: SignedInRequest, pk: int) -> Schedule:
    """Find the schedule that a form acts on. Its page may have been open since before it was deleted."""
    if schedule := Schedule.objects.visible_to(request.user).select_related("dataset").filter(pk=pk).first():
        return schedule
    raise services.Deleted


def _result(job: Job) -> jobs.RetrainResult | None:
    return jobs.retrain.outcome_of(job).details if job.result else None
