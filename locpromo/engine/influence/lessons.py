"""What the trees learn from: the past replayed at several cuts, with inputs from before each and follows from after."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.cases import LEARNING_ROWS, Cases, find_cases, hold_out, thin
from locpromo.engine.influence.features import Features, measure_features
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.sparse import positions
from locpromo.engine.trees import Examples

CUT_SHARES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)  # of the check-ins
CHECKIN_BUDGET = 5_000_000  # over all cuts, so a big network, which has follows to spare, gets fewer
NEGATIVES = 70_000  # over all cuts
SOON = 7 * SECONDS_PER_DAY


@dataclass(frozen=True)
class Lesson:
    """The seeds' visits from one cut to the next, with friends who had not been there before the cut, thinned.

    Friends who came shortly before the seed are kept: of two who go at about the same time, either might be first.
    """

    cases: Cases
    table: np.ndarray  # (rows, INPUTS)


def replay(training: Training, at_validation: Features, neighbours: int, topics: np.ndarray) -> list[Lesson]:
    validation = training.once(hold_out)
    network, validation_cut = validation.network, validation.cut
    periods, lessons = _periods(network, validation_cut), []
    for number, (cut, until) in enumerate(periods):
        training.progress(0.3 + 0.3 * number / len(periods), "Replaying the past")
        features = at_validation
        if cut != validation_cut:
            features = measure_features(Training(network.before(cut), training.random_seed), neighbours, topics)
        past = features.habits.network
        cases = find_cases(past, network, cut, LEARNING_ROWS, training.random_seed, until)
        cases = cases.where((positions(past.visits, cases.friend, cases.venue) < 0) & (cases.lag > -SOON))
        kept, _ = thin(cases.followed | ~cases.fresh, NEGATIVES // len(periods), training.random_seed + number)
        cases = cases.where(kept)
        lessons.append(Lesson(cases, features.table(cases.edge, cases.outings(network))))
    return lessons


def follows(lessons: list[Lesson], until: int) -> np.ndarray:
    """(lessons, 2) How many friends followed soon, and later, before `until`."""
    lags = [c.lag[c.fresh & c.followed & (c.time + c.lag < until)] for c in (lesson.cases for lesson in lessons)]
    return np.array([[(lag < SOON).sum(), (lag >= SOON).sum()] for lag in lags])


def examples(lessons: list[Lesson], until: int, soon: bool) -> Examples:
    """What was known before `until`, about following soon or about following at any later time.

    Each lesson has its own base rate as an offset, and about the same weight, so that a festival cannot dominate.
    """
    parts = []
    for lesson in lessons:
        cases = lesson.cases
        came = (cases.followed | ~cases.fresh) & (cases.time + cases.lag < until)
        kept = (cases.time < until) & (~came | ((cases.lag < SOON) == soon))
        label = came[kept]
        weight, odds = 1 / (label.sum() + 50), (label.sum() + 0.5) / ((~label).sum() + 0.5)
        parts.append((lesson.table[kept], label, np.full(len(label), weight), np.full(len(label), np.log(odds))))
    table, labels, weights, offsets = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Examples(table, labels, weights / weights.mean(), offsets=offsets)


def _periods(network: Network, validation_cut: int) -> list[tuple[int, int]]:
    """(cut, next cut) pairs. The validation cut replaces the nearest one, and the one before it is always kept."""
    cuts = sorted({network.time_at(share) for share in CUT_SHARES}, key=lambda cut: abs(cut - validation_cut))
    cuts = sorted({validation_cut, *cuts[1:]}, reverse=True)
    needed = cuts[cuts.index(validation_cut) :][:2]
    cuts = sorted([*dict.fromkeys(needed + cuts)][: max(CHECKIN_BUDGET // len(network.time), 2)])
    return list(zip(cuts, [*cuts[1:], network.now + 1], strict=True))
