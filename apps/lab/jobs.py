from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from django.db import transaction

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.loading import load_network
from apps.datasets.models import Dataset
from apps.jobs.kinds import commit_result, job_kind
from apps.jobs.models import Job, Outcome
from apps.jobs.services import submit, submit_or_join
from apps.jobs.subtasks import map_over_workers
from apps.lab.models import Evaluation
from apps.lab.reports import to_json
from locpromo.engine import report, store
from locpromo.engine.evaluation.study import EvaluationRunner, Study, StudyPart
from locpromo.progress import Progress, sub_progress
from locpromo.runtime.native import load_openmp

# Other workers hand their findings back as stored values.
for finding in (report.Report, report.Table, report.Row, report.Estimate, report.Chart, report.Series):
    store.stored(f"report.{finding.__name__}")(finding)


@dataclass(frozen=True)
class EvaluationResult:
    """Which evaluation a job finished. The report itself is in that row, since it outlives the job."""

    evaluation: int


@transaction.atomic
def start_evaluation(*, dataset: Dataset, user: User | None, study: Study, foreground: bool = False) -> Evaluation:
    """Record an evaluation, and submit its job. `user` is who asked, for the audit log."""
    job = submit(evaluate, {}, title=f"Evaluate {dataset}", user=user, dataset=dataset, foreground=foreground)
    return _add_evaluation(dataset, job, study, user)


@transaction.atomic
def start_or_join_evaluation(*, dataset: Dataset, user: User, study: Study) -> Evaluation:
    """Start an evaluation, unless the user's equal one is under way or has just finished. Return either."""
    job, is_new = submit_or_join(evaluate, {}, title=f"Evaluate {dataset}", user=user, dataset=dataset, state=study)
    return _add_evaluation(dataset, job, study, user) if is_new else Evaluation.objects.get(job=job)


def _add_evaluation(dataset: Dataset, job: Job, study: Study, user: User | None) -> Evaluation:
    evaluation = Evaluation.objects.create(dataset=dataset, job=job, settings=asdict(study))
    record(Action.JOB, by=user, subject=dataset, detail=f"Started evaluation {evaluation.pk}.")
    return evaluation


@job_kind()
def evaluate(job: Job, progress: Progress) -> Outcome[EvaluationResult]:
    """Run a study's parts, spread over the workers, and store their report."""
    evaluation = Evaluation.objects.select_related("dataset").get(job=job)
    study = Study(**evaluation.settings)
    progress(0, "Loading the data")
    inputs = {"study": evaluation.settings, "network": load_network(evaluation.dataset)}
    reports = map_over_workers(job, sub_progress(progress, 0.02, 1), set_up_runner, inputs, study.parts)
    evaluation.report, evaluation.data_version = to_json(report.merge(reports)), evaluation.dataset.version
    outcome = Outcome(f"{evaluation} is ready.", [], ("lab:detail", evaluation.pk), EvaluationResult(evaluation.pk))
    with transaction.atomic():
        evaluation.save(update_fields=["report", "data_version"])
        return commit_result(job, outcome)


def set_up_runner(inputs: dict[str, Any]) -> Callable[[StudyPart, Progress], report.Report]:
    """Prepare a worker for a study, and return the function that runs one of its parts."""
    load_openmp()
    return EvaluationRunner(Study(**inputs["study"]), inputs["network"]).run
