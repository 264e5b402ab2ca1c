from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from apps.accounts.permissions import for_analysts
from apps.datasets.access import dataset_for
from apps.lab import reports
from apps.lab.forms import ComparisonForm, EvaluationForm
from apps.lab.jobs import start_or_join_evaluation
from apps.lab.models import Evaluation
from locpromo.engine import catalogue
from locpromo.engine.evaluation.study import Study
from locpromo.engine.report import Report
from locpromo.web.pages import SignedInRequest, page_of, spreadsheet_download


@for_analysts
def index(request: SignedInRequest, dataset: str) -> HttpResponse:
    """List a data set's evaluations. `compare` sends a wrong choice of them back here, to show its error."""
    data = dataset_for(request.user, dataset)
    page = page_of(request, data.evaluations.select_related("job").defer("report"))
    rows = [(evaluation, reports.outline(evaluation)) for evaluation in page.rows]
    form = ComparisonForm(request.GET if "dataset" in request.GET else None)
    return render(request, "lab/index.html", {"dataset": data, "page": page, "rows": rows, "form": form})


@for_analysts
def new(request: SignedInRequest, dataset: str) -> HttpResponse:
    """Start an evaluation. The form opens with the served models, or with the settings of the evaluation `?id=`."""
    data, key = dataset_for(request.user, dataset), request.GET.get("id", "")[:18]
    earlier = Evaluation.objects.visible_to(request.user).filter(pk=key).first() if key.isdecimal() else None
    like = Study(**earlier.settings) if earlier else Study.of(models=catalogue.SERVED, experiments=["backtest"])
    form = EvaluationForm(request.POST if request.method == "POST" else None, like)
    if form.is_bound:
        return redirect(start_or_join_evaluation(dataset=data, user=request.user, study=form.study()))
    return render(request, "lab/new.html", {"dataset": data, "form": form})


@for_analysts
def detail(request: SignedInRequest, evaluation: int) -> HttpResponse:
    """Show an evaluation's report, or how its job is getting on."""
    shown = _evaluation(request, evaluation)
    context = {"dataset": shown.dataset, "evaluation": shown, "settings": reports.settings_of(shown)}
    return render(request, "lab/detail.html", context | _laid_out(reports.report_of(shown)))


@for_analysts
def compare(request: SignedInRequest) -> HttpResponse:
    """Show several evaluations' figures together, under the settings in which they differ."""
    form = ComparisonForm(request.GET)
    if not form.is_valid():
        dataset = dataset_for(request.user, request.GET.get("dataset", ""))
        return redirect(reverse("lab:index", args=[dataset.name], query=request.GET))
    chosen = form.cleaned_data["id"]
    context = {"dataset": chosen[0].dataset, "evaluations": chosen, "differences": reports.differences(chosen)}
    return render(request, "lab/compare.html", context | _laid_out(reports.side_by_side(chosen)))


@for_analysts
def export(request: SignedInRequest, evaluation: int) -> HttpResponse:
    """Download a finished evaluation's figures, or with `?curves` the points of its charts."""
    shown = _evaluation(request, evaluation)
    if not shown.report:
        raise Http404
    if "curves" in request.GET:
        return spreadsheet_download(reports.points(reports.report_of(shown)), f"{shown} curves")
    return spreadsheet_download(reports.figures(reports.report_of(shown)), f"{shown} figures")


def _evaluation(request: SignedInRequest, pk: int) -> Evaluation:
    return get_object_or_404(Evaluation.objects.visible_to(request.user).select_related("dataset", "job"), pk=pk)


def _laid_out(report: Report) -> dict:
    return vars(report) | {"tables": [(table, *reports.lay_out(table)) for table in report.tables]}
