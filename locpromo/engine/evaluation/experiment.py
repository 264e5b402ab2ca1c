"""What the registries of experiments hold."""

from collections.abc import Callable
from dataclasses import dataclass

from locpromo.engine.report import Report


@dataclass(frozen=True)
class Experiment:
    """A study beyond one model's accuracy. `run` takes the training on what precedes a cut, everything, and the cut."""

    label: str
    summary: str
    run: Callable[..., Report]
    # What a sweep tries. Its `run` may also be given some of these as `values`, so that workers can share them.
    values: tuple[float, ...] = ()
