"""The plain facts behind a recommendation, for its reason."""

import numpy as np

from locpromo.engine.geo import distances_km
from locpromo.engine.kernels import kernel
from locpromo.engine.recommend.accumulator import SparseAccumulator, enter, start_person
from locpromo.engine.recommend.factors import LORE_COLUMNS, WEIGHT, add_sequence
from locpromo.engine.recommend.network_view import NetworkView
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.sparse_rows import SparseRows, keys_of, row


def predecessors(query: CompiledQuery, decay: float, person: int, venues: np.ndarray) -> np.ndarray:
    """Find for each of (venues,) the person's place that adds most to its sequential probability, or -1."""
    accumulator = SparseAccumulator.empty(len(query.network.lat), LORE_COLUMNS)
    return _predecessors(accumulator, keys_of(query.network.trails, person), query.transitions, decay, venues)


def friends_who_went(view: NetworkView, person: int, venues: np.ndarray) -> np.ndarray:
    """Count the person's friends who have been to each of some distinct (venues,)."""
    return _count_visitors(SparseAccumulator.empty(len(view.lat)), view.trails, keys_of(view.friends, person), venues)


def friends_phrase(count: int) -> str:
    """Say how many friends have been to a venue."""
    return "a friend has been here" if count == 1 else f"{count:,} friends have been here"


def nearest_place(view: NetworkView, person: int, venues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find for each of (venues,) the closest one that the person has been to, and its distance in km."""
    places = np.unique(keys_of(view.trails, person))
    nearest = places[np.einsum("vx,px->vp", view.points[venues], view.points[places]).argmax(axis=1)]
    return nearest, distances_km(view.points[nearest], view.points[venues])


@kernel
def _predecessors(
    accumulator: SparseAccumulator, trail: np.ndarray, transitions: SparseRows, decay: float, venues: np.ndarray
) -> np.ndarray:
    """Find the venue of a (check-ins,) trail that leads most strongly to each of (venues,), or -1."""
    places = start_person(accumulator, trail)
    add_sequence(accumulator, trail, transitions, decay)
    best, most = np.full(len(venues), -1, np.int32), np.zeros(len(venues))
    for place in range(places):
        successors, counts = row(transitions, np.int64(accumulator.members[place]))
        outgoing = counts.sum()
        for at, successor in enumerate(successors):
            added = accumulator.sums[place, WEIGHT] * counts[at] / outgoing
            for index in range(len(venues)):
                if venues[index] == successor and added > most[index]:
                    best[index], most[index] = accumulator.members[place], added
    return best


@kernel
def _count_visitors(
    accumulator: SparseAccumulator, trails: SparseRows, people: np.ndarray, venues: np.ndarray
) -> np.ndarray:
    """Count how many of (people,) have been to each of some distinct (venues,)."""
    visitors, latest = np.zeros(len(venues), np.int64), np.zeros(len(venues), np.int64)
    for venue in venues:
        enter(accumulator, venue)
    for at, person in enumerate(people):
        for venue in keys_of(trails, person):
            index = accumulator.slots[venue] - 1
            if index >= 0 and latest[index] <= at:
                visitors[index] += 1
                latest[index] = at + 1
    return visitors
