from dataclasses import dataclass
from typing import Literal

from django.db import transaction

from apps.datasets.models import Dataset
from apps.jobs.kinds import commit_result, job_kind
from apps.jobs.models import Job, Outcome
from apps.training import rollout
from apps.training.fitting import fit_run, network_of
from apps.training.models import MODELS_LANE, Run, RunStatus
from apps.training.serving import live_run
from locpromo.engine import catalogue
from locpromo.engine.evaluation import gate
from locpromo.progress import Progress, sub_progress
from locpromo.runtime.native import load_openmp


@dataclass(frozen=True)
class RetrainResult:
    """What became of a retraining's run at the time. The run itself may since have gone live, or been pruned."""

    run: int
    outcome: Literal["live", "held"]
    reasons: list[str]

    @property
    def was_held(self) -> bool:
        return self.outcome == "held"


@job_kind(lane=MODELS_LANE)
def retrain(job: Job, progress: Progress, parameters: catalogue.Parameters | None) -> Outcome[RetrainResult]:
    """Train with the live run's seed, and its parameters unless others are given. Go live if the gate allows."""
    dataset = Dataset.objects.get(jobs=job)
    live = live_run(dataset)
    if parameters is None:
        parameters = live.parameters if live else {}
    run = fit_run(job, dataset, sub_progress(progress, 0, 0.55), live.seed if live else 0, parameters)
    try:
        findings = _judge(run, live, sub_progress(progress, 0.55, 1)) if live and live != run else []
        return _hold_or_go_live(job, run, findings)
    except Exception:
        Run.objects.filter(pk=run.pk, status=RunStatus.UNCHECKED).delete()  # a cancelled or failed job leaves none
        raise


def _judge(run: Run, live: Run, progress: Progress) -> list[gate.Check]:
    load_openmp()
    return gate.run_checks(
        network_of(run),
        parameters=run.parameters,
        live_parameters=live.parameters,
        live_network=lambda: network_of(live),
        random_seed=run.seed,
        progress=lambda done, step: progress(done, "Checking the models on the latest period"),
    )


@transaction.atomic
def _hold_or_go_live(job: Job, run: Run, findings: list[gate.Check]) -> Outcome[RetrainResult]:
    if reasons := [finding.text for finding in findings if not finding.passed]:
        rollout.hold(run, reasons, job.created_by)
        summary = f"{run} was held. {reasons[0]}"
    else:
        rollout.go_live(run, job.created_by)
        summary = f"{run} is live, trained on {run.checkins:,} check-ins."
    rollout.prune(run.dataset, job.created_by)
    details = RetrainResult(run.pk, "held" if reasons else "live", reasons)
    notes = [finding.text for finding in findings]
    return commit_result(job, Outcome(summary, notes, ("training:runs", run.dataset.name), details))
