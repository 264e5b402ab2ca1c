"""Answering a query with any recommender: full lists for many people, or one list with reasons."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from locpromo.engine.activity import NO_HOME
from locpromo.engine.categories import categories_named
from locpromo.engine.geo import to_points, z_order
from locpromo.engine.kernels import in_blocks
from locpromo.engine.network import Network
from locpromo.engine.private_places import may_show
from locpromo.engine.recommend.accumulator import SparseAccumulator
from locpromo.engine.recommend.filters import ALL_VENUES, CompiledFilter, Filters, squared_radius
from locpromo.engine.recommend.live import LiveOverlay
from locpromo.engine.recommend.network_view import NetworkView
from locpromo.engine.recommend.query import NO_FILTERS, CompiledQuery, Query
from locpromo.engine.recommend.recommender import Reason, Recommender
from locpromo.engine.recommend.selection import fill_with_popular
from locpromo.engine.recommend.sparse_rows import SparseRows
from locpromo.engine.recommend.top_k import Lists
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent

PEOPLE_PER_BLOCK = 256
PEOPLE_PER_REPORT = 32 * PEOPLE_PER_BLOCK  # of progress
REACH_KM = 3.0  # popularity counts half at this distance
NEAR_KM = 10.0  # what `near` means when no distance is given


@dataclass(frozen=True)
class Recommendation:
    """One entry of a person's list."""

    venue: int
    score: float
    filled: bool  # not from the model's own positive scores
    reason: str  # may hold "{venue}", which stands for `because_of`
    because_of: int | None = None


def recommend_for(model: Recommender, query: Query, live: LiveOverlay | None = None) -> list[Recommendation]:
    """List the best venues that are new to the query's person. A reason names no venue that a list could not hold."""
    with live.lock if live else nullcontext():
        compiled = compile_query(model, query, live)
        person, shown, near = int(compiled.people[0]), compiled.filter.shown, query.filters.near
        if not shown.any():
            return []
        nearby = _kept_near(compiled, query.filters)
        lists = _rank(model, nearby)
        venues, scores, filled = (column[0] for column in lists)
        ranked = venues[venues >= 0]
        reasons = model.explain(nearby, person, ranked) if len(ranked) else []
        reasons = [each if each.because_of is None or shown[each.because_of] else each.unnamed() for each in reasons]
        _complete(compiled, query.filters, lists)
        has_home = _homes(compiled.network.homes, compiled.people)[0] != NO_HOME
        where = "near this point" if near else "near their usual place" if has_home else "overall"
        for venue in venues[venues >= 0][len(ranked) :]:
            reasons.append(_filling_reason(model, venue, (live or model.network).visitor_counts[venue], where))
    return [
        Recommendation(int(venues[place]), float(scores[place]), bool(filled[place]), *reason)
        for place, reason in enumerate(reasons)
    ]


def recommend_one(
    model: Recommender, person: int | None, k: int, *, filters: Filters = NO_FILTERS
) -> list[Recommendation]:
    """List one person's k best new venues: short for `recommend_for` with a plain query, for notebooks."""
    return recommend_for(model, Query(person, k, filters))


def recommend_all(
    model: Recommender, people: np.ndarray, query: Query, live: LiveOverlay | None = None, progress: Progress = silent
) -> Lists:
    """Answer a query that names no person for each of (people,), without reasons. Its distance needs a `near`."""
    people = np.asarray(people, np.int64)
    lists, order = Lists.empty(len(people), query.k), map_order(model, people)
    with live.lock if live else nullcontext():
        compiled = compile_query(model, query, live)
        if len(people) > PEOPLE_PER_BLOCK:  # enough to repay a pass over the venues
            compiled = compiled._replace(popularity=compiled.popularity.among(compiled.filter.shown))
        for first in range(0, len(people), PEOPLE_PER_REPORT):

            def work(start: int, stop: int, first: int = first) -> None:
                block = order[first + start : first + stop]
                theirs = compiled._replace(people=people[block])
                part = _rank(model, _kept_near(theirs, query.filters))
                _complete(theirs, query.filters, part)
                for whole, values in zip(lists, part, strict=True):
                    whole[block] = values

            progress(first / len(people), "Ranking venues")
            in_blocks(work, min(PEOPLE_PER_REPORT, len(people) - first), PEOPLE_PER_BLOCK)
    return lists


def map_order(model: Recommender, people: np.ndarray) -> np.ndarray:
    """Order the positions in `people` so that neighbours are together. Their venues then stay in the CPU's cache."""
    homes, network = _homes(model.homes, people), model.network
    settled, cells = homes != NO_HOME, np.zeros(len(people), np.int64)
    cells[settled] = z_order(network.lat[homes[settled]], network.lon[homes[settled]])
    return np.argsort(cells, kind="stable")


