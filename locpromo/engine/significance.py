"""How far chance alone moves a count: exact permutation tests, with no sampling."""

import numpy as np
from scipy import fft


def chance_range(counts: np.ndarray, tail: float) -> tuple[int, int]:
    """Find the least and the most that one slot's total comes to by chance.

    `counts` is (units, slots), such as people by day of the week. Under chance each unit's counts are dealt to the
    slots at random, so that one unit's many visits move together. A total falls below the range with a probability of
    at most `tail`, and above it likewise.
    """
    slots, most = counts.shape[1], int(counts.max(axis=1, initial=0).sum())
    size = fft.next_fast_len(most + 1, real=True)
    # The total is a sum of independent draws, one from each row, so their distributions' transforms multiply.
    spectrum = np.ones(size // 2 + 1, complex)
    for row, repeats in zip(*np.unique(np.sort(counts, axis=1), axis=0, return_counts=True), strict=True):
        spectrum *= fft.rfft(np.bincount(row) / slots, size) ** repeats
    at_most = np.cumsum(fft.irfft(spectrum, size))
    return int(np.argmax(at_most > tail)), int(np.argmax(at_most >= 1 - tail))


def counts_by(units: np.ndarray, slot: np.ndarray, slots: int) -> np.ndarray:
    """Count events into a (distinct units, slots) table. `units` and `slot` are (events,)."""
    distinct, unit = np.unique(units, return_inverse=True)
    return np.bincount(unit * slots + slot, minlength=len(distinct) * slots).reshape(-1, slots)


def clear_leader(counts: dict[str, float], at_least: int, error_rate: float) -> str | None:
    """Name the group with the most people, if chance does not explain its lead over a runner-up of `at_least`.

    A two-sided test against the runner-up allows for having picked the largest of any number of groups.
    """
    if not counts:
        return None
    most, *others = sorted(map(int, counts.values()), reverse=True)
    either = np.tile([0, 1], (most + max([at_least, *others]), 1))
    return max(counts, key=counts.__getitem__) if most > chance_range(either, error_rate / 2)[1] else None
