"""LORE, and the paper's models that use only some of its factors."""

import math
from dataclasses import field
from typing import NamedTuple

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.recommend import factors
from locpromo.engine.recommend.accumulator import SparseAccumulator, start_person
from locpromo.engine.recommend.evidence import friends_phrase, friends_who_went, predecessors
from locpromo.engine.recommend.filters import passes
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.recommender import Reason, Recommender
from locpromo.engine.recommend.sparse_rows import keys_of
from locpromo.engine.recommend.top_k import Lists, TopK, push
from locpromo.engine.recommend.transitions import TransitionGraph, fit_transitions
from locpromo.engine.store import stored

GAP_DAYS = 1.0
DECAY = 0.05


class Variant(NamedTuple):
    """Which of LORE's factors are multiplied."""

    decay: float  # α; infinite for the first-order chain
    sequential: bool
    geosocial: bool


@stored("lore")
class Lore(Recommender):
    """The product of the chosen factors (Equation 15)."""

    graph: TransitionGraph = field(kw_only=True)
    decay: float | None  # α, or None for the first-order chain
    sequential: bool
    geosocial: bool

    def describe(self) -> dict[str, str]:
        """Say what each chosen factor rests on."""
        facts = {}
        if self.sequential:
            counts = self.graph.counts
            facts["Transitions"] = f"{counts.data.sum(dtype=float):,.0f} between {counts.nnz:,} pairs of venues"
            facts["Longest gap in a transition"] = f"{self.graph.max_gap / SECONDS_PER_DAY * 24:g} hours"
            facts["Decay rate"] = "only the latest check-in counts" if self.decay is None else f"{self.decay:g}"
        if self.geosocial:
            facts["People with a friend"] = f"{np.count_nonzero(np.diff(self.network.friends.indptr)):,}"
        return facts

    def rank(self, query: CompiledQuery, lists: Lists) -> None:
        """List the venues with the highest products, and then those that lack one factor."""
        accumulator = SparseAccumulator.empty(len(query.network.lat), factors.LORE_COLUMNS)
        _rank(query, Variant(self._rate, self.sequential, self.geosocial), accumulator, lists)

    def explain(self, query: CompiledQuery, person: int, venues: np.ndarray) -> list[Reason]:
        """Name the place that leads to each venue, and count the friends who have been."""
        before = predecessors(query, self._rate, person, venues)
        reasons = []
        for place, friends in zip(before, friends_who_went(query.network, person, venues), strict=True):
            if self.sequential and place >= 0:
                also = f", and {friends_phrase(friends)}" if self.geosocial and friends else ""
                reasons.append(Reason(f"People come here after {{venue}}{also}.", int(place)))
            else:
                reasons.append(Reason(f"{friends_phrase(friends).capitalize()}."))
        return reasons

    @property
    def _rate(self) -> float:
        return math.inf if self.decay is None else float(self.decay)


def fit_lore(
    training: Training,
    gap_days: float = GAP_DAYS,
    decay: float | None = None,
    sequential: bool = True,
    geosocial: bool = True,
) -> Lore:
    """Count the transitions within `gap_days`. The other factors are worked out when a list is asked for."""
    training.progress(0, "Counting transitions")
    graph = training.once(fit_transitions, gap_days=gap_days)
    return Lore.build(training, graph=graph, decay=decay, sequential=sequential, geosocial=geosocial)


@kernel
def _rank(query: CompiledQuery, variant: Variant, accumulator: SparseAccumulator, lists: Lists) -> None:
    """List positive products first. Then fill with sequence × geography and social × geography, at a score of 0."""
    view, sums = query.network, accumulator.sums
    for at, person in enumerate(query.people):
        trail = keys_of(view.trails, person)
        visited = start_person(accumulator, trail)
        if variant.sequential:
            factors.add_sequence(accumulator, trail, query.transitions, variant.decay)
        if variant.geosocial:
            factors.add_social(accumulator, view, person)
        places, bandwidth = factors.footprint(accumulator, view, person)
        peak = 1 / (2 * math.pi * bandwidth**2) if variant.geosocial else 1.0
        count = 0
        for with_sequence, with_social in ((True, True), (True, False), (False, True)):
            if count == query.k:
                break
            top = TopK(lists.venues[at, count:], lists.scores[at, count:])
            for position in range(visited, accumulator.size[0]):
                sequence, social = sums[position, factors.SEQUENCE], sums[position, factors.SOCIAL]
                if (sequence > 0) != with_sequence or (social > 0) != with_social:
                    continue
                # The score if the density were at its peak. Most venues lose even then, and need no estimate of it.
                score = (sequence if with_sequence else 1.0) * (social if with_social else 1.0) * peak
                venue = np.int64(accumulator.members[position])
                if score >= top.scores[-1] and passes(query.filter, venue):
                    if variant.geosocial:
                        score *= factors.closeness(places, bandwidth, view.lat[venue], view.lon[venue])
                    push(top, venue, score)
            is_filling = with_sequence != variant.sequential or with_social != variant.geosocial
            while count < query.k and lists.venues[at, count] >= 0:
                if is_filling:
                    lists.scores[at, count] = 0
                count += 1
