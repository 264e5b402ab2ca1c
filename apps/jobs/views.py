from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.jobs import services
from apps.jobs.kinds import is_compulsory
from apps.jobs.models import Job
from locpromo.web.pages import SignedInRequest, page_of, render_page


def file_response(job: Job) -> FileResponse:
    """Reply with the file that the job wrote, as a download."""
    if not job.file:
        raise Http404
    return FileResponse(job.file.open("rb"), as_attachment=True, filename=job.file_name)


def _job(request: SignedInRequest, pk: int) -> Job:
    return get_object_or_404(Job.objects.visible_to(request.user).select_related("dataset", "created_by"), pk=pk)


@for_analysts
def index(request: SignedInRequest) -> HttpResponse:
    """List the jobs, the newest first."""
    page = page_of(request, Job.objects.visible_to(request.user).listed().select_related("created_by"))
    context = {"page": page, "busy": any(not job.finished for job in page.rows)}
    return render_page(request, "jobs/index.html", "jobs/_table.html", context)


@for_analysts
def detail(request: SignedInRequest, job: int) -> HttpResponse:
    """Show a job's progress, steps and result."""
    shown = _job(request, job)
    context = {"job": shown, "compulsory": is_compulsory(shown)}
    return render_page(request, "jobs/detail.html", "jobs/_state.html", context)


@for_analysts
def progress(request: SignedInRequest, job: int) -> HttpResponse:
    """Render the bar that other pages show while they wait. When the job ends, they reload."""
    shown = _job(request, job)
    response = render(request, "jobs/_bar.html", {"job": shown})
    if shown.finished:
        response["HX-Refresh"] = "true"
    return response


@for_analysts
def download(request: SignedInRequest, job: int) -> FileResponse:
    """Send the job's file."""
    return file_response(_job(request, job))


@for_analysts
@require_POST
def cancel(request: SignedInRequest, job: int) -> HttpResponse:
    """Cancel the job, and go to its page."""
    services.cancel_on_request(_job(request, job), request.user)
    return redirect("jobs:detail", job)