def compile_query(model: Recommender, query: Query, live: LiveOverlay | None = None) -> CompiledQuery:
    """Gather the arrays that answer a query. Hold `live.lock` for as long as they are in use."""
    network, graph = model.network, model.graph
    if live and (live.network.visits.shape != network.visits.shape or len(live.network.time) != len(network.time)):
        raise ValueError("`live` must be laid over the network that the model was fitted on.")
    view = live.view() if live else NetworkView.of(network, model.homes)
    if graph is None:
        transitions = SparseRows.of(np.zeros(1, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
    else:
        transitions = live.transitions(graph) if live else SparseRows.of_matrix(graph.counts)
    people = np.array([-1 if query.person is None else query.person], np.int64)
    time = network.now if query.time is None else max(int(query.time), network.now)
    venue_filter = _compile_filter(query, live or network, view, _homes(view.homes, people)[0])
    return CompiledQuery(people, query.k, time, venue_filter, view, transitions, model.popularity.tree)


def _compile_filter(query: Query, current: Network | LiveOverlay, view: NetworkView, home: int) -> CompiledFilter:
    filters, categories = query.filters, current.categories
    wanted = categories_named(current.category_names, filters.category) if filters.category else []
    if filters.category and not wanted:
        shown = np.zeros(current.venues, bool)
    elif query.unfiltered:
        shown = np.ones(current.venues, bool)
    else:
        has_owner, claimed = np.zeros(current.venues, bool), np.asarray(query.claimed, np.int64)
        has_owner[claimed[claimed < current.venues]] = True  # a pin may have been approved this very moment
        shown = may_show(current.place_kinds, current.visitor_counts, has_owner)
    if filters.within_km and not filters.near and home == NO_HOME:
        raise Refusal("Someone with no check-in has no usual place to measure from. Give a point as well.")
    x, y, z = to_points(*filters.near or (0, 0)) if filters.near or home == NO_HOME else view.points[home]
    west, south, east, north = map(float, filters.box or (-180, -90, 180, 90))
    indexed = len(wanted) == 1 and not (isinstance(current, LiveOverlay) and wanted[0] in current.grown_categories)
    return CompiledFilter(
        shown=shown,
        wanted=np.isin(np.arange(categories.shape[1] if wanted else 0), wanted),
        group=wanted[0] if indexed else ALL_VENUES,
        category_start=categories.indptr,
        categories=categories.indices,
        lat=view.lat,
        lon=view.lon,
        points=view.points,
        centre=(float(x), float(y), float(z)),
        chord_squared=squared_radius(filters.within_km),
        west=west,
        width=east - west if east >= west else (east - west) % 360,
        south=south,
        north=north,
    )


def _kept_near(query: CompiledQuery, filters: Filters) -> CompiledQuery:
    """Hold the model's own entries within NEAR_KM of a point that came with no distance."""
    if filters.within_km or not filters.near:
        return query
    return query._replace(filter=query.filter._replace(chord_squared=squared_radius(NEAR_KM)))


def _filling_reason(model: Recommender, venue: int, visitors: int, where: str) -> Reason:
    if not visitors:
        return Reason("A place yet to be discovered.")
    if venue < model.network.venues and model.popularity.visitors[venue] > 0:
        return Reason(f"Among the most visited {where}.")
    return Reason("It has had a visitor." if visitors == 1 else f"It has had {visitors:,} visitors.")


def _homes(everyones: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Look up (people,) homes, with NO_HOME for newcomers, whatever their number."""
    homes = np.full(len(people), NO_HOME)
    known = (people >= 0) & (people < len(everyones))
    homes[known] = everyones[people[known]]
    return homes


def _rank(model: Recommender, query: CompiledQuery) -> Lists:
    """Have the model rank for those who have a check-in, and leave the others' lists empty."""
    active = _homes(query.network.homes, query.people) != NO_HOME
    lists, ranked = Lists.empty(len(active), query.k), Lists.empty(int(active.sum()), query.k)
    if active.any():
        model.rank(query._replace(people=query.people[active]), ranked)
        lists.venues[active], lists.scores[active] = ranked.venues, ranked.scores
    return lists._replace(filled=lists.scores == 0)


def _complete(query: CompiledQuery, filters: Filters, lists: Lists) -> None:
    """Fill the open places with what is popular near the query's point, or near home, or else overall."""
    view, homes = query.network, _homes(query.network.homes, query.people)
    if (lists.venues >= 0).all() or not len(view.lat):
        return
    anchors = np.tile(query.filter.centre, (len(homes), 1)) if filters.near else view.points[homes]
    reaches_km = np.where((homes != NO_HOME) | bool(filters.near), REACH_KM, np.inf)
    query = query._replace(people=np.where(homes != NO_HOME, query.people, len(view.homes)))  # that row is empty
    fill_with_popular(query, SparseAccumulator.empty(len(view.lat)), anchors, reaches_km, lists.venues)
