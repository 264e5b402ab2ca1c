"""The part of a plan that needs the model. It runs on the quick queue, where the model is loaded."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from apps.datasets.models import MIN_GROUP_SIZE
from apps.jobs.kinds import job_kind
from apps.jobs.models import Job, Outcome, Queue
from apps.training.models import Run
from apps.training.serving import load_with_fallback
from apps.venues import cells, crowds
from locpromo.engine import seeding
from locpromo.engine.catalogue import INFLUENCE
from locpromo.engine.influence import Site
from locpromo.engine.network import Network
from locpromo.engine.seeding.pools import find_pool, people_mask
from locpromo.errors import Refusal
from locpromo.progress import Progress

CURVE_SEEDS = 50  # how far the curve of returns goes, however small the plan
MAX_MAPPED_FRIENDS = 2000
PIN_DROPPED = (
    "Not everyone you pinned is in the plan. Nobody is invited who is left out, has opted out, is in a control group,"
    " or had not checked in when the models were trained."
)


@dataclass(frozen=True)
class PlanRequest:
    """All that a plan's people depend on, so that equal requests share a job. People are given by number."""

    run: int
    model: str
    site: tuple[float, float, list[str], int]  # the venue's lat, lon, categories and number, with any correction
    k: int
    take_up: float
    pool: str
    radius_km: float | None
    for_owner: bool
    pinned: list[int]
    excluded: list[int]
    opted_out: list[int]
    visited_since: list[int]  # who has been to the venue since training, in order of arrival
    erased: list[int]


@dataclass(frozen=True)
class ChosenSeed:
    person: int
    reason: str
    cell: str | None


@dataclass(frozen=True)
class PlanResult:
    """A plan's exact figures, in followers. `plans.build_plan` rounds them for owners."""

    seeds: list[ChosenSeed]
    gains: list[float]  # of each seed if all come, and of those who would be next
    expected: float  # at the take-up
    range: tuple[float, float]
    anyway: float
    regulars: float
    best_connected: float
    followers: dict[str, float]  # by H3 cell
    pool_size: int
    radius_km: float | None
    customers: int  # how many of the venue's customers the run knows


@job_kind(Queue.QUICK, routine=True)
def plan(job: Job, progress: Progress, request: PlanRequest) -> Outcome[PlanResult]:
    """Choose the seeds, and forecast their followers."""
    if not (run := Run.objects.filter(pk=request.run).first()):
        raise Refusal("The models have just been replaced. Try again.")
    influence = load_with_fallback(run).model(INFLUENCE, request.model)
    network, k = influence.network, request.k
    site = Site.at(network, *request.site)
    pinned, excluded, opted_out, visited_since, erased = (
        [person for person in people if person < network.people]  # the run knows nobody who came later
        for people in (request.pinned, request.excluded, request.opted_out, request.visited_since, request.erased)
    )
    excluded += opted_out
    if request.for_owner:
        # Newcomers count in groups, or a change in the plan would show whose friend had just walked in.
        visitors = site.visitors(network)
        newcomers = [person for person in visited_since if not visitors[person]]
        visited_since = newcomers[: len(newcomers) // MIN_GROUP_SIZE * MIN_GROUP_SIZE]
        excluded += set(_hidden_from_owner(network, site, request, opted_out + erased)) - set(pinned)
    changes: dict[str, Any] = {"visited_since": visited_since, "removed": erased}
    choice: dict[str, Any] = {"pool": request.pool, "radius_km": request.radius_km, "excluded": excluded, **changes}
    forecast_of: Any = partial(seeding.forecast, influence, site, take_up=request.take_up, **changes)

    ranking = seeding.plan_seeds(influence, site, k, pinned=pinned, look_ahead=CURVE_SEEDS, **choice)
    chosen = [seed.person for seed in ranking.seeds]
    forecast = forecast_of(chosen)
    cell_at = partial(crowds.crowded_cell_at, network) if request.for_owner else cells.cell_at
    followers = _follower_cells(network, site, chosen, forecast)
    if request.for_owner:
        followers = {cell: weight for cell, weight in followers.items() if crowds.is_crowded(network, cell)}
    result = PlanResult(
        seeds=[ChosenSeed(seed.person, seed.reason, cell_at(seed.lat, seed.lon)) for seed in ranking.seeds],
        gains=ranking.gains,
        expected=forecast.total,
        range=(forecast.low, forecast.high),
        anyway=forecast.anyway,
        regulars=forecast_of(seeding.regulars(influence, site, k, **choice)).total,
        best_connected=forecast_of(seeding.best_connected(influence, site, k, **choice)).total,
        followers=followers,
        pool_size=ranking.pool_size,
        radius_km=ranking.radius_km,
        customers=len(np.setdiff1d(np.flatnonzero(site.visitors(network)), erased)),
    )
    warnings = ranking.warnings if set(request.pinned) <= set(chosen) else [PIN_DROPPED, *ranking.warnings]
    return Outcome(f"Chose {len(chosen)} seeds.", warnings, details=result)


def _hidden_from_owner(network: Network, site: Site, request: PlanRequest, barred: list[int]) -> list[int]:
    """List the few with fewest friends, without whom the pool's size is a multiple of `MIN_GROUP_SIZE`.

    An owner who lists a whole pool then learns only a rounded count. Their own exclusions do not change who is hidden.
    """
    people = find_pool(network, site, request.pool, request.radius_km, people_mask(network, barred)).people
    friends = np.diff(network.friends.indptr)[people]
    return people[np.argsort(friends, kind="stable")[: len(people) % MIN_GROUP_SIZE]].tolist()


def _follower_cells(network: Network, site: Site, seeds: list[int], forecast: seeding.Forecast) -> dict[str, float]:
    """Add up the likely followers by cell. Only the seeds' own friends count towards a cell's least size."""
    friends = np.flatnonzero(np.isin(forecast.people, network.friends[seeds].indices)) if seeds else np.array([], int)
    likeliest = friends[np.argsort(-forecast.chance[friends], kind="stable")[:MAX_MAPPED_FRIENDS]]
    return cells.weights_by_cell(network, site, forecast.people[likeliest], forecast.chance[likeliest])
