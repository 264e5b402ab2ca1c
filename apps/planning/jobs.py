"""The part of a plan that needs the model. It runs on the quick queue, where the model is loaded."""

from functools import partial
from typing import Any

import numpy as np

from apps.datasets.models import MIN_GROUP_SIZE
from apps.jobs.kinds import Outcome, job_kind
from apps.jobs.models import Job, Queue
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

CURVE_SEEDS = 50
MAPPED_FRIENDS = 2000
PIN_DROPPED = (
    "Not everyone you pinned is in the plan. Nobody is invited who is left out, has opted out, is in a control group,"
    " or had not checked in when the models were trained."
)


@job_kind(Queue.QUICK, routine=True)
def plan(
    job: Job,
    progress: Progress,
    run: int,
    model: str,
    venue: dict[str, Any],
    k: int,
    take_up: float,
    pool: str,
    radius_km: float | None,
    for_owner: bool,
    people: dict[str, list[int]],
) -> Outcome:
    """Choose the seeds, and forecast their followers.

    `people` lists by number those who are pinned, excluded, opted_out, visited_since and removed.
    """
    if not (found := Run.objects.filter(pk=run).first()):
        raise Refusal("The models have just been replaced. Try again.")
    influence = load_with_fallback(found).model(INFLUENCE, model)
    network = influence.network
    site = Site.at(network, venue["lat"], venue["lon"], venue["categories"], venue["number"])  # with any correction
    known = {name: [person for person in listed if person < network.people] for name, listed in people.items()}
    pinned, opted_out = known.pop("pinned"), known.pop("opted_out")
    excluded = known.pop("excluded") + opted_out
    if for_owner:
        hidden = _beyond_round_count(network, site, pool, radius_km, opted_out + known["removed"])
        excluded += [person for person in hidden if person not in pinned]
    choice: dict[str, Any] = {"pool": pool, "radius_km": radius_km, "excluded": excluded, **known}

    def forecast(seeds: list[int]) -> seeding.Forecast:
        return seeding.forecast(influence, site, seeds, take_up=take_up, **known)  # type: ignore[arg-type]

    ranking = seeding.plan_seeds(influence, site, k, pinned=pinned, look_ahead=CURVE_SEEDS, **choice)
    chosen = [seed.person for seed in ranking.seeds]
    ours = forecast(chosen)
    cell_at = partial(crowds.crowded_cell_at, network) if for_owner else cells.cell_at
    followers = _follower_cells(network, site, chosen, ours)
    if for_owner:
        followers = {cell: weight for cell, weight in followers.items() if crowds.is_crowded(network, cell)}
    details = {
        "seeds": [
            {"person": seed.person, "reason": seed.reason, "cell": cell_at(seed.lat, seed.lon)}
            for seed in ranking.seeds
        ],
        "gains": ranking.gains,
        "expected": ours.total,
        "range": [ours.low, ours.high],
        "anyway": ours.anyway,
        "regulars": forecast(seeding.regulars(influence, site, k, **choice)).total,
        "best_connected": forecast(seeding.best_connected(influence, site, k, **choice)).total,
        "followers": followers,
        "pool_size": ranking.pool_size,
        "radius_km": ranking.radius_km,
        "customers": len(np.setdiff1d(np.flatnonzero(site.visitors(network)), known["removed"])),
    }
    warnings = ranking.warnings if set(people["pinned"]) <= set(chosen) else [PIN_DROPPED, *ranking.warnings]
    return Outcome(f"Chose {len(chosen)} seeds.", warnings, details=details)


def _beyond_round_count(
    network: Network, site: Site, pool: str, radius_km: float | None, barred: list[int]
) -> list[int]:
    """The few with fewest friends, without whom a pool's size is a multiple of `MIN_GROUP_SIZE`.

    An owner who lists a whole pool then learns only a rounded count. Their own exclusions do not change who is hidden.
    """
    people = find_pool(network, site, pool, radius_km, people_mask(network, barred)).people
    friends = np.diff(network.friends.indptr)[people]
    return people[np.argsort(friends, kind="stable")[: len(people) % MIN_GROUP_SIZE]].tolist()


def _follower_cells(network: Network, site: Site, seeds: list[int], forecast: seeding.Forecast) -> dict[str, float]:
    """Only the seeds' own friends count towards a cell's crowd."""
    friends = np.flatnonzero(np.isin(forecast.people, network.friends[seeds].indices)) if seeds else np.array([], int)
    likeliest = friends[np.argsort(-forecast.chance[friends], kind="stable")[:MAPPED_FRIENDS]]
    return cells.weights_by_cell(network, site, forecast.people[likeliest], forecast.chance[likeliest])
