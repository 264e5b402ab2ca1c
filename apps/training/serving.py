"""Choosing the run that answers for a data set, and keeping the busy ones ready."""

import logging
import threading

from apps.datasets.models import Dataset
from apps.jobs.kinds import Postponed
from apps.jobs.waiting import command_runner
from apps.training import readiness
from apps.training.cache import LoadedRun, loaded_runs
from apps.training.integrity import Damaged
from apps.training.models import INFERRED_TIES, Run, RunStatus
from apps.training.naming import model_key, model_labels
from locpromo.engine import store
from locpromo.engine.warmup import warm_up
from locpromo.errors import Refusal

__all__ = [
    "INFERRED_TIES",
    "NotTrained",
    "keep_warm",
    "live_run",
    "load_run",
    "load_with_fallback",
    "model_key",
    "model_labels",
    "run_to_serve",
]

logger = logging.getLogger(__name__)

ASK_AGAIN_SECONDS = 5
_warming = threading.Lock()


class NotTrained(Refusal):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(f"{dataset} has no trained models yet. Train it first.")


def live_run(dataset: Dataset) -> Run | None:
    return Run.objects.filter(deployment__dataset=dataset).first()


def run_to_serve(dataset: Dataset) -> Run:
    """The run that answers for the data set: the live one, or while that is rebuilt a sound earlier one.

    With neither, a request is told to come back, a job goes back into the queue, and a command does the rebuilding.
    """
    if not (live := live_run(dataset)):
        raise NotTrained(dataset)
    if live.is_servable:
        return live
    run_job = command_runner.get()
    if not (job := readiness.start_rebuild(live, retry_now=run_job is not None)):
        return run_to_serve(dataset)  # it has just been rebuilt or replaced
    if run_job:
        run_job(job)
        return run_to_serve(dataset)
    if stand_in := dataset.runs.servable().filter(status=RunStatus.ACCEPTED, pk__lt=live.pk).first():
        return stand_in
    if readiness.has_failed(live):
        raise Refusal(f"{readiness.problem_of(live)} An analyst can train them afresh.")
    raise Postponed(f"{readiness.problem_of(live)} Try again in a moment.", ASK_AGAIN_SECONDS)


def load_with_fallback(run: Run) -> LoadedRun:
    """The run's models, or if it has no usable files, those of `run_to_serve`. A request takes one and keeps it."""
    while not (loaded := _load(run)):
        run = run_to_serve(run.dataset)
    return loaded


def load_run(run: Run) -> LoadedRun:
    """This very run's models, for work that is shared out and must not mix two runs."""
    if loaded := _load(run):
        return loaded
    raise Postponed("The models have just been replaced. Try again.", ASK_AGAIN_SECONDS)


def _load(run: Run, in_use: bool = True) -> LoadedRun | None:
    """The run's models, or None if it has no usable files. Finding that out marks it, for every process."""
    if not run.is_servable:
        return None
    try:
        return loaded_runs.get(run, in_use)
    except (Damaged, store.Incompatible) as fault:
        loaded_runs.drop(run.dataset_id)
        if Run.objects.filter(pk=run.pk, token=run.token).update(signature=""):
            logger.warning("The files of %s cannot be used (%s), and need rebuilding.", run, type(fault).__name__)
        return None


def keep_warm(lists: bool = False) -> None:
    """Load, before anyone waits for them, the live runs of the data sets in use, and of the latest trained if they fit.

    A process that serves `lists` also takes in new rows, so that a request finds only the last few seconds' waiting.
    """
    if not _warming.acquire(blocking=False):  # calls would pile up behind a slow one, and take every thread
        return
    try:
        live, loaded = Run.objects.live().select_related("dataset").defer("dataset__summary"), loaded_runs.dataset_ids()
        in_use = list(live.filter(dataset__in=loaded))
        for gone in loaded - {run.dataset_id for run in in_use}:
            loaded_runs.drop(gone)
        others = live.servable().exclude(dataset__in=loaded).order_by("-deployment__since")
        for run in [*in_use, *others[: loaded_runs.size - len(in_use)]]:
            _warm(run, lists)
    finally:
        _warming.release()


def _warm(run: Run, lists: bool) -> None:
    """One data set's trouble must not keep the others cold."""
    try:
        if not (loaded := _load(run, in_use=False)):
            return
        if not loaded.is_warm:
            loaded.is_warm = True
            warm_up(loaded.models)
        if lists:
            loaded.refresh_overlay(run.dataset)
    except Exception:
        logger.exception("%s could not be loaded or brought up to date.", run)
