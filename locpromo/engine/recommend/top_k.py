"""Keeping the k highest scores."""

from typing import NamedTuple, Self

import numpy as np

from locpromo.engine.kernels import helper


class Lists(NamedTuple):
    """A ranked list of venues for each of some people."""

    venues: np.ndarray  # (people, k) int32, best first; -1 where there are no more venues to give
    scores: np.ndarray  # (people, k) the model's own score, which is 0 for a filled entry
    filled: np.ndarray  # (people, k) bool: not from the model's own positive scores

    @classmethod
    def empty(cls, people: int, k: int) -> Self:
        """Make lists with every place still open."""
        return cls(np.full((people, k), -1, np.int32), np.zeros((people, k)), np.ones((people, k), bool))


class TopK(NamedTuple):
    """One list in the making, best first. Open places hold -1 and 0, so `scores[-1]` is the score to beat."""

    venues: np.ndarray  # (k,) int32
    scores: np.ndarray  # (k,)


@helper
def push(top: TopK, venue: int, score: float) -> None:
    """Put a venue in its place if its score is positive and among the highest. The lower number wins a tie."""
    (venues, scores), place = top, len(top.venues)
    while place and (score > scores[place - 1] or (score == scores[place - 1] and venue < venues[place - 1])):
        if place < len(venues):
            venues[place], scores[place] = venues[place - 1], scores[place - 1]
        place -= 1
    if place < len(venues):
        venues[place], scores[place] = venue, score


@helper
def quickselect(members: np.ndarray, values: np.ndarray, count: int, k: int) -> int:
    """Move the k highest of the first `count` values to the front, in no order, and their members with them.

    Returns how many that is. It beats `push` where k is large and order does not matter.
    """
    low, high = 0, count - 1
    while low < k <= high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                members[left], members[right] = members[right], members[left]
                left, right = left + 1, right - 1
        low, high = (low, right) if k <= right else (left, high)
    return min(count, k)
