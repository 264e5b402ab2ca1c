"""A plan as its reader may see it.

For owners, every figure is worked out from rounded gains. Had any come from the exact ones, changing the cost or the
take-up by small steps would reveal them.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from apps.datasets.models import Venue
from apps.jobs.models import Outcome
from apps.planning import naming
from apps.planning.history import TakeUp
from apps.planning.jobs import PlanRequest, PlanResult
from apps.planning.options import PlanOptions
from apps.training.models import INFERRED_TIES, Run
from apps.venues import cells
from locpromo.engine.report import Chart, Series

MIN_POOL_SIZE_SHOWN = 10
OLD_DATA = "The latest check-in is from {:%B %Y}. This plan is as of then, and people may have moved on."


@dataclass(frozen=True)
class PlannedSeed:
    """One person to invite."""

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
        """Outline the cell as a GeoJSON feature."""
        return cells.feature(self.cell, centre=cells.centre(self.cell), rank=self.rank) if self.cell else None


@dataclass(frozen=True)
class Plan:
    """Whom to invite to a venue, and what to expect."""

    venue: Venue
    options: PlanOptions
    for_owner: bool
    seeds: list[PlannedSeed]
    warnings: list[str]
    take_up: TakeUp
    expected: float  # followers, at that take-up
    low: float  # the number is from low to high at least four times in five
    high: float
    anyway: float  # followers who would have come with no seed
    regulars: float  # followers, had as many regulars been invited
    best_connected: float
    curve: list[float]  # expected followers of 1, 2, 3... seeds, past the plan's own
    paying_seeds: int  # beyond this many, an offer costs more than its followers are worth
    followers: dict[str, Any]  # GeoJSON
    pool_size: int
    radius_km: float | None
    inferred_ties: bool

    @property
    def expected_redeemed(self) -> float:
        """Estimate how many of the invited come."""
        return len(self.seeds) * self.take_up.share

    @property
    def cost(self) -> float:
        return round(len(self.seeds) * self.options.cost, 2)

    @property
    def cost_per_follower(self) -> float | None:
        return round(self.cost / self.expected, 2) if self.expected > 0 else None

    @property
    def chart(self) -> Chart:
        """Draw the curve of diminishing returns, with this plan as a point on it."""
        followers = [round(total, 2) for total in [0, *self.curve]]
        curve = Series("Likely followers", list(map(float, range(len(followers)))), followers)
        here = Series("This plan", [float(len(self.seeds))], [followers[len(self.seeds)]])
        return Chart("returns", "Diminishing returns", "", "People invited", "Likely followers", [curve, here])

    def table(self) -> pl.DataFrame:
        """List the seeds, as the command prints them and the download holds them."""
        who = "name" if self.for_owner else "user_id"
        schema = {"rank": pl.Int64, who: pl.String, "gain": pl.Float64, "total": pl.Float64, "reason": pl.String}
        return pl.DataFrame([(s.rank, s.name, s.gain, s.total, s.reason) for s in self.seeds], schema, orient="row")


def round_figure(people: float) -> float:
    """Round an expected number of people as owners see it: to one decimal, or to two below 0.1."""
    return round(people, 1 if abs(people) >= 0.1 else 2) + 0.0  # the sum turns -0.0 into 0.0


def build_plan(
    request: PlanRequest, outcome: Outcome[PlanResult], *, venue: Venue, run: Run, options: PlanOptions, take_up: TakeUp
) -> Plan:
    """Turn the job's result into a plan: name its people, round it for an owner, and add the money."""
    result, for_owner, k = outcome.details, request.for_owner, len(outcome.details.seeds)
    keys = [venue.dataset.key(seed.person) for seed in result.seeds]
    names = naming.names_of(venue, keys, for_owner)
    shown = round_figure if for_owner else float
    gains = [shown(gain) for gain in result.gains]
    totals = [round(total, 9) for total in accumulate(gains)]
    seeds = [
        PlannedSeed(i + 1, keys[i], names[i], gains[i], totals[i], s.reason, s.cell, s.person in request.pinned)
        for i, s in enumerate(result.seeds)
    ]
    # What take-up leaves of the followers. It is a little above the take-up itself where seeds share friends.
    if_all_come = sum(result.gains[:k])
    share_left = result.expected / if_all_come if if_all_come > 0 else take_up.share
    pool_size = result.pool_size
    if for_owner:
        share_left = round(share_left, 2)
        # To one significant digit. An exact count would show, by an exclusion, whether one person is in the pool.
        pool_size = max(int(float(f"{pool_size:.1g}")), MIN_POOL_SIZE_SHOWN, k)
    curve = [max(total * share_left, 0) for total in totals]
    expected = curve[k - 1] if k else 0.0
    profits = [0, *(followers * options.worth - offers * options.cost for offers, followers in enumerate(curve, 1))]
    warnings = [*outcome.notes, INFERRED_TIES] if run.ties_are_inferred else [*outcome.notes]
    if day := venue.dataset.ended_on:
        warnings.append(OLD_DATA.format(day))
    return Plan(
        venue=venue,
        options=options,
        for_owner=for_owner,
        seeds=seeds,
        warnings=warnings,
        take_up=take_up,
        expected=shown(expected),
        low=result.range[0],
        high=result.range[1],
        anyway=shown(min(result.anyway, expected)),
        regulars=shown(result.regulars),
        best_connected=shown(result.best_connected),
        curve=curve,
        paying_seeds=int(np.argmax(profits)),
        followers=cells.shaded_map(result.followers),
        pool_size=pool_size,
        radius_km=result.radius_km,
        inferred_ties=run.ties_are_inferred,
    )
