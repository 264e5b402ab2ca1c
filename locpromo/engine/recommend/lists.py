"""Full lists from any recommender, for everyone or for one person."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from locpromo.engine.categories import categories_named
from locpromo.engine.geo import to_points, z_order
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import Network
from locpromo.engine.private_places import may_show
from locpromo.engine.recommend.atlas import Atlas, Index, popular_near
from locpromo.engine.recommend.filters import ALL_VENUES, Filters, Sieve, make_sieve, passes
from locpromo.engine.recommend.live import LiveOverlay
from locpromo.engine.recommend.recommender import Lists, Reason, Recommender, Request
from locpromo.engine.recommend.rows import Rows, row
from locpromo.engine.recommend.scene import Scene, scene_of
from locpromo.engine.recommend.tally import Tally, begin, enter, new_tally
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent

MAX_K = 100
BLOCK = 256  # people
STAGE = 32 * BLOCK  # people between two reports of progress
REACH_KM = 3.0  # popularity counts half at this distance
NEAR_KM = 10.0  # what `near` means when no distance is given
NO_FILTERS = Filters()


@dataclass(frozen=True)
class Recommendation:
    venue: int
    score: float
    filled: bool  # not from the model's own positive scores
    reason: str  # may hold "{venue}", which stands for `because_of`
    because_of: int | None = None


def recommend_all(
    model: Recommender,
    people: np.ndarray,
    k: int,
    progress: Progress = silent,
    live: LiveOverlay | None = None,
    *,
    claimed: Sequence[int] | np.ndarray = (),
    unfiltered: bool = False,
) -> Lists:
    """For each of `people`, the k best venues that are new to them.

    Only venues that `may_show` allows are ranked, unless `unfiltered`. `claimed` are those with an approved owner.
    """
    people = np.asarray(people, np.int64)
    _check(k)
    lists, order = Lists.empty(len(people), k), map_order(model, people)
    with _request(model, live, claimed, unfiltered) as request:
        if len(people) > BLOCK:  # enough to repay a pass over the venues
            request = request._replace(popularity=request.popularity.among(request.sieve.shown))
        for first in range(0, len(people), STAGE):

            def work(start: int, stop: int, first: int = first) -> None:
                block = order[first + start : first + stop]
                part = _rank(model, request, people[block], k)
                _complete(request, people[block], part.venues)
                for whole, values in zip(lists, part, strict=True):
                    whole[block] = values

            progress(first / len(people), "Ranking venues")
            in_blocks(work, min(STAGE, len(people) - first), BLOCK)
    return lists


def map_order(model: Recommender, people: np.ndarray) -> np.ndarray:
    """Positions in `people`, with neighbours together. They share venues, which then stay in the processor cache."""
    homes, network = _homes(model.homes, people), model.network
    settled, cells = homes >= 0, np.zeros(len(people), np.int64)
    cells[settled] = z_order(network.lat[homes[settled]], network.lon[homes[settled]])
    return np.argsort(cells, kind="stable")


def recommend_one(
    model: Recommender,
    person: int | None,
    k: int,
    *,
    filters: Filters = NO_FILTERS,
    live: LiveOverlay | None = None,
    claimed: Sequence[int] | np.ndarray = (),
    unfiltered: bool = False,
) -> list[Recommendation]:
    """One person's list, with reasons. None, or someone with no check-in, gets what is popular near `filters.near`.

    `claimed` and `unfiltered` are as for `recommend_all`. A reason names no venue that a list could not hold.
    """
    _check(k)
    current, people = live or model.network, np.array([-1 if person is None else person], np.int64)
    near = to_points(*filters.near) if filters.near else None
    with _request(model, live, claimed, unfiltered) as request:
        wanted = categories_named(current.category_names, filters.category) if filters.category else []
        if filters.category and not wanted:
            return []
        home, shown = _homes(request.scene.homes, people)[0], request.sieve.shown
        centre = request.scene.points[home] if near is None and home >= 0 else near
        if filters.within_km and centre is None:
            raise Refusal("Someone with no check-in has no usual place to measure from. Give a point as well.")
        indexed = len(wanted) == 1 and not (live and wanted[0] in live.grown_categories)
        group = wanted[0] if indexed else ALL_VENUES

        def within(km: float | None) -> Request:
            return request._replace(sieve=make_sieve(current.categories, shown, wanted, group, centre, km, filters.box))

        own = within(filters.within_km or (NEAR_KM if filters.near else None))
        venues, scores, filled = lists = _rank(model, own, people, k)
        ranked = venues[0, venues[0] >= 0]
        reasons = model.explain(own, int(people[0]), ranked) if len(ranked) else []
        reasons = [each if each.because_of is None or shown[each.because_of] else each.unnamed() for each in reasons]
        _complete(within(filters.within_km), people, lists.venues, near)
        where = "near this point" if filters.near else "near their usual place" if home >= 0 else "overall"
        for venue in venues[0, len(ranked) : np.count_nonzero(venues >= 0)]:
            reasons.append(_filling_reason(model, venue, current.visitor_counts[venue], where))
    return [
        Recommendation(int(venues[0, place]), float(scores[0, place]), bool(filled[0, place]), *reason)
        for place, reason in enumerate(reasons)
    ]


def _filling_reason(model: Recommender, venue: int, visitors: int, where: str) -> Reason:
    if not visitors:
        return Reason("A place yet to be discovered.")
    if venue < model.network.venues and model.atlas.popularity[venue] > 0:
        return Reason(f"Among the most visited {where}.")
    return Reason("It has had a visitor." if visitors == 1 else f"It has had {visitors:,} visitors.")


def plain_request(network: Network, homes: np.ndarray, atlas: Atlas) -> Request:
    """The network as it was fitted, with every venue allowed."""
    sieve = make_sieve(network.categories, np.ones(network.venues, bool))
    return Request(scene_of(network, homes), lambda graph: Rows.of_matrix(graph.counts), atlas.index, sieve)


@contextmanager
def _request(
    model: Recommender, live: LiveOverlay | None, claimed: Sequence[int] | np.ndarray, unfiltered: bool
) -> Iterator[Request]:
    network = model.network
    if live is None:
        sieve = _sieve(network, claimed, unfiltered)
        yield plain_request(network, model.homes, model.atlas)._replace(sieve=sieve)
        return
    if live.network.visits.shape != network.visits.shape or len(live.network.time) != len(network.time):
        raise ValueError("`live` must be laid over the network that the model was fitted on.")
    with live.lock:
        yield Request(live.scene(), live.transitions, model.atlas.index, _sieve(live, claimed, unfiltered))


def _sieve(current: Network | LiveOverlay, claimed: Sequence[int] | np.ndarray, unfiltered: bool) -> Sieve:
    if unfiltered:
        return make_sieve(current.categories, np.ones(current.venues, bool))
    has_owner, claimed = np.zeros(current.venues, bool), np.asarray(claimed, np.int64)
    has_owner[claimed[claimed < current.venues]] = True  # a pin may have been approved this very moment
    return make_sieve(current.categories, may_show(current.place_kinds, current.visitor_counts, has_owner))


def _check(k: int) -> None:
    if not 1 <= k <= MAX_K:
        raise Refusal(f"A list holds from 1 to {MAX_K} venues, not {k}.")


def _homes(everyones: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Residences, with -1 for newcomers, whatever their number."""
    homes = np.full(len(people), -1)
    known = (people >= 0) & (people < len(everyones))
    homes[known] = everyones[people[known]]
    return homes


