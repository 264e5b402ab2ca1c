from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.datasets import extensions, links, services
from apps.datasets.access import dataset_for
from apps.datasets.forms import DeleteForm
from apps.datasets.jobs import import_files, start_export
from apps.datasets.models import Dataset
from apps.jobs.models import Job
from locpromo.web.bars import bars
from locpromo.web.pages import SignedInRequest, page_of

CATEGORIES_SHOWN = 10


@for_analysts
def index(request: SignedInRequest) -> HttpResponse:
    """List the data sets, and the first imports that are under way."""
    datasets = Dataset.objects.visible_to(request.user).select_related(*extensions.tile_tags.values()).defer("summary")
    arriving = Job.objects.visible_to(request.user).unfinished().filter(kind=import_files.name, dataset=None)
    context = {"datasets": datasets, "arriving": arriving, "tags": list(extensions.tile_tags)}
    return render(request, "datasets/index.html", context)


@for_analysts
def detail(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Show a data set's summary."""
    shown = dataset_for(request.user, dataset)
    context = {
        "dataset": shown,
        "categories": bars(shown.summary.categories[:CATEGORIES_SHOWN]),
        "jobs": shown.jobs.listed().unfinished(),
        "questions": links.open_questions(dataset),
        "notices": extensions.overview_notices,
    }
    return render(request, "datasets/detail.html", context)


@for_analysts
@require_POST
def export(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Start an export: for a spreadsheet, or as an exact copy."""
    target, exact = dataset_for(request.user, dataset), "exact" in request.POST
    job = start_export(dataset=target, user=request.user, spreadsheet=not exact, parquet=exact, join_equal=True)
    return redirect(job)


@for_analysts
def delete(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Ask for confirmation and delete a data set, or show what stands in the way."""
    target = Dataset.objects.visible_to(request.user).filter(name=dataset).first()
    if target is None:
        messages.info(request, "There is no data set of that name. It may have been deleted already.")
        return redirect("datasets:index")
    form = DeleteForm(target, request.POST if request.method == "POST" else None)
    if form.is_valid():
        services.delete(target, request.user)
        messages.success(request, f"{dataset} is deleted.")
        return redirect("datasets:index")
    veto = extensions.deletion_veto(target)
    context = {"dataset": target, "form": form, "veto": veto, "page": veto and page_of(request, veto.blockers)}
    return render(request, "datasets/delete.html", context, status=400 if form.errors else 200)
