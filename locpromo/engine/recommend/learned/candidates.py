"""Each person's candidates, with their features."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.network import Network
from locpromo.engine.recommend import factors
from locpromo.engine.recommend.atlas import TIE_BREAK, Atlas, Index, build_atlas, popular_near
from locpromo.engine.recommend.factors import SEQUENCE
from locpromo.engine.recommend.filters import Sieve, passes
from locpromo.engine.recommend.learned.companions import find_companions
from locpromo.engine.recommend.learned.features import (
    COLUMNS,
    COMPANION,
    COMPANION_LATELY,
    FEATURE_ROW,
    FRIENDS_ALIKE,
    FRIENDS_LATELY,
    PICKED,
    RECENT_PLACES,
    add_companions,
    add_friends,
    describe_map,
    describe_person,
    describe_ties,
)
from locpromo.engine.recommend.learned.venues import VENUE_FEATURES, describe_venues, first_visits
from locpromo.engine.recommend.lore import DECAY, GAP_DAYS
from locpromo.engine.recommend.recommender import Request
from locpromo.engine.recommend.rows import Rows, row
from locpromo.engine.recommend.scene import Scene, fit_homes
from locpromo.engine.recommend.tally import Tally, begin, enter, new_tally, shortlist
from locpromo.engine.recommend.transitions import TransitionGraph, fit_transitions
from locpromo.engine.records import as_table
from locpromo.engine.store import stored

# Where candidates come from, and how many from each: popular anywhere, near home and near the latest check-in ...
FAMOUS = 60
POPULAR_SOURCES = ((60, 15.0), (30, 1.0))  # (how many, reach in km)
# ... and the highest in these columns.
TALLY_SOURCES = ((40, COMPANION_LATELY), (30, COMPANION), (20, SEQUENCE), (20, FRIENDS_LATELY), (20, FRIENDS_ALIKE))
MAX_CANDIDATES = FAMOUS + sum(source[0] for source in (*POPULAR_SOURCES, *TALLY_SOURCES))


class Candidates(NamedTuple):
    start: np.ndarray  # (people + 1,) where each one's rows begin
    venues: np.ndarray  # (rows,)
    features: np.ndarray  # (rows, FEATURES) float32, none negative


@stored("venue-knowledge", profiles=VENUE_FEATURES)
@dataclass(frozen=True, eq=False)
class Knowledge:
    """All that the features need from a network."""

    network: Network
    homes: np.ndarray
    atlas: Atlas
    graph: TransitionGraph
    companions: sp.csr_array
    profiles: np.ndarray  # (venues + 1,) records of VENUE_BLOCK; the last stands for a venue added since
    category_shares: np.ndarray  # (categories,) of first visits
    now: int

    def candidates(self, request: Request, people: np.ndarray) -> Candidates:
        rows = len(people) * MAX_CANDIDATES
        start, venues = np.zeros(len(people) + 1, np.int64), np.empty(rows, np.int32)
        features = np.empty(rows, FEATURE_ROW)
        graphs = request.transitions(self.graph), Rows.of_matrix(self.companions)
        tally = new_tally(len(request.scene.lat), COLUMNS)
        known = request.popularity, self.profiles, self.category_shares, self.now
        _candidates(request.scene, request.sieve, tally, *graphs, *known, people, start, venues, features)
        return Candidates(start, venues[: start[-1]], as_table(features[: start[-1]]))


def fit_knowledge(training: Training) -> Knowledge:
    network, homes = training.network, training.once(fit_homes)
    firsts = first_visits(network)
    profiles = describe_venues(network, homes, firsts)
    popularity = (profiles["share"].astype(float) + profiles["share_lately"]) / 2 * len(firsts) / 1000  # in visitors
    return Knowledge(
        network,
        homes,
        build_atlas(network, popularity),
        training.once(fit_transitions, gap_days=GAP_DAYS),
        find_companions(network, firsts),
        np.append(profiles, np.zeros(1, profiles.dtype)),
        np.diff(network.visitors.indptr) / len(firsts) @ network.categories,
        network.now,
    )


@kernel
def _candidates(
    scene: Scene,
    sieve: Sieve,
    tally: Tally,
    transitions: Rows,
    companions: Rows,
    index: Index,
    profiles: np.ndarray,
    category_shares: np.ndarray,
    trained_at: int,
    people: np.ndarray,
    start: np.ndarray,
    venues: np.ndarray,
    features: np.ndarray,
) -> None:
    famous, nowhere = np.empty(FAMOUS, np.int32), (0.0, 0.0, 0.0)
    famous[:] = -1
    popular_near(index, scene, sieve, nowhere, math.inf, tally.slots, np.int64(0), famous, np.zeros(FAMOUS))
    for at, person in enumerate(people):
        trail, times = row(scene.trails, person)
        times = np.minimum(np.maximum(times, scene.period[0]), scene.period[1])  # a stray counts at the nearer end
        now, places = max(trained_at, times[-1]), begin(tally, trail)
        factors.add_sequence(tally, places, trail, transitions, DECAY)
        factors.add_social(tally, scene, person)
        add_companions(tally, places, trail, times, companions)
        add_friends(tally, places, scene, person, now)
        first = start[at]
        last = start[at + 1] = first + _pick(tally, places, scene, sieve, index, famous, person, venues[first:])
        picked, rows = venues[first:last], features[first:last]
        for candidate, venue in enumerate(picked):
            rows[candidate].venue = profiles[min(venue, len(profiles) - 1)]
        describe_person(tally, places, scene, profiles, person, times, now, rows)
        describe_ties(tally, places, scene, sieve, profiles, category_shares, person, picked, rows)
        describe_map(tally, min(places, RECENT_PLACES), scene.points, scene.homes[person], picked, rows)


@kernel
def _pick(
    tally: Tally,
    places: int,
    scene: Scene,
    sieve: Sieve,
    index: Index,
    famous: np.ndarray,
    person: int,
    picked: np.ndarray,
) -> int:
    """Write the union of all sources into `picked`. Returns its size."""
    sums, lat, lon, points = tally.sums, scene.lat, scene.lon, scene.points
    best, scores, used = np.empty(MAX_CANDIDATES, np.int32), np.zeros(MAX_CANDIDATES), len(famous)
    for at in range(MAX_CANDIDATES):
        best[at] = famous[at] if at < used and not 0 < tally.slots[famous[at]] <= places else -1
    for source, (size, reach) in enumerate(POPULAR_SOURCES):
        anchor = tally.members[0] if source else scene.homes[person]
        point, own = (points[anchor, 0], points[anchor, 1], points[anchor, 2]), slice(used, used + size)
        popular_near(index, scene, sieve, point, reach, tally.slots, places, best[own], scores[own])
        used += size
    allowed, matches = np.empty(tally.size[0], np.int32), 0
    for position in range(places, tally.size[0]):
        allowed[matches] = position
        matches += passes(sieve, lat, lon, points, np.int64(tally.members[position]))
    venues, values = np.empty(matches, np.int32), np.empty(matches)
    for size, column in TALLY_SOURCES:
        positive = np.int64(0)
        for position in allowed[:matches]:
            venues[positive], values[positive] = tally.members[position], sums[position, column]
            positive += values[positive] > 0
        for at in range(shortlist(venues, values, positive, size)):
            best[used + at] = venues[at]
        used += size
    count = 0
    for found in best:
        # A venue with no visitor is left to the filling, unless live check-ins have put it in the tally.
        if found >= 0 and (tally.slots[found] or index.appeal[found] > TIE_BREAK):
            position = enter(tally, found)
            if not sums[position, PICKED]:
                sums[position, PICKED], picked[count] = 1, found
                count += 1
    return count
