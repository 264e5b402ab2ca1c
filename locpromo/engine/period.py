"""Where a network's data begins and ends, whatever a few stray check-ins say."""

import math

import numpy as np

SILENCE_DAYS = 7
EARLY_SILENCE_DAYS = 90  # networks start slowly, and an early check-in makes nothing else look old
OUTAGES = 4  # this many of the longest gaps may be accidents, and say nothing of the network's rhythm


def data_period(days: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
    """Find the first and last day of the data, from distinct day numbers in order, and each day's check-ins.

    Of n check-ins, fewer than √n that a silence cuts off at either end are strays. More than that are a network that
    has resumed. A silence is also over twice the gaps that the network has as a matter of course.
    """
    days, passed = np.asarray(days, np.int64), np.cumsum(counts)
    enough, gaps = max(math.isqrt(int(passed[-1])), 2), np.diff(days)
    early, late = passed[:-1] < enough, passed[-1] - passed[:-1] < enough  # for each gap
    usual = np.sort(gaps[~early & ~late])[-OUTAGES - 1 :]
    if not len(usual) and passed[-1] < 2 * enough:  # too few to tell the strays from the rest
        return int(days[0]), int(days[-1])
    unusual = gaps > 2 * (usual[0] if len(usual) else 0)
    first = days[1:][early & unusual & (gaps > EARLY_SILENCE_DAYS)].max(initial=days[0])
    last = days[:-1][late & unusual & (gaps > SILENCE_DAYS)].min(initial=days[-1])
    return int(first), int(last)
