"""What a data set has gained, corrected or lost since a run was trained, laid over the run's network."""

import threading

from apps.datasets.models import Dataset
from apps.training.delta import read_delta
from apps.training.models import Run
from locpromo.engine.network import Network
from locpromo.engine.recommend import LiveOverlay


class Overlay:
    """Keeps one run's `LiveOverlay` up to date with the database."""

    def __init__(self, run: Run, network: Network) -> None:
        self._run, self._network = run, network
        self._catching_up = threading.Lock()
        self._live: LiveOverlay | None = None
        self._version, self._high_water_marks = run.data_version, run.high_water_marks

    def is_behind(self, dataset: Dataset) -> bool:
        """Tell whether the data set has changes that are not laid over yet."""
        return dataset.version > self._version

    def as_of(self, dataset: Dataset) -> LiveOverlay | None:
        """Catch up with the data set's version and return the overlay, or None if nothing changed since training."""
        with self._catching_up:
            if self.is_behind(dataset):
                self._catch_up(dataset)
            return self._live

    def _catch_up(self, dataset: Dataset) -> None:
        delta = read_delta(dataset, self._network, self._version, self._high_water_marks)
        live = self._live or LiveOverlay(self._network)
        # Should feeding fail half-way, the next request starts again from the run.
        self._live, self._version, self._high_water_marks = None, self._run.data_version, self._run.high_water_marks
        self._live = delta.apply_to(live)
        self._version, self._high_water_marks = dataset.version, dataset.high_water_marks
