"""One plain sentence on why a seed was chosen. It names no person, place, date or exact count."""

from collections import Counter
from itertools import combinations

import numpy as np

from locpromo.engine.influence.model import Driver
from locpromo.engine.seeding.cascade import Spread
from locpromo.engine.seeding.graph import SiteGraph
from locpromo.engine.sparse import entries

AMOUNTS = ((24, "dozens of friends"), (10, "many friends"), (4, "several friends"))
MIN_LOG_ODDS = 0.1  # a driver that adds less is not worth a mention
REPEAT_DISCOUNT = 0.5  # for each time that an explanation has been given, so that a list tells its seeds apart
MIN_DIRECT_SHARE = 0.6  # of a seed's gain; with less, the reason mentions friends of friends
EXPLAINED_FRIENDS = 40  # each seed's likeliest followers, whose drivers are worked out
TYPICAL_FRIENDS = 300  # sampled from the whole pool's, to compare with


def explain(graph: SiteGraph, pool: np.ndarray, seeds: np.ndarray, spread: Spread) -> list[str]:
    """Give each seed a reason, from what the drivers add for their friends beyond the pool's typical friend."""
    owner, edges = entries(graph.chances, seeds)
    chance = graph.chances.data[edges]
    order = np.lexsort((-chance, owner))
    place = np.arange(len(order)) - np.searchsorted(owner, owner)
    likeliest = order[(place < EXPLAINED_FRIENDS) & (chance[order] > 0)]
    drivers = _beyond_typical(graph, pool, edges[likeliest]) if len(likeliest) else {}
    bounds = np.searchsorted(owner[likeliest], np.arange(len(seeds) + 1))
    gains, direct = np.diff(spread.totals, prepend=0), np.diff(spread.first_hop, prepend=0)

    reasons, said = [], Counter[frozenset[Driver]]()
    for rank in range(len(seeds)):
        mine = slice(bounds[rank], bounds[rank + 1])
        weights = chance[likeliest[mine]]
        if not len(weights):
            reasons.append("Has no known friends who are new to this venue.")
        elif gains[rank] <= 0:
            reasons.append("Adds nobody new: the people above already reach this circle.")
        else:
            sentence = _sentence({driver: values[mine] for driver, values in drivers.items()}, weights, said)
            if direct[rank] < MIN_DIRECT_SHARE * gains[rank]:
                sentence += ", and they bring friends of their own"
            reasons.append(sentence + ".")
    return reasons


def _beyond_typical(graph: SiteGraph, pool: np.ndarray, edges: np.ndarray) -> dict[Driver, np.ndarray]:
    typical = entries(graph.chances, pool)[1]
    typical = typical[graph.chances.data[typical] > 0]
    typical = typical[:: len(typical) // TYPICAL_FRIENDS + 1] if len(typical) else edges[:1]
    drivers = graph.model.drivers(graph.site, np.r_[edges, typical])
    return {driver: values[: len(edges)] - values[len(edges) :].mean() for driver, values in drivers.items()}


def _sentence(drivers: dict[Driver, np.ndarray], weights: np.ndarray, said: Counter[frozenset[Driver]]) -> str:
    """Word one reason. `weights` are the friends' chances, and `said` counts the reasons of the seeds above."""
    if not (explanations := _explanations(drivers, weights)):
        return f"Has {_amount(len(weights))} who have not been here yet"
    named = max(explanations, key=lambda each: explanations[each] * REPEAT_DISCOUNT ** said[frozenset(each)])
    said[frozenset(named)] += 1
    phrases = [driver.value for driver in named]
    phrase = (", and " if any(" and " in words for words in phrases) else " and ").join(phrases)
    return f"Has {_amount(_fitting(drivers, named).sum())} who {phrase}"


def _explanations(drivers: dict[Driver, np.ndarray], weights: np.ndarray) -> dict[tuple[Driver, ...], float]:
    """List each choice of one or two drivers that add no less than the strongest, with the log-odds that they add."""
    strength = {driver: float(np.average(values, weights=weights)) for driver, values in drivers.items()}
    most = max(strength.values(), default=0)
    ranked = [d for d in sorted(strength, key=lambda d: -strength[d]) if strength[d] > max(MIN_LOG_ODDS, most / 4)]
    explained = {named: sum(map(strength.__getitem__, named)) for n in (1, 2) for named in combinations(ranked, n)}
    return {named: added for named, added in explained.items() if added >= most and _fitting(drivers, named).any()}


def _fitting(drivers: dict[Driver, np.ndarray], named: tuple[Driver, ...]) -> np.ndarray:
    return np.all([drivers[driver] > 0 for driver in named], axis=0)


def _amount(friends: int) -> str:
    return next((words for least, words in AMOUNTS if friends >= least), "friends")
