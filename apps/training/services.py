"""What people can ask of a data set's models."""

from collections.abc import Mapping

from django.db import transaction
from django.urls import reverse

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.models import Dataset
from apps.jobs.models import Job, JobQuerySet, JobStatus
from apps.jobs.services import submit
from apps.training import jobs, rollout
from apps.training.models import MODELS_LANE, Run, RunStatus
from locpromo.engine import catalogue
from locpromo.errors import Link, Refusal


@transaction.atomic
def start_training(
    *,
    dataset: Dataset,
    user: User | None,
    seed: int | None = None,
    parameters: Mapping[str, Mapping[str, float]] | None = None,
    defaults: bool = False,
    foreground: bool = False,
    join_running: bool = False,
    only_first: bool = False,
) -> Job:
    """Train on all the data. What is not given stays as the live run has it, or with `defaults` as it is by default.

    An equal training that still waits is joined, and with `join_running` so is one that has begun.
    `only_first` is for a page that showed no live run, and refuses if there is one by now.
    """
    catalogue.checked_parameters(parameters or {}, catalogue.SERVED)
    asked = {"seed": seed, "parameters": parameters or {}, "keep_tuning": not defaults}
    if (live := rollout.lock(dataset)) and only_first:
        raise Refusal(f"{live} is live by now, so nothing was trained.", next_step=_link_to_runs(dataset))
    latest = model_jobs(dataset).unfinished().filter(foreground=False, cancelling=False).first()
    is_equal = latest and not foreground and (latest.kind, latest.parameters) == (jobs.train.name, asked)
    if latest and is_equal and (join_running or latest.status == JobStatus.QUEUED):
        return latest
    job = submit(jobs.train, asked, title=f"Train {dataset}", user=user, dataset=dataset, foreground=foreground)
    record(Action.TRAINING, by=user, subject=dataset, detail=f"Started, as job {job.pk}.")
    return job


def model_jobs(dataset: Dataset) -> JobQuerySet:
    """List the jobs that make or rebuild the data set's runs, whichever app they belong to."""
    return dataset.jobs.filter(lane=MODELS_LANE.format(dataset=dataset))


@transaction.atomic
def make_live(
    *, dataset: Dataset, number: int, user: User | None, anyway: bool = False, shown_live: int | None = None
) -> Job | None:
    """Serve a kept run. If it has to be rebuilt first, this returns the job that does so and then makes it live.

    A held run needs `anyway`. `shown_live` is the run that was live on the page that the user acted from.
    """
    live = rollout.lock(dataset)
    models_page = _link_to_runs(dataset)
    if not (run := dataset.runs.filter(pk=number).first()):
        raise Refusal(f"{dataset} has no run {number}. Only the latest runs are kept.", next_step=models_page)
    if run == live:
        return None
    if live and shown_live not in (None, live.pk):
        raise Refusal(f"{live} has gone live since this page was shown, so nothing was changed.", next_step=models_page)
    if run.objection and not anyway:
        raise Refusal(f"{run.objection} To serve it regardless, go live “anyway”.", next_step=models_page)
    if run.is_servable:
        rollout.go_live(run, user)
        return None
    asked = {"run": run.pk, "replacing": live and live.pk}
    kind, title = jobs.rebuild_and_go_live, f"Rebuild run {run.pk} of {dataset}, and make it live"
    if same := model_jobs(dataset).unfinished().filter(kind=kind.name, parameters=asked, cancelling=False).first():
        return same
    return submit(kind, asked, title=title, user=user, dataset=dataset)


def run_before_live(dataset: Dataset) -> Run:
    """Find the run to roll back to: the one before the live one, passing over those that were held."""
    live = dataset.runs.live().first()
    if live and (run := dataset.runs.filter(pk__lt=live.pk, status=RunStatus.ACCEPTED).first()):
        return run
    raise Refusal(f"{dataset} has no earlier run. `locpromo runs` lists those that are kept.")


def _link_to_runs(dataset: Dataset) -> Link:
    return Link("See the runs", reverse("training:runs", args=[dataset.name]))
