"""Choosing the run that answers for a data set, and keeping the busy ones ready."""

import logging
import threading

from apps.datasets.models import Dataset
from apps.jobs.kinds import Postponed
from apps.jobs.models import Job
from apps.training import readiness
from apps.training.cache import LoadedRun, loaded_runs
from apps.training.integrity import Damaged
from apps.training.models import Run
from locpromo.engine import store
from locpromo.engine.warmup import warm_up
from locpromo.errors import Refusal

logger = logging.getLogger(__name__)

_warming = threading.Lock()


class NotTrained(Refusal):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(f"{dataset} has no trained models yet. Train it first.")


def live_run(dataset: Dataset) -> Run | None:
    """Return the data set's live run, whether or not it can be served."""
    return dataset.runs.live().first()


def run_to_serve(dataset: Dataset) -> Run:
    """Return the run that answers for the data set: the live one, or while that is rebuilt a sound earlier one.

    With neither it raises `Postponed`, so a request is told to come back and a job goes back into the queue.
    """
    if not (live := live_run(dataset)):
        raise NotTrained(dataset)
    if live.is_servable:
        return live
    if not readiness.start_rebuild(live):
        return run_to_serve(dataset)  # it has just been rebuilt or replaced
    if fallback := readiness.fallback_for(live):
        return fallback
    if readiness.has_failed(live):
        raise Refusal(f"{readiness.problem_of(live)} An analyst can train them afresh.")
    raise Postponed(f"{readiness.problem_of(live)} Try again in a moment.", readiness.ASK_AGAIN_SECONDS)


def load_or_start_rebuild(dataset: Dataset) -> Job | None:
    """Load the live run, or return the job that rebuilds it. For a command, which then runs that job itself."""
    if (live := live_run(dataset)) and not _load(live, back_off=False):
        return readiness.start_rebuild(live, retry_now=True)
    return None


def load_with_fallback(run: Run) -> LoadedRun:
    """Load the run's models, or if it has no usable files, those of `run_to_serve`. A request keeps what it got."""
    while not (loaded := _load(run)):
        run = run_to_serve(run.dataset)
    return loaded


def load_run(run: Run) -> LoadedRun:
    """Load this very run's models, for work that is shared out and must not mix two runs."""
    if loaded := _load(run):
        return loaded
    raise Postponed("The models have just been replaced. Try again.", readiness.ASK_AGAIN_SECONDS)


def _load(run: Run, *, in_use: bool = True, back_off: bool = True) -> LoadedRun | None:
    """Load the run's models, or return None if it has no usable files. Finding that out marks it, for every process."""
    if not run.is_servable:
        return None
    try:
        return loaded_runs.get(run, in_use)
    except (Damaged, store.Incompatible):
        loaded_runs.drop(run.dataset_id)
        readiness.mark_damaged(run, back_off=back_off)
        return None


def keep_warm(refresh_overlays: bool = False) -> None:
    """Load, before anyone waits for them, the live runs of the data sets in use, and of the latest trained if they fit.

    With `refresh_overlays` it also takes in new rows, so that a request finds only the last few seconds' waiting.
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
            _warm(run, refresh_overlays)
    finally:
        _warming.release()


def _warm(run: Run, refresh_overlays: bool) -> None:
    """Load one run, and log any failure, so that one data set's trouble does not keep the others cold."""
    try:
        if not (loaded := _load(run, in_use=False)):
            return
        if not loaded.is_warm:
            loaded.is_warm = True
            warm_up(loaded.models)
        if refresh_overlays:
            loaded.refresh_overlay(run.dataset)
    except Postponed as reason:
        logger.warning("%s", reason)
    except Exception:
        logger.exception("%s could not be loaded or brought up to date.", run)
