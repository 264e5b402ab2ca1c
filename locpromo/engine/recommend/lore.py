"""LORE, and the paper's models that use only some of its factors."""

import math
from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.recommend.atlas import Atlas, fit_atlas
from locpromo.engine.recommend.evidence import friends_phrase, friends_who_went, predecessors
from locpromo.engine.recommend.factors import COLUMNS, SEQUENCE, SOCIAL, add_sequence, add_social, closeness, footprint
from locpromo.engine.recommend.filters import Sieve, passes
from locpromo.engine.recommend.recommender import Lists, Reason, Request
from locpromo.engine.recommend.rows import Rows, row
from locpromo.engine.recommend.scene import Scene, fit_homes
from locpromo.engine.recommend.tally import Tally, begin, new_tally, offer
from locpromo.engine.recommend.transitions import TransitionGraph, fit_transitions
from locpromo.engine.store import stored

GAP_DAYS = 1.0
DECAY = 0.05


@stored("lore")
@dataclass(frozen=True, eq=False)
class Lore:
    """The product of the chosen factors (Equation 15)."""

    network: Network
    homes: np.ndarray
    atlas: Atlas
    graph: TransitionGraph
    decay: float | None  # α, or None for the first-order chain
    sequential: bool
    geosocial: bool

    def facts(self) -> dict[str, str]:
        facts = {}
        if self.sequential:
            counts = self.graph.counts
            facts["Transitions"] = f"{counts.data.sum(dtype=float):,.0f} between {counts.nnz:,} pairs of venues"
            facts["Longest gap in a transition"] = f"{self.graph.max_gap / SECONDS_PER_DAY * 24:g} hours"
            facts["Decay rate"] = "only the latest check-in counts" if self.decay is None else f"{self.decay:g}"
        if self.geosocial:
            facts["People with a friend"] = f"{np.count_nonzero(np.diff(self.network.friends.indptr)):,}"
        return facts

    def rank(self, request: Request, people: np.ndarray, k: int) -> Lists:
        scene, lists = request.scene, Lists.empty(len(people), k)
        factors = self._rate, self.sequential, self.geosocial
        tally = new_tally(len(scene.lat), COLUMNS)
        _rank(scene, request.transitions(self.graph), request.sieve, tally, *factors, people, *lists)
        return lists

    def explain(self, request: Request, person: int, venues: np.ndarray) -> list[Reason]:
        before = predecessors(request.scene, request.transitions(self.graph), self._rate, person, venues)
        reasons = []
        for place, friends in zip(before, friends_who_went(request.scene, person, venues), strict=True):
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
    training.progress(0, "Counting transitions")
    graph = training.once(fit_transitions, gap_days=gap_days)
    return Lore(
        training.network, training.once(fit_homes), training.once(fit_atlas), graph, decay, sequential, geosocial
    )


@kernel
def _rank(
    scene: Scene,
    transitions: Rows,
    sieve: Sieve,
    tally: Tally,
    decay: float,
    sequential: bool,
    geosocial: bool,
    people: np.ndarray,
    venues: np.ndarray,
    scores: np.ndarray,
    filled: np.ndarray,
) -> None:
    """Positive products first. Then, as filling, sequence × geography, and then social × geography."""
    sums, lat, lon, points = tally.sums, scene.lat, scene.lon, scene.points
    for at, person in enumerate(people):
        trail = row(scene.trails, person)[0]
        places = begin(tally, trail)
        if sequential:
            add_sequence(tally, places, trail, transitions, decay)
        if geosocial:
            add_social(tally, scene, person)
        spots, bandwidth = footprint(tally, places, scene, person)
        peak = 1 / (2 * math.pi * bandwidth**2) if geosocial else 1.0
        count = 0
        for with_sequence, with_social in ((True, True), (True, False), (False, True)):
            best, top = venues[at, count:], scores[at, count:]
            if not len(best):
                break
            for position in range(places, tally.size[0]):
                sequence, social = sums[position, SEQUENCE], sums[position, SOCIAL]
                if (sequence > 0) != with_sequence or (social > 0) != with_social:
                    continue
                # The score if the density were at its peak. Most venues lose even then, and need no kernel.
                score = (sequence if with_sequence else 1.0) * (social if with_social else 1.0) * peak
                venue = np.int64(tally.members[position])
                if score >= top[-1] and passes(sieve, lat, lon, points, venue):
                    if geosocial:
                        score *= closeness(spots, bandwidth, lat[venue], lon[venue])
                    offer(best, top, venue, score)
            own = with_sequence == sequential and with_social == geosocial
            while count < venues.shape[1] and venues[at, count] >= 0:
                filled[at, count] = not own
                if not own:
                    scores[at, count] = 0
                count += 1
