"""What inferred ties are worth, measured on a network whose real friendships are hidden from the inference."""

from dataclasses import replace

import numpy as np

from locpromo.engine.evaluation.backtest import compare_rankings
from locpromo.engine.evaluation.experiment import Experiment
from locpromo.engine.evaluation.influence import TEST_ROWS
from locpromo.engine.evaluation.influence_curves import ratio
from locpromo.engine.fitting import Training
from locpromo.engine.influence import DEFAULT_INFLUENCE, INFLUENCE_MODELS
from locpromo.engine.influence.cases import Cases, find_cases
from locpromo.engine.network import Network
from locpromo.engine.report import Estimate, Report, Row, Table
from locpromo.engine.sparse import positions, values_at
from locpromo.engine.ties import infer_ties
from locpromo.progress import sub_progress

INFERRED, REGULARS = "Inferred ties", "Regulars"


def evaluate_ties(training: Training, network: Network, cut: int) -> Report:
    """Compare ties inferred before the cut with real friendships, and their seeds by the real friends who followed."""
    past = training.network
    if not network.friends.nnz or not past.friends.nnz:
        return Report(warnings=["Inferred ties can only be checked on data that has real friendships."])
    person, friend = infer_ties(past)
    real, friendships = values_at(past.friends, person, friend), past.friends.nnz // 2
    active = int(past.active.sum())
    cells: dict[str, Estimate | str] = {
        "Ties": f"{len(person):,}",
        "Precision": ratio(real, np.ones(len(real)), person, training.random_seed),
        "Precision of random pairs": f"{friendships / (active * (active - 1) / 2):.2%}",
        "Recall": Estimate(float(real.sum() / friendships)),
    }
    note = "Precision is the share of ties that are real friendships, and recall the share of friendships found."
    ties = Table("inferred-ties", "Inferred ties against real friendships", note, [Row(INFERRED, cells)], "Method")
    hidden = replace(training, network=past.with_friendships(person, friend), fitted={})
    if seeds := _seeds_table(training, hidden, _bounded(training, network, cut), cut):
        return Report([ties, seeds])
    return Report([ties], warnings=["No friend followed another after the cut, so seeds from ties cannot be judged."])


def _bounded(training: Training, network: Network, cut: int) -> Network:
    """Keep only a sample of venues visited after the cut, where all would make too many rows."""
    rows = np.diff(training.network.friends.indptr)[network.person[network.time >= cut]].sum()
    kept = np.random.default_rng(training.random_seed).random(network.venues) * rows < TEST_ROWS
    return network if kept.all() else network.where((network.time < cut) | kept[network.venue])


def _seeds_table(training: Training, hidden: Training, network: Network, cut: int) -> Table | None:
    # Everyone seen before the cut is a candidate. Taking only those with friends would give the hidden list away.
    past = training.network
    visits = network.where((network.time >= cut) & past.active[network.person]).visits
    seeds, venues = visits.tocoo().coords

    def cases_of(known: Training) -> Cases:
        return find_cases(known.network, network, cut, np.iinfo(np.int64).max, training.random_seed)

    def by_visit(cases: Cases, values: np.ndarray) -> np.ndarray:
        return np.bincount(positions(visits, cases.seed, cases.venue), values, len(seeds))

    def predicted(known: Training, cases: Cases, start: float) -> np.ndarray:
        model = INFLUENCE_MODELS[DEFAULT_INFLUENCE].train(
            replace(known, progress=sub_progress(known.progress, start, start + 0.5))
        )
        return by_visit(cases, model.score(cases.seed, cases.friend, cases.venue)[1])

    real = cases_of(training)
    followers = by_visit(real, real.followed & real.not_yet_visited)
    if not followers.any():
        return None
    merits = {
        INFERRED: predicted(hidden, cases_of(hidden), 0),
        REGULARS: values_at(past.visits, seeds, venues),
        "Most check-ins anywhere": np.diff(past.trail_start)[seeds],
        "Random": np.zeros(len(seeds)),
        "Real friendships": predicted(training, real, 0.5),
    }
    rows = compare_rankings(merits, REGULARS, followers, seeds, venues, training.random_seed)
    note = (
        "Real friends who followed the top tenth of visits after the cut, with 95% intervals: over all venues, and "
        "within each venue that had ten visitors or more. Only the last row's ranking knows the friend list."
    )
    return Table("inferred-seeds", "Seeds chosen with no friend list", note, rows, "Ranking")


EXPERIMENTS = {
    "inferred-ties": Experiment(
        "Inferred ties",
        "With the friend list hidden, how many ties from visits together are real, and how good their seeds are.",
        evaluate_ties,
    )
}
