"""Who may be a seed."""

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from locpromo.engine.geo import arc_km, squared_chords
from locpromo.engine.influence import Site
from locpromo.engine.kernels import kernel
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.errors import Refusal

POOLS = {"nearby": "People seen nearby lately", "customers": "People who have been here", "everyone": "Everyone"}
NEARBY_KM = 10.0
NEARBY_DAYS = 90
ENOUGH_NEARBY = 50  # not tied to the number of seeds, so that asking for more seeds never changes the first ones
WIDER = ((NEARBY_KM, NEARBY_DAYS), (25.0, NEARBY_DAYS), (25.0, 365), (100.0, 365), (100.0, None), (None, None))

# Kept for as long as the caller keeps the site, so that a plan and its rivals share the work.
_approaches: WeakKeyDictionary[Site, dict[tuple[Network, int | None], np.ndarray]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Pool:
    people: np.ndarray  # those seen closest to the site first
    radius_km: float | None
    warnings: list[str]


def people_mask(network: Network, people: Iterable[int]) -> np.ndarray:
    mask = np.zeros(network.people, bool)
    mask[np.fromiter(people, np.int64)] = True
    return mask


def find_pool(network: Network, site: Site, pool: str, radius_km: float | None, barred: np.ndarray) -> Pool:
    """A radius that was asked for narrows any pool, and is never widened. `barred` is a mask.

    Check-ins since training do not count: an owner could tell from the pool who had just come in.
    """
    if pool not in POOLS:
        raise Refusal(f"There is no pool called {pool}. Choose from: {', '.join(POOLS)}.")
    if radius_km is not None and not radius_km > 0:
        raise Refusal(f"The radius must be more than 0 km, not {radius_km:g}.")
    allowed = network.active & ~barred
    if pool == "customers":
        allowed &= site.visitors(network) > 0
    steps: Iterable[tuple[float | None, int | None]] = [(radius_km, None)]
    if pool == "nearby":
        steps = WIDER if radius_km is None else [(radius_km, days) for days in (NEARBY_DAYS, 365, None)]

    pools: list[Pool] = []
    for km, days in steps:
        closest = _closest_approach(network, site, days)
        people = np.flatnonzero(allowed & (closest <= (km or np.inf)))
        warnings = [_widened(km, days)] if pools else []
        pools.append(Pool(people[np.argsort(closest[people], kind="stable")], km, warnings))
        if len(people) >= min(ENOUGH_NEARBY, allowed.sum() / 2):
            break
    return max(pools, key=lambda found: len(found.people))


def _closest_approach(network: Network, site: Site, days: int | None) -> np.ndarray:
    """(people,) How near each person has come in the last `days`, in km."""
    known = _approaches.setdefault(site, {})
    if (network, days) not in known:
        since = network.now - days * SECONDS_PER_DAY if days else np.iinfo(np.int64).min
        trails = network.trail_start, network.venue, network.time
        known[network, days] = _closest(*trails, squared_chords(network.points, site.points[0]), since)
    return known[network, days]


def _widened(km: float | None, days: int | None) -> str:
    if km is None:
        return "Few people have been seen near this venue, so the list draws on everyone, however far away."
    when = {NEARBY_DAYS: "in the last three months", 365: "in the last year", None: "at any time"}[days]
    return f"Few people have been seen near this venue lately, so the list draws on those seen within {km:g} km {when}."


@kernel
def _closest(
    trail_start: np.ndarray, venue: np.ndarray, time: np.ndarray, squares: np.ndarray, since: int
) -> np.ndarray:
    closest = np.empty(len(trail_start) - 1)
    for person in range(len(closest)):
        nearest, checkin = np.inf, trail_start[person + 1] - 1
        while checkin >= trail_start[person] and time[checkin] >= since:
            nearest = min(nearest, squares[venue[checkin]])
            checkin -= 1
        closest[person] = arc_km(np.sqrt(nearest)) if nearest < np.inf else np.inf
    return closest
