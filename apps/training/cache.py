"""The runs that this process has in memory. They are few, however many data sets there are."""

import threading
import time
from collections import OrderedDict
from typing import Any

import numpy as np

from apps.datasets.models import Dataset
from apps.training import integrity
from apps.training.models import Run
from apps.training.naming import model_key
from apps.training.overlay import Overlay
from locpromo.engine import catalogue, store
from locpromo.engine.network import Network
from locpromo.engine.recommend import LiveOverlay, Query, recommend_for

RUNS_LOADED = 16
RECHECK_SECONDS = 1


class LoadedRun:
    """One run's models, memory-mapped. Loading raises `integrity.Damaged` or `store.Incompatible`."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._folder = integrity.verified_folder(run)
        self._state, self._checked_at = integrity.stat_digest(self._folder), time.monotonic()
        try:
            self.models: dict[str, Any] = store.load(self._folder)
        except FileNotFoundError:  # a rebuild has just replaced them
            raise integrity.Damaged from None
        self.is_warm = False
        self.network: Network = next(iter(self.models.values())).network
        self._overlay = Overlay(run, self.network)

    def is_intact(self) -> bool:
        """Say whether the files are as they were. A write to a mapped file would change the model in memory too."""
        if time.monotonic() - self._checked_at > RECHECK_SECONDS:
            if integrity.stat_digest(self._folder) != self._state:
                return False
            self._checked_at = time.monotonic()
        return True

    def model(self, task: str, name: str | None) -> Any:
        """Return the task's model of this name, or its default one."""
        return self.models[model_key(self.run, task, name)]

    def live(self, dataset: Dataset) -> LiveOverlay | None:
        """Everything that the data set gained or lost since training, or None if it is unchanged."""
        return self._overlay.as_of(dataset)

    def refresh_overlay(self, dataset: Dataset) -> None:
        """Do now what the next list would wait for. Asking for one brings the transition graph up to date too."""
        if self._overlay.is_behind(dataset) and (live := self.live(dataset)):
            with live.lock:
                someone = int(np.argmax(live.view().homes >= 0))  # one who has not been erased
                recommend_for(self.model(catalogue.RECOMMEND, None), Query(someone, k=1), live)


class RunCache:
    """One run of each of the data sets that were asked about last. A request keeps the one that it was given."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._runs: OrderedDict[int, LoadedRun] = OrderedDict()  # by data set, the one used longest ago first
        self._guard = threading.Lock()
        self._loading: dict[int, threading.Lock] = {}  # by data set, so that one download delays no other

    def get(self, run: Run, in_use: bool = True) -> LoadedRun:
        """Return the run's models, loaded if need be. Unless they are `in_use`, they push no other data set's out."""
        key = run.dataset_id
        with self._loading.setdefault(key, threading.Lock()):
            loaded = self._runs.get(key)
            if not (loaded and loaded.run.token == run.token and loaded.is_intact()):
                loaded = LoadedRun(run)
            with self._guard:
                is_new = key not in self._runs
                self._runs[key] = loaded
                if in_use or is_new:
                    self._runs.move_to_end(key, last=in_use)
                if len(self._runs) > self.size:
                    self._runs.popitem(last=False)
            return loaded

    def dataset_ids(self) -> set[int]:
        """List the data sets that have a run in memory."""
        with self._guard:
            return set(self._runs)

    def drop(self, dataset_id: int) -> None:
        """Let go of a data set's run."""
        with self._guard:
            self._runs.pop(dataset_id, None)


loaded_runs = RunCache(RUNS_LOADED)
