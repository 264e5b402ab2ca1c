"""Each person's candidates, with their features."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.kernels import kernel
from locpromo.engine.recommend.accumulator import SparseAccumulator, enter, is_visited, start_person
from locpromo.engine.recommend.factors import SEQUENCE, add_sequence, add_social
from locpromo.engine.recommend.filters import passes
from locpromo.engine.recommend.learned import features
from locpromo.engine.recommend.learned.covisitation import find_covisitation
from locpromo.engine.recommend.learned.features import COVISIT, COVISIT_LATELY, FRIENDS_ALIKE, FRIENDS_LATELY, PICKED
from locpromo.engine.recommend.learned.venues import PER_THOUSAND, VENUE_FEATURES, describe_venues
from locpromo.engine.recommend.lore import DECAY, GAP_DAYS
from locpromo.engine.recommend.popularity_index import TIE_BREAK, PopularityIndex, index_popularity, popular_near
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.recommender import fit_homes
from locpromo.engine.recommend.sparse_rows import SparseRows, row
from locpromo.engine.recommend.top_k import TopK, quickselect
from locpromo.engine.recommend.transitions import TransitionGraph, fit_transitions
from locpromo.engine.records import as_table
from locpromo.engine.store import stored

# Where candidates come from, and how many from each: popular anywhere, near home and near the latest check-in ...
POPULAR_ANYWHERE = 60
POPULAR_SOURCES = ((60, 15.0), (30, 1.0))  # (how many, reach in km)
# ... and the highest in these columns of the accumulator.
PERSONAL_SOURCES = ((40, COVISIT_LATELY), (30, COVISIT), (20, SEQUENCE), (20, FRIENDS_LATELY), (20, FRIENDS_ALIKE))
MAX_CANDIDATES = POPULAR_ANYWHERE + sum(size for size, _ in (*POPULAR_SOURCES, *PERSONAL_SOURCES))


class Candidates(NamedTuple):
    """Some people's candidates, one person after another."""

    start: np.ndarray  # (people + 1,) where each one's rows begin
    venues: np.ndarray  # (rows,)
    features: np.ndarray  # (rows, FEATURES) float32, none negative; FEATURE_ROW records while a kernel fills them


@stored("ranker-features", profiles=VENUE_FEATURES)
class RankerFeatures:
    """All that is fitted to find candidates and describe them."""

    popularity: PopularityIndex
    graph: TransitionGraph
    profiles: np.ndarray  # these three are as in `VenueStatistics`
    category_shares: np.ndarray
    covisitation: sp.csr_array

    def candidates(self, query: CompiledQuery) -> Candidates:
        """Pick unvisited venues that pass the filter for each of `query.people`, and work out their features."""
        most, start = len(query.people) * MAX_CANDIDATES, np.zeros(len(query.people) + 1, np.int64)
        room = Candidates(start, np.empty(most, np.int32), np.empty(most, features.FEATURE_ROW))
        known = features.VenueStatistics(self.profiles, self.category_shares, SparseRows.of_matrix(self.covisitation))
        _find_candidates(query, known, SparseAccumulator.empty(len(query.network.lat), features.COLUMNS), room)
        return Candidates(start, room.venues[: start[-1]], as_table(room.features[: start[-1]]))


def fit_ranker_features(training: Training) -> RankerFeatures:
    """Describe the venues of a network that has a check-in, and how they lead to one another."""
    network, firsts = training.network, np.sort(training.network.first_checkins)
    profiles = describe_venues(network, training.once(fit_homes), firsts)
    visitors = (profiles["share"].astype(float) + profiles["share_lately"]) / 2 * len(firsts) / PER_THOUSAND
    return RankerFeatures(
        popularity=index_popularity(network, visitors),
        graph=training.once(fit_transitions, gap_days=GAP_DAYS),
        profiles=np.append(profiles, np.zeros(1, profiles.dtype)),
        category_shares=network.visitor_counts / len(firsts) @ network.categories,
        covisitation=find_covisitation(network, firsts),
    )


@kernel
def _find_candidates(
    query: CompiledQuery, statistics: features.VenueStatistics, accumulator: SparseAccumulator, room: Candidates
) -> None:
    """Write each person's candidates and their features into `room`, which holds MAX_CANDIDATES for each."""
    view, profiles, (earliest, latest) = query.network, statistics.profiles, query.network.period
    popular = TopK(np.full(POPULAR_ANYWHERE, -1, np.int32), np.zeros(POPULAR_ANYWHERE))
    popular_near(query.popularity, query.filter, accumulator, np.zeros(3), math.inf, popular)
    for at, person in enumerate(query.people):
        trail, times = row(view.trails, person)
        times = np.minimum(np.maximum(times, earliest), latest)  # a stray counts at the nearer end
        now, places = max(query.time, times[-1]), accumulator.members[: start_person(accumulator, trail)]
        add_sequence(accumulator, trail, query.transitions, DECAY)
        add_social(accumulator, view, person)
        features.add_covisitation(accumulator, trail, times, statistics.covisitation)
        features.add_friends(accumulator, view, person, now)
        first = room.start[at]
        last = room.start[at + 1] = first + _pick(query, accumulator, popular.venues, person, room.venues[first:])
        picked, rows = room.venues[first:last], room.features[first:last]
        for candidate, venue in enumerate(picked):
            rows[candidate].venue = profiles[min(venue, len(profiles) - 1)]
        features.describe_person(view, profiles, places, person, times, now, rows)
        features.describe_pairs(query, statistics, accumulator, person, picked, rows)
        features.describe_map(accumulator, view.points, view.homes[person], picked, rows)


@kernel
def _pick(
    query: CompiledQuery, accumulator: SparseAccumulator, popular: np.ndarray, person: int, picked: np.ndarray
) -> int:
    """Write the union of (POPULAR_ANYWHERE,) venues and the person's own sources into `picked`. Return its size."""
    sums, members = accumulator.sums, accumulator.members
    best, scores, used = np.empty(MAX_CANDIDATES, np.int32), np.zeros(MAX_CANDIDATES), len(popular)
    for at in range(MAX_CANDIDATES):
        best[at] = popular[at] if at < used and not is_visited(accumulator, popular[at]) else -1
    for source, (size, reach_km) in enumerate(POPULAR_SOURCES):
        anchor = query.network.points[members[0] if source else query.network.homes[person]]
        top = TopK(best[used : used + size], scores[used : used + size])
        popular_near(query.popularity, query.filter, accumulator, anchor, reach_km, top)
        used += size
    # The next two loops count by adding booleans, since a branch there could not be predicted.
    allowed, matches = np.empty(accumulator.size[0], np.int32), 0
    for position in range(accumulator.visited[0], accumulator.size[0]):
        allowed[matches] = position
        matches += passes(query.filter, np.int64(members[position]))
    venues, values = np.empty(matches, np.int32), np.empty(matches)
    for size, column in PERSONAL_SOURCES:
        positive = np.int64(0)
        for position in allowed[:matches]:
            venues[positive], values[positive] = members[position], sums[position, column]
            positive += values[positive] > 0
        for at in range(quickselect(venues, values, positive, size)):
            best[used + at] = venues[at]
        used += size
    count = 0
    for venue in best:
        # A venue with no visitor is left to the filling, unless live check-ins have put it in the accumulator.
        if venue >= 0 and (accumulator.slots[venue] or query.popularity.priority[venue] > TIE_BREAK):
            position = enter(accumulator, venue)
            if not sums[position, PICKED]:
                sums[position, PICKED], picked[count] = 1, venue
                count += 1
    return count
