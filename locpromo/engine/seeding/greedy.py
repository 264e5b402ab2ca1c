"""Greedy seed selection under the independent cascade, on a CSR array of chances.

Nothing is sampled, so tiny chances are told apart with no noise. Each person has a chance of having been reached, and a
rise in it is passed along their edges as if all who might bring a friend did so independently (the mean field).
That is exact for the first hop, and for any depth at which paths do not meet.
"""

import heapq
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from locpromo.engine.kernels import helper, kernel
from locpromo.engine.seeding.cascade import kernel_graph

MIN_EDGE_GAIN = 0.001  # a trial passes a rise on if each edge would add this share of the gain so far
LATER_HOPS_FACTOR = 1.4  # otherwise the rise counts for this many times its next hop
PASSING_SHARE = 0.0002  # between picks, rises wait until they add up to this share of the followers so far
MIN_PASSED, MAX_WAITING = 0.01, 0.08  # but within these bounds
FREE_EDGES = 20_000  # too few to be worth saving
UNTRIED = -1


class MeanField(NamedTuple):
    """The graph, and where the seeds so far have got to. Each of the last three is (people,)."""

    start: np.ndarray
    target: np.ndarray
    chance: np.ndarray
    missed: np.ndarray  # the chance of being neither a seed nor a follower
    waiting: np.ndarray  # how much of the chance of being one has not been passed on
    next_hop: np.ndarray  # Σ_v p_uv·missed_v, as of the last time that the person passed something on


class Scratch(NamedTuple):
    """Room for one trial. Each is (people + 1,)."""

    queue: np.ndarray
    parent: np.ndarray
    was_missed: np.ndarray  # 0 for those whom the trial has not reached


def choose_seeds(
    graph: sp.csr_array, k: int, candidates: np.ndarray | None = None, pinned: np.ndarray | tuple[int, ...] = ()
) -> np.ndarray:
    """Choose up to k seeds in order, the distinct `pinned` first. `graph[u, v]` is the chance that v follows u.

    Ties go to the earlier candidate. The picks for a smaller k are the beginning of those for a larger one.
    """
    people = graph.shape[0]
    candidates = np.arange(people) if candidates is None else np.asarray(candidates, np.int64)
    # Candidates wait in order of their expected paths, which count a follower once for each way of reaching them.
    paths = next_hop = graph @ np.ones(people)
    for _ in range(np.clip(FREE_EDGES // (graph.nnz + 1), 2, 20)):
        paths = graph @ (1 + paths)
    field = MeanField(*kernel_graph(graph), np.ones(people), np.zeros(people), next_hop)
    scratch = Scratch(np.empty(people + 1, np.int32), np.empty(people + 1, np.int32), np.zeros(people + 1))
    return _pick(field, scratch, candidates, paths, np.asarray(pinned, np.int64), k)


@kernel
def _pick(
    field: MeanField, scratch: Scratch, candidates: np.ndarray, paths: np.ndarray, pinned: np.ndarray, k: int
) -> np.ndarray:
    """Pick up to k people, `pinned` first. `paths` is (people,), each one's gain as it is taken to be until tried.

    This is lazy greedy (Leskovec et al.): gains only fall, so only the leader's old gain needs trying again.
    """
    heap = [(-paths[person], place, UNTRIED) for place, person in enumerate(candidates)]
    heapq.heapify(heap)
    picks, taken = np.empty(k, np.int64), np.zeros(len(paths), np.bool_)
    followers = 0.0
    for rank in range(k):
        best, best_gain = -1, -np.inf
        if rank < len(pinned):
            best, best_gain = pinned[rank], _marginal_gain(field, scratch, pinned[rank])[0]
        # When one cascade takes in most of the graph, nearly everyone is as good as the best. Trying all is no use.
        edges_left = 2 * len(field.target) + FREE_EDGES
        while rank >= len(pinned) and len(heap) and edges_left > 0:
            loss, place, tried_at = heapq.heappop(heap)
            person = candidates[place]
            if taken[person]:
                continue
            if tried_at == rank:
                best, best_gain = person, -loss
                break
            gain, edges = _marginal_gain(field, scratch, person)
            heapq.heappush(heap, (-gain, place, rank))
            edges_left -= edges
            if gain > best_gain:
                best, best_gain = person, gain
        if best < 0:
            return picks[:rank]
        picks[rank], taken[best] = best, True
        followers += max(best_gain, 0)
        _add_seed(field, scratch.queue, best, min(max(PASSING_SHARE * followers, MIN_PASSED), MAX_WAITING))
    return picks


@helper
def _share_won(chance: float, rise: float, passed: float) -> float:
    """Work out how far an edge's factor in `missed` falls, from 1 − chance·passed, as `rise` more is passed on."""
    return min(chance * rise / max(1 - chance * passed, 1e-12), 1.0)


@helper
def _marginal_gain(field: MeanField, scratch: Scratch, seed: int) -> tuple[float, int]:
    """Count the followers that a seed would add, and the edges that it took to find out. Leave `field` as it was.

    It goes breadth first. Each person passes their rise on once, and never back to where it came from.
    """
    start, target, chance, missed, _, next_hop = field
    queue, parent, was_missed = scratch
    followed = 1 - missed[seed]  # a seed counts as a follower no more
    queue[0], parent[seed], was_missed[seed], missed[seed] = seed, -1, missed[seed], 0
    head, tail, edges, won, guessed = 0, 1, 0, 0.0, 0.0
    while head < tail:
        person = queue[head]
        head += 1
        rise, degree = was_missed[person] - missed[person], start[person + 1] - start[person]
        if rise * next_hop[person] <= MIN_EDGE_GAIN * won * degree:
            guessed += rise * next_hop[person]
            continue
        edges += degree
        passed, came_from = 1 - was_missed[person], parent[person]
        for edge in range(start[person], start[person + 1]):
            friend = target[edge]
            gained = missed[friend] * _share_won(chance[edge], rise, passed)
            if gained <= 0 or friend == came_from:
                continue
            if not was_missed[friend]:
                queue[tail], parent[friend], was_missed[friend] = friend, person, missed[friend]
                tail += 1
            missed[friend] -= gained
            won += gained
    for place in range(tail):
        person = queue[place]
        missed[person], was_missed[person] = was_missed[person], 0
    return won + LATER_HOPS_FACTOR * guessed - followed, edges


@helper
def _add_seed(field: MeanField, ring: np.ndarray, seed: int, least: float) -> None:
    """Make someone a seed, and pass the rises on until all that wait are below `least`, which must never fall."""
    start, target, chance, missed, waiting, next_hop = field
    waiting[seed] += missed[seed]
    ring[0], missed[seed] = seed, 0
    head, tail = 0, 1
    while head != tail:
        person = ring[head]
        head = (head + 1) % len(ring)
        rise, waiting[person], left = waiting[person], 0, 0.0
        passed = 1 - missed[person] - rise
        for edge in range(start[person], start[person + 1]):
            friend = target[edge]
            gained = missed[friend] * _share_won(chance[edge], rise, passed)
            if waiting[friend] < least <= waiting[friend] + gained:
                ring[tail] = friend
                tail = (tail + 1) % len(ring)
            missed[friend] -= gained
            waiting[friend] += gained
            left += chance[edge] * missed[friend]
        next_hop[person] = left
