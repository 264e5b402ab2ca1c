"""Whether an offer brought extra visitors: a paired, cluster-randomised experiment.

Seeds who know each other form a circle with their friends. Circles of a like size are paired, and a coin holds one of
each pair back. All else is settled before the coins are thrown, so the two arms are exchangeable.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from locpromo.engine.report import Estimate

ERROR_RATE = 0.05  # how often an interval may miss
POWER = 0.8
FEWEST_PAIRS = 6  # five coins fall one way, or the other, once in 16 times: too often for a 95% interval
NOISE_VISITORS = 1.5  # visitors: the standard deviation of the noise that hides any one person's visit
SUBSETS = 2047
LIFTS = (5, 10, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500, 750, 1000)


@dataclass(frozen=True)
class Circle:
    """A cluster of people who are invited or held back together."""

    seeds: np.ndarray
    people: np.ndarray  # the seeds, and those of their friends who know no seed of another circle


def pair_circles(friends: sp.csr_array, seeds: np.ndarray, removed: np.ndarray) -> list[Circle]:
    """Group seeds into circles: 0 and 1 are a pair, 2 and 3 the next, and so on.

    Nobody in one is a friend of another's seed.
    A seed who is in none takes no part, and is simply invited: a hub who would tie too many together, or the largest
    circle of an odd number. What they bring falls on both arms alike.
    """
    largest = max(2, len(seeds) // 12)
    ties = friends[seeds]
    groups = _merge_overlapping(_untangle(ties[:, seeds].toarray() > 0, largest), ties, largest)
    reached = [np.unique(ties[group].indices) for group in groups]
    known_by = np.bincount(np.concatenate([np.zeros(0, int), *reached]), minlength=friends.shape[0])
    known_by[seeds] = known_by[removed] = 0
    circles = [
        Circle(seeds[group], np.r_[seeds[group], around[known_by[around] == 1]])
        for group, around in zip(groups, reached, strict=True)
    ]
    circles.sort(key=lambda circle: len(circle.people))
    return circles[: len(circles) // 2 * 2]


def _untangle(tied: np.ndarray, largest: int) -> list[list[int]]:
    """Find the connected groups of seeds, once each that is too large has given up its best-connected."""
    from scipy.sparse.csgraph import connected_components

    kept = np.arange(len(tied))
    while True:
        among = tied[np.ix_(kept, kept)]
        count, label = connected_components(sp.csr_array(among), directed=False)
        tangled = np.bincount(label)[label] > largest
        if not tangled.any():
            return [kept[label == group].tolist() for group in range(count)]
        kept = np.delete(kept, np.argmax(among.sum(axis=1) * tangled))


def _merge_overlapping(groups: list[list[int]], ties: sp.csr_array, largest: int) -> list[list[int]]:
    """Join groups that have most of their friends in common, who would otherwise count for neither."""
    merged: list[tuple[list[int], set[int]]] = []
    for group in groups:
        around = set(ties[group].indices.tolist())
        for other, theirs in merged:
            if len(other) + len(group) <= largest and 2 * len(around & theirs) > max(len(around), len(theirs)):
                other.extend(group)
                theirs.update(around)
                break
        else:
            merged.append((group, around))
    return [group for group, _ in merged]


def hold_back(pairs: int, random: np.random.Generator) -> np.ndarray:
    """Toss a coin for each pair, and mark the circles that lose in a (circles,) mask."""
    first = random.random(pairs) < 0.5
    return np.column_stack([first, ~first]).ravel()


def pair_differences(
    visitors: np.ndarray, earlier: np.ndarray, held_back: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Count how many more visitors than usual each invited circle had than the other, as (pairs,) with noise.

    `visitors` is (circles,), and `earlier` (circles, periods) for periods of the same length before the campaign.
    """
    pairs = len(visitors) // 2
    signed = (visitors - earlier.mean(axis=1)) * np.where(held_back, -1, 1)
    return signed.reshape(pairs, 2).sum(axis=1) + _noise(pairs, random)


def _noise(pairs: int, random: np.random.Generator, *times: int) -> np.ndarray:
    return random.normal(0, NOISE_VISITORS / np.sqrt(pairs), (*times, pairs))


def estimate(by_pair: np.ndarray) -> Estimate:
    """Estimate the extra visitors over all pairs, of one campaign or of many, with a 95% interval.

    With no effect, each difference was as likely to have the other sign. The interval inverts that test: its ends are
    order statistics of the means of subsets (Hartigan's typical values). It assumes no distribution.
    """
    if len(by_pair) < FEWEST_PAIRS:
        return Estimate(None)
    low, high = _interval(by_pair)
    return Estimate(float(by_pair.sum()), float(low), float(high))


def _interval(by_pair: np.ndarray) -> np.ndarray:
    """Find the (2, ...) ends of the interval of the total, from (..., pairs) differences."""
    pairs = by_pair.shape[-1]
    if 2**pairs - 1 <= SUBSETS:
        subsets = np.arange(1, 2**pairs)[:, None] >> np.arange(pairs) & 1
    else:
        subsets = np.random.default_rng(0).integers(0, 2, (SUBSETS, pairs))
        subsets = subsets[subsets.any(axis=1)]
    totals = np.sort(by_pair @ (subsets.T * (pairs / subsets.sum(axis=1))), axis=-1)
    outside = int(ERROR_RATE / 2 * (len(subsets) + 1))
    return np.array([totals[..., outside - 1], totals[..., -outside]])


def minimum_detectable(sizes: np.ndarray, earlier: np.ndarray) -> int | None:
    """Find the smallest of `LIFTS`, in visitors, that four campaigns in five would tell from none, or else None.

    It simulates circles of these `sizes` that vary as they did `earlier`, and whose people are all as easily moved.
    """
    pairs, periods, trials = len(sizes) // 2, earlier.shape[1], 200
    if pairs < FEWEST_PAIRS:
        return None
    random = np.random.default_rng(0)
    spread = np.sqrt((earlier.var(axis=1, ddof=1) * (1 + 1 / periods)).reshape(pairs, 2).sum(axis=1))
    chance_alone = random.normal(0, spread, (trials, pairs)) + _noise(pairs, random, trials)
    invited = np.where(random.random((trials, pairs)) < 0.5, sizes[::2], sizes[1::2])
    movable = (sizes - earlier.mean(axis=1)).sum() / 2
    for lift in LIFTS:
        if lift > movable:
            break
        extra = random.binomial(invited, 2 * lift / sizes.sum())
        if np.mean(_interval(chance_alone + extra)[0] > 0) >= POWER:
            return lift
    return None
