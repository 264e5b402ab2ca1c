"""The owner's backtest: of those who really went to a venue after the cut, did the ones we rank highest bring more?"""

import numpy as np

from locpromo.engine.evaluation.influence import cases_after
from locpromo.engine.evaluation.influence_curves import ratio
from locpromo.engine.fitting import Training
from locpromo.engine.influence import DEFAULT_INFLUENCE, INFLUENCE_MODELS
from locpromo.engine.network import Network
from locpromo.engine.report import Chart, Report, Row, Series, Table
from locpromo.engine.sparse import values_at

TOP_SHARE = 0.1
SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
MOST_FRIENDS = "Most friends"


def backtest(training: Training, network: Network, cut: int) -> Report:
    """Rank people's first visits to each venue after the cut in several ways, and compare the real followers.

    Rankings know only what precedes the cut.
    """
    past, rows = training.network, training.once(cases_after, network=network, cut=cut)
    _, first, case = np.unique(rows.case, return_index=True, return_inverse=True)
    followers = np.bincount(case, rows.followed & rows.not_yet_visited, len(first))
    if not followers.any():
        return Report(warnings=["No friend followed another to a new venue after the cut, so there is no backtest."])
    seeds, venues = rows.seed[first], rows.venue[first]
    merits: dict[str, np.ndarray] = {
        INFLUENCE_MODELS[name].label: np.bincount(
            case, INFLUENCE_MODELS[name].train(training).score(rows.seed, rows.friend, rows.venue)[1]
        )
        for name in (DEFAULT_INFLUENCE, "locate")
    }
    merits[MOST_FRIENDS] = np.diff(past.friends.indptr)[seeds]
    merits["Regulars"] = values_at(past.visits, seeds, venues)
    merits["Random"] = np.zeros(len(seeds))

    table = compare_rankings(merits, MOST_FRIENDS, followers, seeds, venues, training.random_seed)
    note = (
        "The real followers of the top tenth of visits by people with friends, with 95% intervals: over all venues, "
        "and within each venue that had ten such visitors or more, which is the choice that an owner has."
    )
    chart = Chart(
        "backtest",
        "Followers of the top-ranked visitors",
        "Higher is better. Every ranking ends at the average, where everyone is taken.",
        "Share of visits taken",
        "Followers per seed",
        [_curve(name, merit, followers) for name, merit in merits.items()],
        log_x=True,
    )
    return Report([Table("backtest", "The owner's backtest", note, table, "Ranking")], [chart])


def compare_rankings(
    merits: dict[str, np.ndarray],
    rival: str,
    followers: np.ndarray,
    people: np.ndarray,
    venues: np.ndarray,
    random_seed: int,
) -> list[Row]:
    """Count the followers of each ranking's top tenth of visits, overall and by venue. Arrays are (visits,)."""
    contested = np.bincount(venues)[venues] >= 1 / TOP_SHARE
    rows = [Row(name, {}) for name in merits]
    for suffix, group, counted in (("", np.zeros_like(venues), True), (", within each venue", venues, contested)):
        chosen = {name: np.where(counted, top_share(merit, group, TOP_SHARE), 0) for name, merit in merits.items()}
        for row in rows:
            brought, by_rival = chosen[row.name] * followers, chosen[rival] * followers
            row.cells[f"Followers per seed{suffix}"] = ratio(brought, chosen[row.name], people, random_seed)
            row.cells[f"Against {rival.lower()}{suffix}"] = ratio(brought, by_rival, people, random_seed)
    return rows


def top_share(merit: np.ndarray, group: np.ndarray, share: float) -> np.ndarray:
    """Give the chance that each row is in the top `share` of its group, when ties are broken at random."""
    levels, level = np.unique(-merit, return_inverse=True)
    keys, tie, tied = np.unique(group.astype(np.int64) * len(levels) + level, return_inverse=True, return_counts=True)
    sizes, tie_group = np.bincount(group), keys // len(levels)
    ahead = np.cumsum(tied) - tied - (np.cumsum(sizes) - sizes)[tie_group]
    return np.clip((share * sizes[tie_group] - ahead) / tied, 0, 1)[tie]


def _curve(name: str, merit: np.ndarray, followers: np.ndarray) -> Series:
    taken = (top_share(merit, np.zeros(len(merit), int), share) for share in SHARES)
    return Series(name, list(SHARES), [float(np.average(followers, weights=weights)) for weights in taken])
