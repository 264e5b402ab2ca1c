"""Scratch space for one person at a time, whose cost follows the venues touched and not all venues."""

from typing import NamedTuple, Self

import numpy as np

from locpromo.engine.kernels import helper

VISITS, SCORE = 0, 1  # the first columns of `sums`: the person's own check-ins, and a scorer's result


class SparseAccumulator(NamedTuple):
    """A sparse set of venues, or of people, with a row of sums for each member."""

    slots: np.ndarray  # (venues,) a member's position + 1, or 0
    members: np.ndarray  # (venues,) in order of entry
    sums: np.ndarray  # (venues, columns) by position
    size: np.ndarray  # (1,) the number of members
    visited: np.ndarray  # (1,) how many of the first members are the person's own places; the rest are candidates

    @classmethod
    def empty(cls, venues: int, columns: int = SCORE + 1) -> Self:
        """Make one with room for this many members."""
        slots, members = np.zeros(venues, np.int32), np.empty(venues, np.int32)
        return cls(slots, members, np.empty((venues, columns)), np.zeros(1, int), np.zeros(1, int))


@helper
def enter(accumulator: SparseAccumulator, venue: int) -> int:
    """Find a venue's position, first adding it with sums of zero if it is no member yet."""
    position = accumulator.slots[venue] - 1
    if position < 0:
        position = accumulator.size[0]
        accumulator.size[0] = accumulator.slots[venue] = position + 1
        accumulator.members[position] = venue
        for column in range(accumulator.sums.shape[1]):
            accumulator.sums[position, column] = 0
    return position


@helper
def clear(accumulator: SparseAccumulator) -> None:
    """Remove every member."""
    for position in range(accumulator.size[0]):
        accumulator.slots[accumulator.members[position]] = 0
    accumulator.size[0] = 0


@helper
def start_person(accumulator: SparseAccumulator, trail: np.ndarray) -> int:
    """Start again with the distinct venues of a (check-ins,) trail as members, latest first. Return how many."""
    clear(accumulator)
    for at in range(len(trail) - 1, -1, -1):
        accumulator.sums[enter(accumulator, trail[at]), VISITS] += 1
    accumulator.visited[0] = accumulator.size[0]
    return accumulator.size[0]


@helper
def is_visited(accumulator: SparseAccumulator, venue: int) -> bool:
    """Tell whether a venue is one of the person's own places."""
    return 0 < accumulator.slots[venue] <= accumulator.visited[0]