def _rank(model: Recommender, request: Request, people: np.ndarray, k: int) -> Lists:
    lists, active = Lists.empty(len(people), k), _homes(request.scene.homes, people) >= 0
    if active.any():
        for whole, values in zip(lists, model.rank(request, people[active], k), strict=True):
            whole[active] = values
    return lists


def _complete(request: Request, people: np.ndarray, venues: np.ndarray, near: np.ndarray | None = None) -> None:
    """Fill the empty places with what is popular near a point, or near home, or else overall."""
    scene, homes = request.scene, _homes(request.scene.homes, people)
    if (venues >= 0).all() or not len(scene.lat):
        return
    anchors = scene.points[homes] if near is None else np.tile(near, (len(people), 1))
    reaches = np.where((homes >= 0) | (near is not None), REACH_KM, np.inf)
    people = np.where(homes >= 0, people, len(scene.homes))  # a row past the end is empty
    fill_popular(
        request.popularity, scene, request.sieve, new_tally(len(scene.lat), 1), people, anchors, reaches, venues
    )


@kernel
def fill_popular(
    index: Index,
    scene: Scene,
    sieve: Sieve,
    tally: Tally,
    people: np.ndarray,
    anchors: np.ndarray,
    reaches: np.ndarray,
    lists: np.ndarray,
) -> None:
    for at, person in enumerate(people):
        venues, count = lists[at], 0
        if venues[-1] >= 0:
            continue
        begin(tally, row(scene.trails, person)[0])
        while venues[count] >= 0:
            enter(tally, venues[count])
            count += 1
        point, rest = (anchors[at, 0], anchors[at, 1], anchors[at, 2]), venues[count:]
        popular_near(index, scene, sieve, point, reaches[at], tally.slots, tally.size[0], rest, np.zeros(len(rest)))
        while count < len(venues) and venues[count] >= 0:
            enter(tally, venues[count])
            count += 1
        for venue in scene.unindexed:
            if count == len(venues):
                break
            if not tally.slots[venue] and passes(sieve, scene.lat, scene.lon, scene.points, venue):
                venues[count] = venue
                count += 1
