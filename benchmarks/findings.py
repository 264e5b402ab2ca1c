"""What was measured, and how it is printed."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")


@dataclass(frozen=True)
class Finding:
    """One row of results, in words for the terminal and in numbers for the docs."""

    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    costs: Mapping[str, float] = field(default_factory=dict)  # those that should grow no faster than the data
    figures: Mapping[str, float | str] = field(default_factory=dict)  # by column of docs/figures/measurements.toml

    def as_row(self, network: str) -> str:
        """Format the finding as a row under HEADING."""
        return f"| {network} | {self.work} | {self.ours} | {self.peer} | {self.ratio} |"


HEADING = "| Network | Work | locpromo | Peer | Ratio |\n| --- | --- | --- | --- | --- |"


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Run `work` once, and return the seconds that it took and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_of(work: Callable[[], Result], seconds: float = 1) -> tuple[float, Result]:
    """Repeat `work` for `seconds`, and return its quickest try. One try of a millisecond is mostly noise."""
    tries = [timed(work)]
    while sum(took for took, _ in tries) < seconds:
        tries.append(timed(work))
    return min(tries, key=lambda each: each[0])


def growth(smaller: Iterable[Finding], larger: Iterable[Finding], data_ratio: float) -> Iterator[Finding]:
    """Report how each cost grew from one network to another that has `data_ratio` times its data."""
    before = {finding.work: finding.costs for finding in smaller}
    for finding in (finding for finding in larger if finding.costs):
        ratios = {kind: cost / before[finding.work][kind] for kind, cost in finding.costs.items()}
        words = ", ".join(f"{ratio:.3g}× the {kind}" for kind, ratio in ratios.items())
        yield Finding(finding.work, f"{words}, on {data_ratio:.3g}× the data", figures=ratios)


def span(seconds: float) -> str:
    """Format a time in milliseconds or seconds."""
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def as_fast(ours: float, peer: float) -> str:
    """Say how many times as fast as the peer we are, from the two times."""
    return f"{peer / ours:.3g}× as fast"


def duration(work: str, seconds: float) -> Finding:
    """Report one timing."""
    return Finding(work, span(seconds), figures={"seconds": seconds})


def latencies(work: str, seconds: Sequence[float]) -> Finding:
    """Report the 95th percentile and the median of many requests' times."""
    median, p95 = np.percentile(seconds, [50, 95])
    return Finding(work, f"p95 {span(p95)}, median {span(median)}", figures={"p95 seconds": p95})
