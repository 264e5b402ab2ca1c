"""A plan as its reader may see it.

For owners, every figure is worked out from rounded gains. Had any come from the exact ones, changing the cost or the
take-up by small steps would reveal them.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from apps.datasets.models import Dataset, Venue
from apps.jobs.models import Job
from apps.planning import naming
from apps.planning.history import TakeUp
from apps.planning.options import PlanOptions
from apps.training.models import Run
from apps.training.serving import INFERRED_TIES
from apps.venues import cells
from locpromo.engine.report import Chart, Series


@dataclass(frozen=True)
class Seed:
    rank: int
    key: int
    name: str  # the user's own id, or for owners a pseudonym
    gain: float
    total: float  # of the seeds so far, if they all come
    reason: str
    cell: str | None  # None where too few people are seen anywhere around them
    pinned: bool

    @property
    def area(self) -> dict[str, Any] | None:
        return cells.feature(self.cell, centre=cells.centre(self.cell), rank=self.rank) if self.cell else None


@dataclass(frozen=True)
class Plan:
    venue: Venue
    options: PlanOptions
    for_owner: bool
    seeds: list[Seed]
    warnings: list[str]
    take_up: TakeUp
    expected: float  # followers, at that take-up
    low: float
    high: float
    anyway: float
    regulars: float  # followers, had as many regulars been invited
    best_connected: float
    curve: list[float]  # expected followers of 1, 2, 3... seeds, past the plan's own
    paying_seeds: int  # beyond this many, an offer costs more than its followers are worth
    followers: dict[str, Any]  # GeoJSON
    pool_size: int
    radius_km: float | None
    inferred_ties: bool

    @property
    def comers(self) -> float:
        return len(self.seeds) * self.take_up.share

    @property
    def cost(self) -> float:
        return round(len(self.seeds) * self.options.cost, 2)

    @property
    def cost_per_follower(self) -> float | None:
        return round(self.cost / self.expected, 2) if self.expected > 0 else None

    @property
    def chart(self) -> Chart:
        followers = [round(total, 2) for total in [0, *self.curve]]
        curve = Series("Likely followers", list(map(float, range(len(followers)))), followers)
        here = Series("This plan", [float(len(self.seeds))], [followers[len(self.seeds)]])
        return Chart("returns", "Diminishing returns", "", "People invited", "Likely followers", [curve, here])

    def table(self) -> pl.DataFrame:
        who = "name" if self.for_owner else "user_id"
        schema = {"rank": pl.Int64, who: pl.String, "gain": pl.Float64, "total": pl.Float64, "reason": pl.String}
        return pl.DataFrame([(s.rank, s.name, s.gain, s.total, s.reason) for s in self.seeds], schema, orient="row")


def rounded(followers: float) -> float:
    return round(followers, 1 if abs(followers) >= 0.1 else 2) + 0.0


def roughly(count: int) -> int:
    return int(float(f"{max(count, 10):.1g}"))


def _caveats(dataset: Dataset, run: Run) -> list[str]:
    caveats = [INFERRED_TIES] * run.ties_are_inferred
    if day := dataset.ended_on:
        caveats.append(
            f"The latest check-in is from {day:%B %Y}. This plan is as of then, and people may have moved on."
        )
    return caveats


def present(job: Job, *, venue: Venue, run: Run, options: PlanOptions, take_up: TakeUp, for_owner: bool) -> Plan:
    found, dataset = job.result["details"], venue.dataset
    numbers = [seed["person"] for seed in found["seeds"]]
    keys, k = [dataset.key(number) for number in numbers], len(numbers)
    names = naming.names_of(venue, keys, for_owner)

    shown = rounded if for_owner else float
    gains = [shown(gain) for gain in found["gains"]]
    totals = [round(total, 9) for total in accumulate(gains)]
    # What take-up leaves of the followers. It is a little above the take-up itself where seeds' circles overlap.
    if_all_come = sum(found["gains"][:k])
    kept = found["expected"] / if_all_come if if_all_come > 0 else take_up.share
    kept = round(kept, 2) if for_owner else kept
    curve = [max(total * kept, 0) for total in totals]
    expected = curve[k - 1] if k else 0.0
    profits = [0, *(followers * options.worth - seeds * options.cost for seeds, followers in enumerate(curve, 1))]
    pinned = job.parameters["people"]["pinned"]
    return Plan(
        venue=venue,
        options=options,
        for_owner=for_owner,
        seeds=[
            Seed(
                at + 1, keys[at], names[at], gains[at], totals[at], seed["reason"], seed["cell"], numbers[at] in pinned
            )
            for at, seed in enumerate(found["seeds"])
        ],
        warnings=job.result["notes"] + _caveats(dataset, run),
        take_up=take_up,
        expected=shown(expected),
        low=found["range"][0],
        high=found["range"][1],
        anyway=shown(min(found["anyway"], expected)),
        regulars=shown(found["regulars"]),
        best_connected=shown(found["best_connected"]),
        curve=curve,
        paying_seeds=int(np.argmax(profits)),
        followers=cells.shaded_map(found["followers"]),
        # An exact count would show, by an exclusion, whether one person is in the pool.
        pool_size=max(roughly(found["pool_size"]), k) if for_owner else found["pool_size"],
        radius_km=found["radius_km"],
        inferred_ties=run.ties_are_inferred,
    )
