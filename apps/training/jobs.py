"""The jobs that train and rebuild runs."""

from dataclasses import dataclass

from django.db import transaction

from apps.datasets.models import Dataset
from apps.jobs.kinds import commit_result, job_kind
from apps.jobs.models import Job, Outcome
from apps.training import rebuilding, rollout
from apps.training.fitting import fit_run
from apps.training.models import INFERRED_TIES, MODELS_LANE
from locpromo.engine import catalogue
from locpromo.errors import Refusal
from locpromo.progress import Progress


@dataclass(frozen=True)
class RunResult:
    """The number of the run that a job made or rebuilt."""

    run: int


@job_kind(lane=MODELS_LANE)
def train(
    job: Job, progress: Progress, seed: int | None, parameters: catalogue.Parameters, keep_tuning: bool = False
) -> Outcome[RunResult]:
    """Make a new run live. With `keep_tuning`, what is not given is taken from the run that is live by now."""
    dataset = Dataset.objects.get(jobs=job)
    live = dataset.runs.live().first() if keep_tuning else None
    if seed is None:
        seed = live.seed if live else 0
    run = fit_run(job, dataset, progress, seed, _merged(live.parameters if live else {}, parameters))
    notes = [f"{INFERRED_TIES} {run.inferred_ties:,} were found."] if run.ties_are_inferred else []
    if run.seed or run.parameters:
        notes.append(f"It is tuned: {run.tuning}.")
    summary = f"{run} is live, trained on {run.checkins:,} check-ins."
    with transaction.atomic():
        rollout.go_live(run, job.created_by)
        rollout.prune(dataset, job.created_by)
        return commit_result(job, Outcome(summary, notes, ("training:runs", dataset.name), RunResult(run.pk)))


@job_kind(compulsory=True, lane=MODELS_LANE)
def rebuild(job: Job, progress: Progress) -> Outcome[None]:
    """Rebuild the live run, if it still cannot be served, and delete the other files that cannot."""
    dataset = Dataset.objects.get(jobs=job)
    unservable = dataset.runs.unservable()
    if live := unservable.live().first():
        rebuilding.rebuild(live, progress, job.created_by)
    rebuilding.discard_files(dataset, unservable)
    live = dataset.runs.live().first()
    summary = f"{live} of {dataset} is served again." if live else f"{dataset} has no live run."
    return Outcome(summary, page=("training:runs", dataset.name))


@job_kind(lane=MODELS_LANE)
def rebuild_and_go_live(job: Job, progress: Progress, run: int, replacing: int | None) -> Outcome[RunResult]:
    """Roll back or forward to a run that has no usable files. The live one serves until it is ready."""
    dataset = Dataset.objects.get(jobs=job)
    if not (chosen := dataset.runs.filter(pk=run).first()):
        raise Refusal(f"Run {run} is no longer kept.")
    if not chosen.is_servable and not rebuilding.rebuild(chosen, progress, job.created_by):
        raise Refusal(f"Run {run} cannot be rebuilt, since all of its check-ins were erased.")
    with transaction.atomic():
        live = rollout.lock(dataset)
        if live and live.pk not in (replacing, run):
            summary = f"{chosen} was rebuilt, but is not live, since {live} went live meanwhile."
        else:
            rollout.go_live(chosen, job.created_by)
            summary = f"{chosen} was rebuilt, and is live."
        return commit_result(job, Outcome(summary, page=("training:runs", dataset.name), details=RunResult(run)))


def _merged(parameters: catalogue.Parameters, changes: catalogue.Parameters) -> catalogue.Parameters:
    """Lay the changes over the parameters. A change to the default value takes that parameter out."""
    merged = {key: dict(parameters.get(key, {})) for key in catalogue.SERVED}
    for name, values in changes.items():
        for key in merged.keys() & catalogue.keys_named(name):
            merged[key].update(values)
    return catalogue.checked_parameters(merged, catalogue.SERVED)
