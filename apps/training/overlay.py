"""What a data set has gained, corrected or lost since a run was trained, laid over the run's network."""

import threading

from apps.datasets.models import Dataset
from apps.training.models import Run
from apps.training.news import arrivals, feed
from locpromo.engine.network import Network
from locpromo.engine.recommend import Live


class Overlay:
    def __init__(self, run: Run, network: Network) -> None:
        self._run, self._network = run, network
        self._catching_up = threading.Lock()
        self._live: Live | None = None
        self._version, self._marks = run.data_version, run.marks

    def is_behind(self, dataset: Dataset) -> bool:
        return dataset.version > self._version

    def as_of(self, dataset: Dataset) -> Live | None:
        """All changes up to the data set's version at least, or None if it is unchanged since training."""
        with self._catching_up:
            if self.is_behind(dataset):
                self._catch_up(dataset)
            return self._live

    def _catch_up(self, dataset: Dataset) -> None:
        news = arrivals(dataset, self._network, self._version, self._marks)
        live = self._live or Live(self._network)
        # Should feeding fail half-way, the next request starts again from the run.
        self._live, self._version, self._marks = None, self._run.data_version, self._run.marks
        self._live, self._version, self._marks = feed(live, news), dataset.version, dataset.marks
