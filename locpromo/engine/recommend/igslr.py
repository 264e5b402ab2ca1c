"""iGSLR: the social factor times a kernel estimate of the distances that a person covers."""

import math

import numpy as np

from locpromo.engine.kernels import kernel
from locpromo.engine.recommend.accumulator import SCORE, SparseAccumulator, start_person
from locpromo.engine.recommend.evidence import friends_phrase, friends_who_went
from locpromo.engine.recommend.factors import LORE_COLUMNS, SOCIAL, add_social, km_between
from locpromo.engine.recommend.filters import passes
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.recommender import Reason, Recommender
from locpromo.engine.recommend.selection import select_from_accumulator
from locpromo.engine.recommend.sparse_rows import keys_of
from locpromo.engine.recommend.top_k import Lists, TopK
from locpromo.engine.store import stored

MIN_BANDWIDTH_KM = 0.1
SILVERMAN_FACTOR = 1.06
STEPS_PER_BANDWIDTH = 32  # of the grid
TAIL_BANDWIDTHS = 8  # beyond which the kernel counts as 0


@stored("igslr")
class Igslr(Recommender):
    """Scores a venue that friends have been to by how usual its distances from the person's places are."""

    def describe(self) -> dict[str, str]:
        """Say what the geographical factor rests on."""
        return {"Geography": "the distances between each person's own venues"}

    def rank(self, query: CompiledQuery, lists: Lists) -> None:
        """List the best of the venues that friends have been to."""
        _rank(query, SparseAccumulator.empty(len(query.network.lat), LORE_COLUMNS), lists)

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """Say how many friends have been to each venue."""
        counts = friends_who_went(query.network, person, venues)
        return [Reason(f"{friends_phrase(count).capitalize()}, and it is a usual distance away.") for count in counts]


@kernel
def _density(points: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, float]:
    """Estimate the density of the distances between (places,) on a grid. Return it and the grid's step in km.

    The estimate is Gaussian, with Silverman's bandwidth. Without the grid, its cost would be cubic in the places.
    """
    pairs, total, squares, longest = len(places) * (len(places) - 1) / 2, 0.0, 0.0, 0.0
    for a in range(len(places)):
        for b in range(a):
            km = km_between(points, places[a], places[b])
            total, squares, longest = total + km, squares + km * km, max(longest, km)
    deviation = math.sqrt(max(squares / pairs - (total / pairs) ** 2, 0.0))
    bandwidth = max(SILVERMAN_FACTOR * deviation * pairs**-0.2, MIN_BANDWIDTH_KM)
    step, reach = bandwidth / STEPS_PER_BANDWIDTH, STEPS_PER_BANDWIDTH * TAIL_BANDWIDTHS
    mass = np.zeros(int(longest / step) + 2)
    for a in range(len(places)):
        for b in range(a):
            at = km_between(points, places[a], places[b]) / step
            mass[int(at)] += 1 - at % 1
            mass[int(at) + 1] += at % 1
    bell, density = np.empty(reach + 1), np.zeros(len(mass) + reach)
    for gap in range(reach + 1):
        bell[gap] = math.exp(-0.5 * (gap / STEPS_PER_BANDWIDTH) ** 2) / (math.sqrt(2 * math.pi) * bandwidth * pairs)
    for centre in range(len(mass)):
        if mass[centre]:
            for cell in range(max(centre - reach, 0), centre + reach + 1):
                density[cell] += mass[centre] * bell[abs(cell - centre)]
    return density, step


@kernel
def _rank(query: CompiledQuery, accumulator: SparseAccumulator, lists: Lists) -> None:
    """Score each person's candidates by social factor × the mean density of their distances, and list the best."""
    view, sums = query.network, accumulator.sums
    for at, person in enumerate(query.people):
        count = start_person(accumulator, keys_of(view.trails, person))
        add_social(accumulator, view, person)
        if count < 2 or accumulator.size[0] == count:
            continue
        places = accumulator.members[:count]
        density, step = _density(view.points, places)
        for position in range(count, accumulator.size[0]):
            venue, total = accumulator.members[position], 0.0
            if passes(query.filter, np.int64(venue)):
                for place in places:
                    cell = km_between(view.points, place, venue) / step
                    if cell < len(density) - 1:
                        total += density[int(cell)] * (1 - cell % 1) + density[int(cell) + 1] * (cell % 1)
                sums[position, SCORE] = sums[position, SOCIAL] * total / count
        select_from_accumulator(query.filter, accumulator, TopK(lists.venues[at], lists.scores[at]))
