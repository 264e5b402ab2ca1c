"""A smooth log-linear score, and LambdaRank trees that correct it.

Trees alone learn the few busiest venues by heart. The linear part carries the main effects, and extrapolates.
"""

import numpy as np

from locpromo.engine.recommend.learned.features import FEATURES
from locpromo.engine.store import stored
from locpromo.engine.trees import Examples, Forest, fit_forest

# What sort of person it is changes how much these count: a tourist and a local weigh fame and distance differently.
TRAIT_NAMES = ("places", "away_days", "span_days", "mainstream", "pace")
TEMPERED_NAMES = (
    *("share", "share_lately", "share_week", "age_days", "visitor_activity", "visitor_distance"),
    *("lately_block", "lately_district", "latest_km", "home_km", "covisit", "category_lift", "friends_alike"),
)
TRAITS, TEMPERED = ([FEATURES.index(name) for name in names] for names in (TRAIT_NAMES, TEMPERED_NAMES))
CROSS_SCALE = 0.4  # so that the ridge holds products back more than plain terms
RIDGE = 100.0
SCALING_ROWS = 20_000  # at most, to standardise the features
DEVIATION_FLOOR = 0.01  # keeps a constant feature finite
NEWTON_STEPS = 6
TREES = 100
TREE_PARAMETERS = {
    "objective": "lambdarank",
    "learning_rate": 0.05,
    "num_leaves": 12,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.4,
    "lambda_l2": 10,
    "max_bin": 63,
}


@stored("ranker", inputs=FEATURES, traits=TRAIT_NAMES, tempered=TEMPERED_NAMES)
class Ranker:
    """Scores for rows of FEATURES. Only differences within one person's candidates count."""

    scaling: np.ndarray  # (3, features) float32: floors, and the mean and deviation of log(feature + floor)
    weights: np.ndarray  # (features,) float32, of the standardised logs
    cross_weights: np.ndarray  # (TRAITS, TEMPERED) float32, of their products
    forest: Forest

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Score (rows, features), as (rows,)."""
        return self._linear_terms(features).sum(axis=1) + self.forest.predict(features)

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """Work out what each of (rows, features) adds to its row's score, beyond the mean of these rows."""
        added = self._linear_terms(features) + self.forest.contributions(features)
        return added - added.mean(axis=0)

    def _linear_terms(self, features: np.ndarray) -> np.ndarray:
        logs = _standard_logs(features, self.scaling)
        # Not BLAS, whose rounding depends on where a row stands in the batch.
        extra = np.einsum("rt,tf->rf", logs[:, TRAITS], self.cross_weights) * logs[:, TEMPERED]
        logs *= self.weights
        logs[:, TEMPERED] += extra
        return logs


def fit_ranker(features: np.ndarray, labels: np.ndarray, groups: np.ndarray, random_seed: int) -> Ranker:
    """Fit the linear part and then the trees, to (rows, features) and (rows,) bool labels.

    `groups` holds the sizes of the runs of rows that compete. Each has a true label.
    """
    sample = features[:: len(features) // SCALING_ROWS + 1]
    floors = np.array([np.median(column[column > 0]) if column.any() else 1 for column in sample.T], np.float32)
    logs = np.log(sample + floors)
    scaling = np.array([floors, logs.mean(axis=0), logs.std(axis=0) + DEVIATION_FLOOR])
    logs = _standard_logs(features, scaling)
    inputs = np.hstack([logs, *(CROSS_SCALE * logs[:, [trait]] * logs[:, TEMPERED] for trait in TRAITS)])
    weights = fit_choice_model(inputs, labels, groups)
    examples = Examples(features, labels, groups=groups, offsets=inputs @ weights)
    plain, crossed = np.split(weights, [len(FEATURES)])
    forest = fit_forest(examples, TREE_PARAMETERS, rounds=TREES, random_seed=random_seed)
    return Ranker(scaling, plain, CROSS_SCALE * crossed.reshape(len(TRAITS), -1), forest)


def fit_choice_model(inputs: np.ndarray, chosen: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Fit (inputs,) weights of a ridge-penalised softmax within each group of (rows, inputs), by Newton's method.

    A group weighs the square root of its number of choices, so that the busiest people do not decide it all.
    scikit-learn has no such conditional logit.
    """
    starts, group = np.cumsum(groups) - groups, np.repeat(np.arange(len(groups)), groups)
    importance = np.sqrt(np.bincount(group, chosen)).astype(np.float32)
    observed = (chosen / importance[group]) @ inputs

    def loss_and_chances(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = inputs @ weights
        highest = np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - highest[group])
        totals = np.add.reduceat(odds, starts)
        loss = importance @ (np.log(totals) + highest) - observed @ weights + RIDGE / 2 * weights @ weights
        return loss, odds / totals[group]

    weights = np.zeros(inputs.shape[1], np.float32)
    loss, chances = loss_and_chances(weights)
    for _ in range(NEWTON_STEPS):
        weighted = inputs * (chances * importance[group])[:, None]
        expected = np.add.reduceat(weighted, starts)
        curvature = weighted.T @ inputs - (expected.T / importance) @ expected + RIDGE * np.eye(len(weights))
        step = np.linalg.solve(curvature, observed - expected.sum(axis=0) - RIDGE * weights)
        for halvings in range(10):
            tried = (weights + step / 2**halvings).astype(np.float32)
            if (trial := loss_and_chances(tried))[0] < loss:
                weights, (loss, chances) = tried, trial
                break
    return weights


def _standard_logs(features: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    floors, means, deviations = scaling
    logs = np.log(features + floors)
    logs -= means
    logs /= deviations
    return logs
