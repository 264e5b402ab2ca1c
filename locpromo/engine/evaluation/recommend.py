"""Precision and recall of recommendations, on a split by time (LORE, Section 5.3)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from locpromo.engine.evaluation.bootstrap import bootstrap
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.recommend import RECOMMENDERS, Query, recommend_all
from locpromo.engine.recommend.ground_truth import GroundTruth, find_ground_truth
from locpromo.engine.report import Chart, Estimate, Report, Row, Series, Table

MAX_PEOPLE = 10_000
FEW_PEOPLE = 100
HEADLINE_K = 10
TOP_K = range(2, 51)
# The paper averages over the people with exactly n places. Bands keep enough people in each point.
GIVEN_N = ((2, 2), (3, 3), (4, 5), (6, 8), (9, 12), (13, 17), (18, 24), (25, 32), (33, 40), (41, 50))
METHOD = (
    "A recommendation is right if the person goes there after the cut for the first time. Only venues that someone "
    "had visited before the cut count, and figures are means over the people who have such a visit."
)


@dataclass(frozen=True)
class Accuracy:
    """How one model's lists fared, by person."""

    hits: np.ndarray  # (people, k) bool
    discovered: np.ndarray  # (people,) how many venues each one discovered

    def precision(self, k: int) -> np.ndarray:
        """Work out (people,) the share of the first k entries that were right."""
        return self.hits[:, :k].sum(axis=1) / k

    def recall(self, k: int) -> np.ndarray:
        """Work out (people,) the share of their discoveries that the first k entries held."""
        return self.hits[:, :k].sum(axis=1) / self.discovered


def judged_people(training: Training, network: Network, cut: int) -> tuple[GroundTruth, list[str]]:
    """Choose whose lists are judged, the same for every model, with any warnings about them."""
    everyone = training.once(_ground_truth, network=network, cut=cut)
    count, warnings = len(everyone.people), []
    if not count:
        warnings.append("Recommendations cannot be judged: nobody went to a known venue new to them after the cut.")
    elif count < FEW_PEOPLE:
        warnings.append(f"Recommendations are judged on few people ({count}), so their figures are rough.")
    elif count > MAX_PEOPLE:
        warnings.append(f"Recommendations are judged on a random {MAX_PEOPLE:,} of {count:,} people.")
    return everyone.sample(MAX_PEOPLE, training.random_seed), warnings


def _ground_truth(training: Training, network: Network, cut: int) -> GroundTruth:
    return find_ground_truth(training.network, network, cut)


def evaluate_recommender(
    training: Training, network: Network, cut: int, name: str, parameters: Mapping[str, float]
) -> Report:
    """Measure one model's precision and recall. `training` holds what precedes `cut`, and `network` everything."""
    recipe = RECOMMENDERS[name]
    recipe.settings(parameters)  # refuse a bad one even where there is nobody to judge
    label = recipe.label
    judged, warnings = judged_people(training, network, cut)
    hits = filled = np.zeros((0, TOP_K[-1]), bool)
    coverage = Estimate(None)
    if len(judged.people):
        model = recipe.train(training, **parameters)
        lists = recommend_all(model, judged.people, Query(k=TOP_K[-1], unfiltered=True))
        hits, filled = judged.hits(lists.venues), lists.filled
        shown = lists.venues[:, :HEADLINE_K]
        coverage = Estimate(len(np.unique(shown[shown >= 0])) / network.venues)
        if model.fallback_notice:
            warnings.append(f"{label}: {model.fallback_notice}")
    accuracy = Accuracy(hits, judged.counts)

    def mean(values: np.ndarray) -> Estimate:
        return bootstrap(lambda weights: values @ weights / weights.sum(), len(values), training.random_seed)

    cells: dict[str, Estimate | str] = {
        f"Precision at {HEADLINE_K}": mean(accuracy.precision(HEADLINE_K)),
        f"Recall at {HEADLINE_K}": mean(accuracy.recall(HEADLINE_K)),
        "Precision without filling": mean(Accuracy(hits & ~filled, judged.counts).precision(HEADLINE_K)),
        "Share filled": mean(filled[:, :HEADLINE_K].mean(axis=1)),
        "Share of venues shown": coverage,
    }
    note = f"{METHOD} Filling completes a list where the model's own scores run out. LORE's paper has none."
    table = Table("recommendation", "Recommendation accuracy", note, [Row(label, cells)])
    given = np.diff(training.network.visits.indptr)[judged.people]
    return Report([table], _charts(label, accuracy, given) if len(hits) else [], warnings)


def _charts(label: str, accuracy: Accuracy, given: np.ndarray) -> list[Chart]:
    bands = {(low + high) / 2: band for low, high in GIVEN_N if (band := (given >= low) & (given <= high)).any()}
    by_k, by_n = [], []
    for name, measure, meaning in (
        ("Precision", accuracy.precision, "The share of a list that the person went on to visit"),
        ("Recall", accuracy.recall, "The share of a person's new venues that their list held"),
    ):
        series = Series(label, [float(k) for k in TOP_K], [float(measure(k).mean()) for k in TOP_K])
        note = f"{meaning}. Higher is better."
        by_k.append(Chart(f"{name.lower()}-at-k", f"{name} at k", note, "Length of the list, k", name, [series]))
        series = Series(label, list(bands), [float(measure(HEADLINE_K)[band].mean()) for band in bands.values()])
        note = f"{meaning}, by how many venues they had visited before the cut, in bands."
        axes = "Venues visited before, n", f"{name} at {HEADLINE_K}"
        by_n.append(Chart(f"{name.lower()}-given-n", f"{name} given n", note, *axes, [series]))
    return by_k + by_n
