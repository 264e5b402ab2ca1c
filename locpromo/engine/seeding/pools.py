"""Who may be a seed."""

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from locpromo.engine.geo import arc_km, nearest_chords
from locpromo.engine.influence import Site
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.sparse import Csr
from locpromo.errors import Refusal

POOLS = {"nearby": "People seen nearby lately", "customers": "People who have been here", "everyone": "Everyone"}
NEARBY_KM = 10.0
NEARBY_DAYS = 90
ENOUGH_NEARBY = 50  # not tied to the number of seeds, so that asking for more seeds never changes the first ones
WIDENING = ((NEARBY_KM, NEARBY_DAYS), (25.0, NEARBY_DAYS), (25.0, 365), (100.0, 365), (100.0, None), (None, None))

# Kept for as long as the caller keeps the site, so that a plan and its rivals share the work.
_approaches: WeakKeyDictionary[Site, dict[tuple[Network, int | None], np.ndarray]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Pool:
    """The candidates for seeds."""

    people: np.ndarray  # those seen closest to the site first
    radius_km: float | None
    warnings: list[str]


def people_mask(network: Network, people: Iterable[int]) -> np.ndarray:
    """Mark some people in a (people,) mask."""
    mask = np.zeros(network.people, bool)
    mask[np.fromiter(people, np.int64)] = True
    return mask


def find_pool(network: Network, site: Site, pool: str, radius_km: float | None, barred: np.ndarray) -> Pool:
    """Find the people of one of POOLS who are not in the (people,) mask `barred`. "nearby" widens until it has enough.

    A radius that was asked for narrows any pool, and is never widened.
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
        steps = WIDENING if radius_km is None else [(radius_km, days) for days in (NEARBY_DAYS, 365, None)]

    pools: list[Pool] = []
    for km, days in steps:
        closest = _closest_approach(network, site, days)
        people = np.flatnonzero(allowed & (closest <= (km or np.inf)))
        warnings = [_widened(km, days)] if pools else []
        pools.append(Pool(people[np.argsort(closest[people], kind="stable")], km, warnings))
        if len(people) >= min(ENOUGH_NEARBY, allowed.sum() / 2):
            break
    return max(pools, key=lambda tried: len(tried.people))


def _closest_approach(network: Network, site: Site, days: int | None) -> np.ndarray:
    """Measure how near each person has come in the last `days`, as (people,) km."""
    known = _approaches.setdefault(site, {})
    if (network, days) not in known:
        since = network.now - days * SECONDS_PER_DAY if days else np.iinfo(np.int64).min
        trails = Csr(network.trail_start, network.venue, network.time)
        chords = nearest_chords(trails, network.points, site.points, since)
        known[network, days] = np.where(np.isinf(chords), np.inf, arc_km(chords))
    return known[network, days]


def _widened(km: float | None, days: int | None) -> str:
    if km is None:
        return "Few people have been seen near this venue, so the list draws on everyone, however far away."
    when = {NEARBY_DAYS: "in the last three months", 365: "in the last year", None: "at any time"}[days]
    return f"Few people have been seen near this venue lately, so the list draws on those seen within {km:g} km {when}."
