from datetime import date
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_analysts
from apps.datasets import links, services
from apps.datasets.access import dataset_for
from apps.datasets.jobs import import_files, start_export
from apps.datasets.models import Dataset
from apps.jobs.models import Job
from locpromo.web.bars import bars
from locpromo.web.pages import SignedInRequest, page_of

CATEGORIES_SHOWN = 10


@for_analysts
def index(request: SignedInRequest) -> HttpResponse:
    datasets = Dataset.objects.visible_to(request.user).select_related("deployment__run").defer("summary")
    arriving = Job.objects.visible_to(request.user).unfinished().filter(kind=import_files.name, dataset=None)
    return render(request, "datasets/index.html", {"datasets": datasets, "arriving": arriving})


@for_analysts
def detail(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    context = {
        "dataset": found,
        "period": [date.fromisoformat(day) for day in found.summary.get("period", [])],
        "categories": bars(found.summary["categories"][:CATEGORIES_SHOWN]),
        "jobs": found.jobs.listed().unfinished(),
        "questions": links.open_questions(found.name),
    }
    return render(request, "datasets/detail.html", context)


@for_analysts
@require_POST
def export(request: SignedInRequest, dataset: str) -> HttpResponse:
    found, exact = dataset_for(request.user, dataset), "exact" in request.POST
    return redirect(start_export(dataset=found, user=request.user, spreadsheet=not exact, parquet=exact))


@for_analysts
def delete(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = Dataset.objects.visible_to(request.user).filter(name=dataset).first()
    if found is None:
        messages.info(request, "There is no data set of that name. It may have been deleted already.")
        return redirect("datasets:index")
    context: dict[str, Any] = {"dataset": found, "typed": request.POST.get("name", "")}
    if request.method == "POST":
        if request.POST.get("shown", str(found.pk)) != str(found.pk):
            context["problem"] = f"{found} was deleted and made anew meanwhile. This one has not been deleted."
        elif context["typed"].strip() != found.name:
            context["problem"] = "That is not this data set's name, so nothing was deleted."
        else:
            services.delete(found, request.user)
            messages.success(request, f"{dataset} is deleted.")
            return redirect("datasets:index")
    context["page"] = page_of(request, services.open_campaigns(found).prefetch_related("venue"))
    return render(request, "datasets/delete.html", context, status=400 if "problem" in context else 200)
