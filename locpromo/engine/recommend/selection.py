"""From scores to lists: the selection of candidates and the top k, which scorers share."""

import numpy as np

from locpromo.engine.kernels import helper, kernel
from locpromo.engine.recommend.accumulator import SCORE, SparseAccumulator, enter, is_visited, start_person
from locpromo.engine.recommend.filters import CompiledFilter, passes
from locpromo.engine.recommend.popularity_index import popular_near
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.sparse_rows import keys_of
from locpromo.engine.recommend.top_k import Lists, TopK, push


@kernel
def select_from_all(query: CompiledQuery, accumulator: SparseAccumulator, scores: np.ndarray, lists: Lists) -> None:
    """List each person's best unvisited venues that pass the filter, from (people, venues) scores."""
    for at, person in enumerate(query.people):
        start_person(accumulator, keys_of(query.network.trails, person))
        top = TopK(lists.venues[at], lists.scores[at])
        for venue in range(scores.shape[1]):
            score = np.float64(scores[at, venue])
            if score > top.scores[-1] and not is_visited(accumulator, venue) and passes(query.filter, venue):
                push(top, venue, score)


@helper
def select_from_accumulator(venue_filter: CompiledFilter, accumulator: SparseAccumulator, top: TopK) -> None:
    """List one person's best unvisited venues that pass the filter, from the accumulator's SCORE column."""
    for position in range(accumulator.visited[0], accumulator.size[0]):
        venue, score = np.int64(accumulator.members[position]), accumulator.sums[position, SCORE]
        if score >= top.scores[-1] and passes(venue_filter, venue):
            push(top, venue, score)


@kernel
def fill_with_popular(
    query: CompiledQuery, accumulator: SparseAccumulator, anchors: np.ndarray, reaches_km: np.ndarray, lists: np.ndarray
) -> None:
    """Fill the open places of (people, k) venues with what is popular within (people,) reaches of (people, 3) anchors.

    Venues that the index lacks come last.
    """
    for at, person in enumerate(query.people):
        venues, count = lists[at], 0
        if venues[-1] >= 0:
            continue
        start_person(accumulator, keys_of(query.network.trails, person))
        while venues[count] >= 0:
            enter(accumulator, venues[count])
            count += 1
        accumulator.visited[0] = accumulator.size[0]  # so that the search passes over what is listed too
        rest = TopK(venues[count:], np.zeros(len(venues) - count))
        popular_near(query.popularity, query.filter, accumulator, anchors[at], reaches_km[at], rest)
        while count < len(venues) and venues[count] >= 0:
            enter(accumulator, venues[count])
            count += 1
        for venue in query.network.unindexed:
            if count == len(venues):
                break
            if not accumulator.slots[venue] and passes(query.filter, venue):
                venues[count] = venue
                count += 1
