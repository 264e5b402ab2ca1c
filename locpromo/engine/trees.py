"""Boosted trees: grown by LightGBM, kept as plain arrays, and evaluated without it.

Evaluating them here pays. On one core, 160 trees of 14 leaves score 50,000 rows in 18 ms, against 217 ms for
`Booster.predict`, and explain 700 rows in 3 ms, against 118 ms for its `pred_contrib`. A command that only serves is
also spared the 0.6 s that importing LightGBM takes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from locpromo.engine.kernels import kernel
from locpromo.engine.store import stored

BLOCK = 256  # rows evaluated together: their features stay in the first-level cache


class Examples(NamedTuple):
    """Rows to learn from."""

    features: np.ndarray  # (rows, features); NaN means unknown
    labels: np.ndarray  # (rows,)
    weights: np.ndarray | None = None  # (rows,)
    groups: np.ndarray | None = None  # for ranking, the sizes of the runs of rows that compete
    offsets: np.ndarray | None = None  # (rows,) a score for the trees to correct, which `predict` does not add


@stored("forest")
class Forest(NamedTuple):  # type: ignore[misc]  # mypy takes all that is stored for a dataclass
    """Trees as the splits that grew them, in order.

    A row starts in leaf 0. A tree's split number s moves the rows of leaf `parent` whose `feature` is above
    `threshold` to the new leaf s + 1. Replaying the splits over a block of rows needs no branch, so it vectorises.
    The cost is in proportion to trees × leaves.
    """

    tree_start: np.ndarray  # (trees + 1,) where each tree's splits begin; its leaves begin at that plus its number
    parent: np.ndarray  # (splits,) int32
    feature: np.ndarray  # (splits,) int32
    threshold: np.ndarray  # (splits,) float32
    unknown_moves: np.ndarray  # (splits,) bool, whether NaN counts as above
    shifts: np.ndarray  # (splits, 2) how the expected score changes for a row that stays, and for one that moves
    leaf_values: np.ndarray  # (splits + trees,)
    baseline: float  # the mean score of the training rows

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Turn (rows, features) into (rows,) raw scores, such as log-odds, on one thread. Features become float32."""
        return _predict(self, self._checked(features))

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """Sum what each feature's splits add to a row, as (rows, features). A row sums to its score - baseline."""
        return _contributions(self, self._checked(features))

    def _checked(self, features: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(features, np.float32)
        if rows.shape[1] <= self.feature.max(initial=-1):
            raise ValueError(f"These trees need more than {rows.shape[1]} features.")
        return rows


def fit_forest(examples: Examples, parameters: Mapping[str, Any], *, rounds: int, random_seed: int) -> Forest:
    """Grow up to `rounds` trees with LightGBM's `parameters`, such as `objective` and `monotone_constraints`."""
    import lightgbm

    rows = np.asarray(examples.features, np.float32)
    dataset = lightgbm.Dataset(
        rows, examples.labels, weight=examples.weights, group=examples.groups, init_score=examples.offsets
    )
    # One thread: OpenMP's threads spin while they wait, which takes several times longer on a busy machine.
    repeatable = {"seed": random_seed, "deterministic": True, "force_col_wise": True, "num_threads": 1}
    return from_booster(lightgbm.train({"verbosity": -1, **repeatable, **parameters}, dataset, rounds))


def from_booster(booster: Any) -> Forest:
    """Copy a LightGBM booster with one output and numerical splits."""
    trees = booster.dump_model()["tree_info"]
    tree_start = np.cumsum([0, *(tree["num_leaves"] - 1 for tree in trees)])
    splits = tree_start[-1]
    parent, feature = np.zeros(splits, np.int32), np.zeros(splits, np.int32)
    threshold, unknown_moves = np.zeros(splits), np.zeros(splits, bool)
    shifts, leaf_values = np.zeros((splits, 2)), np.zeros(splits + len(trees))

    def read(node: dict[str, Any], tree: int, leaf: int) -> tuple[float, int]:
        """Copy the subtree that grew from `leaf`. Returns its training rows' mean score and their number."""
        if "leaf_value" in node:
            leaf_values[tree_start[tree] + tree + leaf] = node["leaf_value"]
            return node["leaf_value"], max(node.get("leaf_count", 1), 1)
        if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
            raise ValueError("Categorical splits and zero_as_missing are not supported.")
        split = tree_start[tree] + node["split_index"]
        parent[split], feature[split], threshold[split] = leaf, node["split_feature"], node["threshold"]
        unknown_moves[split] = not node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] < 0
        stay, staying = read(node["left_child"], tree, leaf)
        move, moving = read(node["right_child"], tree, node["split_index"] + 1)
        mean = (stay * staying + move * moving) / (staying + moving)
        shifts[split] = stay - mean, move - mean
        return mean, staying + moving

    baseline = sum(read(tree["tree_structure"], number, 0)[0] for number, tree in enumerate(trees))
    return Forest(tree_start, parent, feature, _round_down(threshold), unknown_moves, shifts, leaf_values, baseline)


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """Round down to float32, so that every float32 compares as it did."""
    with np.errstate(over="ignore"):
        nearest = np.where(thresholds >= 1e300, np.inf, thresholds).astype(np.float32)  # LightGBM's infinity
    return np.where((nearest > thresholds) & (thresholds < 1e300), np.nextafter(nearest, -np.inf), nearest)


@kernel
def _predict(forest: Forest, rows: np.ndarray) -> np.ndarray:
    """Sum the trees' leaves for (rows, features) float32, as (rows,)."""
    tree_start = forest.tree_start
    scores = np.zeros(len(rows))
    columns = np.zeros((rows.shape[1], BLOCK), np.float32)
    leaf = np.zeros(BLOCK, np.int32)
    for start in range(0, len(rows), BLOCK):
        block, totals = rows[start : start + BLOCK], scores[start : start + BLOCK]
        for row in range(len(block)):
            for column in range(rows.shape[1]):
                columns[column, row] = block[row, column]
        for tree in range(len(tree_start) - 1):
            first = tree_start[tree]
            leaf[:] = 0
            for split in range(first, tree_start[tree + 1]):
                column, limit, unknown = forest.feature[split], forest.threshold[split], forest.unknown_moves[split]
                old, new = forest.parent[split], np.int32(split - first + 1)
                for row in range(BLOCK):
                    value = columns[column, row]
                    moves = (leaf[row] == old) & ((value > limit) | (unknown & (value != value)))
                    leaf[row] = max(leaf[row], new if moves else np.int32(0))
            values = forest.leaf_values[first + tree :]
            for row in range(len(block)):
                totals[row] += values[np.uint32(leaf[row])]
    return scores


@kernel
def _contributions(forest: Forest, rows: np.ndarray) -> np.ndarray:
    """Credit each split's shift to its feature, for (rows, features) float32, in an array of that shape."""
    tree_start, added = forest.tree_start, np.zeros(rows.shape)
    for row in range(len(rows)):
        for tree in range(len(tree_start) - 1):
            leaf = 0
            for split in range(tree_start[tree], tree_start[tree + 1]):
                if forest.parent[split] == leaf:
                    value = rows[row, forest.feature[split]]
                    moves = value > forest.threshold[split] or (forest.unknown_moves[split] and value != value)
                    added[row, forest.feature[split]] += forest.shifts[split, 1 if moves else 0]
                    if moves:
                        leaf = split - tree_start[tree] + 1
    return added
