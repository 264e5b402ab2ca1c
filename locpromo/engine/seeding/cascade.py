"""The independent cascade on a CSR array of chances: the first hop exactly, and later hops by simulation."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from locpromo.engine.kernels import kernel
from locpromo.engine.sparse import Csr

SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)
MIN_WORLDS, MAX_WORLDS, SIMULATED_FOLLOWERS = 200, 5000, 50_000  # a world is one simulation


def kernel_graph(graph: sp.csr_array) -> Csr:
    """Convert a people × people graph of chances to the types that the kernels are compiled for."""
    return Csr(np.asarray(graph.indptr, np.int64), np.asarray(graph.indices, np.int32), np.asarray(graph.data, float))


@dataclass(frozen=True)
class Spread:
    """The followers that a list of seeds brings."""

    totals: np.ndarray  # (seeds,) expected followers of the seeds so far
    first_hop: np.ndarray  # (seeds,) those of them who follow a seed directly
    outcomes: np.ndarray  # (worlds,) the followers of all the seeds in each simulation
    chance: np.ndarray  # (people,) of following; 0 for seeds


def spread(graph: sp.csr_array, seeds: np.ndarray, take_up: float = 1.0, random_seed: int = 0) -> Spread:
    """Estimate the followers of distinct seeds, each of whom comes with chance `take_up`. Seeds are no followers.

    The totals of a list's beginning do not depend on its end.
    """
    seeds, rows = np.asarray(seeds, np.int64), kernel_graph(graph)
    key = np.random.SeedSequence(random_seed).generate_state(1, np.uint64)[0]
    first_size = _simulate(rows, seeds[:1], 1.0, 32, key)[1].mean()
    worlds = int(np.clip(SIMULATED_FOLLOWERS / (1 + first_size), MIN_WORLDS, MAX_WORLDS))  # big cascades vary less
    later, outcomes, reached_later = _simulate(rows, seeds, float(take_up), worlds, key)
    first_hop, missed = _first_hop(rows, seeds, float(take_up))
    chance = np.minimum(1 - missed + reached_later / worlds, 1)
    chance[seeds] = 0
    return Spread(first_hop + later / worlds, first_hop, outcomes, chance)


@kernel
def uniform(key: np.uint64, counter: int) -> float:
    """Draw number `counter` of the SplitMix64 stream `key`, in (0, 1). Asking again gives the same number."""
    bits = key + np.uint64(counter) * SPLITMIX_STEP
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def first_beyond(ascending: np.ndarray, low: int, high: int, value: float) -> int:
    """Find the first position from `low` that holds more than `value`, or `high`."""
    return low + int(np.searchsorted(ascending[low:high], value, side="right"))


@kernel
def next_live(line: np.ndarray, edge: int, end: int, draw: float) -> int:
    """Draw the next live edge after the live `edge` in a row that stops at `end`, or `end`."""
    position = line[edge] - math.log(draw)
    return end if position >= line[end - 1] else first_beyond(line, edge + 1, end, position)


@kernel
def _lay_out(chance: np.ndarray, line: np.ndarray, first: int, end: int) -> float:
    """Lay a row's edges end to end in `line`, each as long as −log(1 − chance). Returns the chance that any is live.

    The edges hit by a Poisson process along that line are live independently, each with its own chance. Drawing them
    costs time for the live edges only, which is what makes tiny chances cheap.
    """
    total = 0.0
    for edge in range(first, end):
        total -= math.log1p(-min(chance[edge], 1 - 1e-15))
        line[edge] = total
    return -math.expm1(-total)


@kernel
def _first_hop(graph: Csr, seeds: np.ndarray, take_up: float) -> tuple[np.ndarray, np.ndarray]:
    """Sum 1 − Π_u (1 − p_uv) over those who are not seeds: (seeds,) sums so far, and (people,) final products."""
    start, target, chance = graph
    missed = np.ones(len(start) - 1)
    totals, total = np.zeros(len(seeds)), 0.0
    for rank, seed in enumerate(seeds):
        total -= 1 - missed[seed]
        missed[seed] = 0
        for edge in range(start[seed], start[seed + 1]):
            gained = missed[target[edge]] * chance[edge] * take_up
            missed[target[edge]] -= gained
            total += gained
        totals[rank] = max(total, 0.0)
    return totals, missed


@kernel
def _simulate(
    graph: Csr, seeds: np.ndarray, take_up: float, worlds: int, key: np.uint64
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulate the cascade `worlds` times, and count followers in three ways.

    Return (seeds,) those beyond the first hop after each seed, summed over worlds; (worlds,) all followers; and
    (people,) the worlds in which each followed beyond the first hop.

    Each person and edge has its own random number in each world, so an edge is live or not whoever asks.
    """
    start, target, chance = graph
    people = len(start) - 1
    line, any_live = np.empty(len(target)), np.full(people, -1.0)  # filled for those whom a cascade gets to
    later, outcomes, reached_later = np.zeros(len(seeds)), np.zeros(worlds), np.zeros(people)
    # The latest world, from 1, in which each person came, was invited, and was invited or followed a seed directly.
    came, invited, direct = np.zeros(people, np.int32), np.zeros(people, np.int32), np.zeros(people, np.int32)
    queue = np.empty(people + len(seeds), np.int64)
    # Each seed comes in their exact share of the worlds. Were a hub's share left to luck, it would swamp the estimate.
    comings = np.array([int(take_up * worlds + uniform(key, seed)) for seed in seeds], np.int64)
    for world in range(1, worlds + 1):
        person_draws = world * (2 * people + len(target))
        edge_draws = person_draws + 2 * people
        head = tail = followers = indirect = 0
        for rank, seed in enumerate(seeds):
            if came[seed] == world:
                followers -= 1
                indirect -= direct[seed] != world
            invited[seed] = direct[seed] = world
            if uniform(key, person_draws + people + seed) * (worlds - world + 1) < comings[rank]:
                comings[rank] -= 1
                came[seed], queue[tail] = world, seed
                tail += 1
            while head < tail:
                person = queue[head]
                head += 1
                draw, end = uniform(key, person_draws + person), start[person + 1]
                if any_live[person] < 0:
                    any_live[person] = _lay_out(chance, line, start[person], end)
                if draw >= any_live[person]:
                    continue
                edge = first_beyond(line, start[person], end, -math.log1p(-draw))
                while edge < end:
                    friend = target[edge]
                    if came[friend] != world:
                        came[friend], queue[tail] = world, friend
                        tail += 1
                        followers += invited[friend] != world
                        indirect += invited[friend] != world
                    if person == seed and direct[friend] != world:
                        direct[friend] = world
                        indirect -= 1
                    edge = next_live(line, edge, end, uniform(key, edge_draws + edge))
            later[rank] += indirect
        outcomes[world - 1] = followers
        for position in range(tail):
            reached_later[queue[position]] += direct[queue[position]] != world
    return later, outcomes, reached_later
