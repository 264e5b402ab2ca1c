"""Seeds for a site, and what any list of seeds would bring."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from locpromo.engine.activity import find_homes
from locpromo.engine.influence import InfluenceModel, Site
from locpromo.engine.influence.calibration import MIN_RELIABLE_FOLLOWS
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.network import Network
from locpromo.engine.seeding.cascade import spread
from locpromo.engine.seeding.graph import MAX_SEEDS, SiteGraph
from locpromo.engine.seeding.greedy import choose_seeds
from locpromo.engine.seeding.pools import find_pool, people_mask
from locpromo.engine.seeding.reasons import explain
from locpromo.errors import Refusal

FEW_CUSTOMERS = 5
FEW_FOLLOWERS = 0.5


@dataclass(frozen=True)
class Seed:
    """One person to invite."""

    person: int
    gain: float  # below 0 for someone who brings less than their own chance of following the seeds above
    total: float  # expected followers of the seeds so far, if they all come
    reason: str
    lat: float  # where the person is usually seen near the site
    lon: float


@dataclass(frozen=True)
class SeedPlan:
    """Seeds in order, and the pool that they came from."""

    seeds: list[Seed]
    gains: list[float]  # of the seeds, and of those who would come next
    pool_size: int
    radius_km: float | None
    warnings: list[str]


@dataclass(frozen=True)
class Forecast:
    """The followers to expect from a list of seeds."""

    totals: np.ndarray  # (seeds,) expected followers after each seed
    low: float  # the number of followers is from `low` to `high` at least four times in five
    high: float
    people: np.ndarray  # who might follow
    chance: np.ndarray  # of each of them following
    anyway: float  # how many of the expected followers would have come within 30 days with no seed

    @property
    def total(self) -> float:
        """Give the expected followers of all the seeds."""
        return float(self.totals[-1]) if len(self.totals) else 0.0


def plan_seeds(
    model: InfluenceModel,
    site: Site,
    k: int,
    *,
    pool: str = "nearby",
    radius_km: float | None = None,
    pinned: Iterable[int] = (),
    excluded: Iterable[int] = (),
    visited_since: Iterable[int] = (),
    removed: Iterable[int] = (),
    look_ahead: int = 0,
    random_seed: int = 0,
) -> SeedPlan:
    """Choose the k people of a pool who bring the most followers, greedily and in order.

    `pinned` come first, even from outside the pool. `excluded` may follow but are never seeds, even if pinned.
    `visited_since` have been to the site since training. `removed` take no part. The ranking goes on to
    `look_ahead` people, for the curve of diminishing returns.
    """
    if not 1 <= k <= MAX_SEEDS:
        raise Refusal(f"The number of seeds must be from 1 to {MAX_SEEDS}, not {k}.")
    network = model.network
    visited, gone = people_mask(network, visited_since), people_mask(network, removed)
    barred = gone | people_mask(network, excluded) | ~network.active
    first = np.array([person for person in dict.fromkeys(pinned) if not barred[person]], np.int64)
    candidates = find_pool(network, site, pool, radius_km, barred)

    graph = SiteGraph(model, site, visited, gone)
    shortlist = graph.shortlist(candidates.people, first)
    graph.score(first)
    ranking = choose_seeds(graph.scored_part(), max(k, look_ahead), shortlist, first)
    result, people = spread(graph.chances, ranking, random_seed=random_seed), ranking[:k]
    gains = np.diff(result.totals, prepend=0)
    homes, reasons = find_homes(network, people, near=site.points[0]), explain(graph, candidates.people, people, result)
    columns = people, gains[:k], result.totals[:k], np.array(reasons), network.lat[homes], network.lon[homes]
    seeds = [Seed(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
    warnings = candidates.warnings + _warnings(model, site, seeds, k)
    return SeedPlan(seeds, gains.tolist(), len(candidates.people), candidates.radius_km, warnings)


def forecast(
    model: InfluenceModel,
    site: Site,
    seeds: Iterable[int],
    *,
    take_up: float = 1.0,
    visited_since: Iterable[int] = (),
    removed: Iterable[int] = (),
    random_seed: int = 0,
) -> Forecast:
    """Estimate the followers of any seeds, each of whom comes with chance `take_up`. Repeats and `removed` add none."""
    if not 0 <= take_up <= 1:
        raise Refusal(f"The take-up must be a share from 0 to 1, not {take_up:g}.")
    network = model.network
    listed, gone = np.fromiter(seeds, np.int64), people_mask(network, removed)
    counts = np.zeros(len(listed), bool)
    counts[np.unique(listed, return_index=True)[1]] = True
    counts &= ~gone[listed]

    graph = SiteGraph(model, site, people_mask(network, visited_since), gone)
    graph.score_around(listed[counts])
    result = spread(graph.chances, listed[counts], take_up, random_seed)
    people = np.flatnonzero(result.chance)
    low, high = np.quantile(result.outcomes, [0.1, 0.9], method="inverted_cdf")
    totals = np.r_[0, result.totals][np.cumsum(counts)]
    chance = result.chance[people]
    anyway = np.minimum(chance, model.visit_model.chances(PersonSitePairs.to_site(site, people))).sum()
    return Forecast(totals, float(low), float(high), people, chance, float(anyway))


def regulars(model: InfluenceModel, site: Site, k: int, **choice: Any) -> list[int]:
    """List the k people who have been to the site most often, and after them those seen closest to it.

    `choice` is any of `plan_seeds`'s pool, radius_km, excluded, visited_since and removed.
    """
    return _rank_by(model.network, site, k, lambda visited, _: site.visitors(model.network) + visited, **choice)


def best_connected(model: InfluenceModel, site: Site, k: int, **choice: Any) -> list[int]:
    """List the k people with the most friends. `choice` is as for `regulars`."""
    return _rank_by(model.network, site, k, lambda _, gone: model.network.friends @ ~gone, **choice)


def _rank_by(
    network: Network,
    site: Site,
    k: int,
    merit: Callable[[np.ndarray, np.ndarray], np.ndarray],
    pool: str = "nearby",
    radius_km: float | None = None,
    excluded: Iterable[int] = (),
    visited_since: Iterable[int] = (),
    removed: Iterable[int] = (),
) -> list[int]:
    visited, gone = people_mask(network, visited_since), people_mask(network, removed)
    people = find_pool(network, site, pool, radius_km, gone | people_mask(network, excluded)).people
    return people[np.argsort(-merit(visited, gone)[people], kind="stable")[:k]].tolist()


def _warnings(model: InfluenceModel, site: Site, seeds: list[Seed], k: int) -> list[str]:
    warnings = []
    if not seeds:
        warnings.append("Nobody fits these settings. Try a wider group of people or a larger radius.")
    elif len(seeds) < k:
        warnings.append(f"Fewer people fit these settings than the {k} you asked for.")
    if not model.network.friends.nnz:
        return [*warnings, "The data has no friendships, so nobody can be expected to bring a friend."]
    if model.evidence < MIN_RELIABLE_FOLLOWS:
        warnings.append("The data shows few friends following each other so far, so these numbers are rough guesses.")
    if np.count_nonzero(site.visitors(model.network)) < FEW_CUSTOMERS:
        warnings.append("This venue has few or no recorded visitors, so the plan rests on its location and kind.")
    if seeds and seeds[-1].total < FEW_FOLLOWERS:
        warnings.append("Even if all these people come, it is likely that no friend will follow.")
    return warnings
