"""What the trees learn from: the past replayed at several cuts, with features from before each and follows after."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.cases import LEARNING_ROWS, Cases, downsample_negatives, find_cases, hold_out
from locpromo.engine.influence.features import InfluenceFeatures, measure_features
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.sparse import positions
from locpromo.engine.trees import Examples

CUT_SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)  # of the check-ins
CHECKIN_BUDGET = 5_000_000  # over all cuts, so a big network, which has follows to spare, gets fewer
NEGATIVES = 70_000  # over all cuts
SHORT_LAG_SECONDS = 7 * SECONDS_PER_DAY
PRIOR_POSITIVES, PRIOR_LABELS = 50, 0.5  # imagined rows, in a fold's weight and in its base rate


@dataclass(frozen=True)
class TrainingFold:
    """The seeds' visits from one cut to the next, with friends who had not been there before the cut.

    Friends who came shortly before the seed are kept: of two who go at about the same time, either might be first.
    """

    cases: Cases
    table: np.ndarray  # (rows, FEATURES)


def build_folds(
    training: Training, at_validation: InfluenceFeatures, neighbours: int, topics: np.ndarray
) -> list[TrainingFold]:
    """Make a fold for each of several past cuts. `at_validation` is the features as of the validation cut."""
    validation = training.once(hold_out)
    network, validation_cut = validation.network, validation.cut
    periods, folds = _periods(network, validation_cut), []
    for number, (cut, until) in enumerate(periods):
        training.progress(0.3 + 0.3 * number / len(periods), "Replaying the past")
        features = at_validation
        if cut != validation_cut:
            features = measure_features(Training(network.before(cut), training.random_seed), neighbours, topics)
        past = features.activity.network
        cases = find_cases(past, network, cut, LEARNING_ROWS, training.random_seed, until)
        cases = cases.where((positions(past.visits, cases.friend, cases.venue) < 0) & (cases.lag > -SHORT_LAG_SECONDS))
        came = cases.followed | ~cases.not_yet_visited
        cases = cases.where(downsample_negatives(came, NEGATIVES // len(periods), training.random_seed + number)[0])
        folds.append(TrainingFold(cases, features.table(cases.edge, cases.friend_pairs(network))))
    return folds


def count_follows(folds: list[TrainingFold], until: int) -> np.ndarray:
    """Count the follows before `until` after a short lag and after a long one, as (folds, 2)."""
    cases = [fold.cases for fold in folds]
    lags = [c.lag[c.not_yet_visited & c.followed & (c.time + c.lag < until)] for c in cases]
    return np.array([[(lag < SHORT_LAG_SECONDS).sum(), (lag >= SHORT_LAG_SECONDS).sum()] for lag in lags])


def training_examples(folds: list[TrainingFold], until: int, short: bool) -> Examples:
    """Label the rows with what was known before `until`, about following after a short lag, or else a long one.

    Each fold has its own base rate as an offset, and about the same weight, so that a festival cannot dominate.
    """
    parts = []
    for fold in folds:
        cases = fold.cases
        came = (cases.followed | ~cases.not_yet_visited) & (cases.time + cases.lag < until)
        kept = (cases.time < until) & (~came | ((cases.lag < SHORT_LAG_SECONDS) == short))
        label = came[kept]
        weight = 1 / (label.sum() + PRIOR_POSITIVES)
        odds = (label.sum() + PRIOR_LABELS) / ((~label).sum() + PRIOR_LABELS)
        parts.append((fold.table[kept], label, np.full(len(label), weight), np.full(len(label), np.log(odds))))
    table, labels, weights, offsets = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Examples(table, labels, weights / weights.mean(), offsets=offsets)


def _periods(network: Network, validation_cut: int) -> list[tuple[int, int]]:
    """List (cut, next cut) pairs. The validation cut replaces the nearest one, and the one before it is always kept."""
    cuts = sorted({network.time_at(share) for share in CUT_SHARES}, key=lambda cut: abs(cut - validation_cut))
    cuts = sorted({validation_cut, *cuts[1:]}, reverse=True)
    needed = cuts[cuts.index(validation_cut) :][:2]
    cuts = sorted([*dict.fromkeys(needed + cuts)][: max(CHECKIN_BUDGET // len(network.time), 2)])
    return list(zip(cuts, [*cuts[1:], network.now + 1], strict=True))
