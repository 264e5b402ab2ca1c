"""ROC, precision-recall and calibration, for rows that belong to people who can be resampled."""

import numpy as np
import scipy.sparse as sp

from locpromo.engine.evaluation.bootstrap import bootstrap
from locpromo.engine.report import Estimate, Series

POINTS = 200


class Ranking:
    """Rows of (rows,) scores, boolean labels and people, ranked by score.

    Curves come from scikit-learn. The two figures do not, since each is worked out again for 200 resamples: on 66,000
    rows that takes `roc_auc_score` and `average_precision_score` 3.7 s, or 0.5 s given our bins, against 0.02 s here.
    Only the scores of positive rows change a figure, so rows are counted once, by person, in bins between those.
    """

    def __init__(self, score: np.ndarray, label: np.ndarray, person: np.ndarray) -> None:
        levels = np.unique(-score[label])
        bins = np.searchsorted(levels, -score) + np.searchsorted(levels, -score, side="right")  # odd: on a level
        people, unit = np.unique(person, return_inverse=True)
        shape = 2 * len(levels) + 1, len(people)
        self.score, self.label, self.people = score, label, len(people)
        self.defined = bool(label.any() and not label.all())
        self._positives, self._negatives = (
            sp.csr_array((np.ones(rows.sum()), (bins[rows], unit[rows])), shape=shape) for rows in (label, ~label)
        )

    def auc(self, random_seed: int) -> Estimate:
        """Estimate the area under the ROC curve."""

        def area(weights: np.ndarray) -> float:
            positives, negatives = self._counts(weights)
            pairs = positives.sum() * negatives.sum()
            return (negatives * (np.cumsum(positives) - positives / 2)).sum() / pairs if pairs else np.nan

        return bootstrap(area, self.people, random_seed)

    def average_precision(self, random_seed: int) -> Estimate:
        """Estimate the mean precision at the positive rows."""

        def mean(weights: np.ndarray) -> float:
            positives, negatives = self._counts(weights)
            precision = np.cumsum(positives) / np.maximum(np.cumsum(positives + negatives), 1)
            return (positives * precision).sum() / positives.sum() if positives.any() else np.nan

        return bootstrap(mean, self.people, random_seed)

    def roc(self, name: str) -> list[Series]:
        """Draw the ROC curve, or none unless both labels occur."""
        from sklearn.metrics import roc_curve

        if not self.defined:
            return []
        x, y, _ = roc_curve(self.label, self.score, drop_intermediate=False)
        return [_thinned(name, x, y, x + y)]

    def precision_recall(self, name: str) -> list[Series]:
        """Draw precision against recall, or nothing unless both labels occur."""
        from sklearn.metrics import precision_recall_curve

        if not self.defined:
            return []
        precision, recall, _ = precision_recall_curve(self.label, self.score)
        shown = np.flatnonzero(recall)[::-1]
        return [_thinned(name, recall[shown], precision[shown], recall[shown])]

    def _counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._positives @ weights, self._negatives @ weights


def calibration_curve(name: str, chance: np.ndarray, label: np.ndarray, groups: int = 10) -> list[Series]:
    """Draw actual against predicted rates, in groups of similar chance that each expect as many followers.

    scikit-learn's `calibration_curve` has no such groups, and chances are tiny. On Foursquare New York its even bins
    put 99.9% of the rows in the first, and its quantiles put 47% of the followers in the last.
    """
    if not label.any() or not chance.any():
        return []
    levels, level = np.unique(chance, return_inverse=True)
    expected = np.bincount(level, chance, len(levels))
    group = ((np.cumsum(expected) - expected) / expected.sum() * groups).astype(int)[level]
    rows, predicted, actual = (np.bincount(group, values) for values in (None, chance, label))
    shown = (actual > 0) & (predicted > 0)
    return [Series(name, (predicted[shown] / rows[shown]).tolist(), (actual[shown] / rows[shown]).tolist())]


def ratio(top: np.ndarray, bottom: np.ndarray, person: np.ndarray, random_seed: int) -> Estimate:
    """Estimate Σ top / Σ bottom, resampling people. All arrays are (rows,)."""
    people, unit = np.unique(person, return_inverse=True)
    tops, bottoms = (np.bincount(unit, values, len(people)) for values in (top, bottom))

    def quotient(weights: np.ndarray) -> float:
        below = (weights * bottoms).sum()
        return (weights * tops).sum() / below if below else np.nan

    return bootstrap(quotient, len(people), random_seed)


def _thinned(name: str, x: np.ndarray, y: np.ndarray, along: np.ndarray) -> Series:
    kept = np.unique(np.searchsorted(along, np.linspace(along[0], along[-1], POINTS)))
    return Series(name, x[kept].tolist(), y[kept].tolist())
