from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from rest_framework import serializers

from apps.accounts.permissions import for_analysts
from apps.datasets.access import dataset_for
from apps.lab import reports
from apps.lab.api import StudySerializer
from apps.lab.jobs import start_evaluation
from apps.lab.models import Evaluation
from locpromo.engine import catalogue
from locpromo.engine.evaluation.study import CONTROLS, EXPERIMENTS, Study, task_of_part
from locpromo.errors import Refusal
from locpromo.web.forms import submitted_parameters
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest, page_of, spreadsheet_download

MAX_COMPARED = 4


class ComparedSerializer(serializers.Serializer):
    id = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**62), default=list)


@for_analysts
def index(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    page = page_of(request, found.evaluations.select_related("job").defer("report"))
    rows = [(evaluation, reports.outline(evaluation)) for evaluation in page.rows]
    return render(request, "lab/index.html", {"dataset": found, "page": page, "rows": rows})


@for_analysts
def new(request: SignedInRequest, dataset: str) -> HttpResponse:
    found = dataset_for(request.user, dataset)
    if request.method == "POST":
        form = _submitted(request.POST)
        if not (form["models"] or form["experiments"]):
            raise Refusal("Choose at least one model or experiment.")
        study = Study.of(**checked(StudySerializer, form))
        return redirect(start_evaluation(dataset=found, user=request.user, study=study))
    like = checked(ComparedSerializer, request.GET)["id"]
    earlier = Evaluation.objects.visible_to(request.user).filter(pk__in=like).first()
    study = Study(**earlier.settings) if earlier else Study.of(models=catalogue.SERVED, experiments=["backtest"])
    form = vars(study) | {f"{task}_split": share for task, share in study.splits.items()}
    return render(request, "lab/new.html", {"dataset": found, "seed": form["seed"], "tasks": _choices(form)})


@for_analysts
def detail(request: SignedInRequest, evaluation: int) -> HttpResponse:
    found = _evaluation(request, evaluation)
    context = {"dataset": found.dataset, "evaluation": found, "settings": reports.settings_of(found)}
    return render(request, "lab/detail.html", context | (_shown(found.report) if found.report else {}))


@for_analysts
def compare(request: SignedInRequest) -> HttpResponse:
    finished = Evaluation.objects.visible_to(request.user).filter(data_version__isnull=False)
    ids = checked(ComparedSerializer, request.GET)["id"][: MAX_COMPARED + 1]
    found = list(finished.filter(pk__in=ids).select_related("dataset").order_by("id"))
    if not 2 <= len(found) <= MAX_COMPARED:
        messages.error(request, f"Tick from two to {MAX_COMPARED} finished evaluations to compare them.")
        return redirect("lab:index", dataset_for(request.user, request.GET.get("dataset", "")).name)
    context = {"dataset": found[0].dataset, "evaluations": found, "differences": reports.differences(found)}
    return render(request, "lab/compare.html", context | _shown(reports.overlaid(found)))


@for_analysts
def export(request: SignedInRequest, evaluation: int) -> HttpResponse:
    found = _evaluation(request, evaluation)
    if not found.report:
        raise Http404
    if "curves" in request.GET:
        return spreadsheet_download(reports.points(found.report), f"{found} curves")
    return spreadsheet_download(reports.figures(found.report), f"{found} figures")


def _evaluation(request: SignedInRequest, pk: int) -> Evaluation:
    return get_object_or_404(Evaluation.objects.visible_to(request.user).select_related("dataset", "job"), pk=pk)


def _shown(report: reports.Stored) -> dict[str, Any]:
    return report | {"tables": [reports.grid(table) for table in report["tables"]]}


def _submitted(form: QueryDict) -> dict[str, Any]:
    models = [key for key in form.getlist("models") if key in catalogue.MODELS]
    parameters = submitted_parameters(form, models)
    numbers = {name: form.get(name, "") for name in ("seed", "influence_split", "recommend_split")}
    return numbers | {"models": models, "experiments": form.getlist("experiments"), "parameters": parameters}


def _choices(form: dict[str, Any]) -> list[dict[str, Any]]:
    def model(key: str) -> dict[str, Any]:
        recipe, values = catalogue.MODELS[key], form["parameters"].get(key, {})
        parameters = [(parameter, values.get(parameter.name, "")) for parameter in recipe.parameters]
        about = {"key": key, "recipe": recipe, "parameters": parameters, "changed": bool(values)}
        return about | {"chosen": key in form["models"], "control": key in CONTROLS.values()}

    return [
        {
            "name": task,
            "label": label,
            "split": form[f"{task}_split"],
            "models": [model(key) for key in catalogue.keys_named(task)],
            "experiments": [
                (name, each, name in form["experiments"])
                for name, each in EXPERIMENTS.items()
                if task_of_part(name) == task
            ],
        }
        for task, label in catalogue.TASKS.items()
    ]
