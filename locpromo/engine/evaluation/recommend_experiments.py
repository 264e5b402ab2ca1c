"""LORE's sweeps of ΔT (Section 6.3) and of the decay rate (Section 6.4)."""

from collections.abc import Sequence
from dataclasses import replace

from locpromo.engine.evaluation.experiment import Experiment
from locpromo.engine.evaluation.recommend import HEADLINE_K, METHOD, Accuracy, judged_people
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.recommend import RECOMMENDERS, Query, recommend_all
from locpromo.engine.report import Chart, Report, Series
from locpromo.progress import silent

GAPS_DAYS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
DECAYS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def sweep_gap(training: Training, network: Network, cut: int, values: Sequence[float] = GAPS_DAYS) -> Report:
    """Chart the sequence models' accuracy for each ΔT, in days."""
    curves = [(name, HEADLINE_K) for name in ("fmc", "amc", "fmc-gs2d", "lore")]
    report = _sweep(training, network, cut, "gap_days", values, curves, "gap", "ΔT, in days")
    return replace(report, charts=[replace(chart, log_x=True) for chart in report.charts])


def sweep_decay(training: Training, network: Network, cut: int, values: Sequence[float] = DECAYS) -> Report:
    """Chart LORE's accuracy for each decay rate."""
    curves = [("lore", k) for k in (2, 5, 10, 20, 50)]
    return _sweep(training, network, cut, "decay", values, curves, "decay", "decay rate α")


def _sweep(
    training: Training,
    network: Network,
    cut: int,
    parameter: str,
    values: Sequence[float],
    curves: list[tuple[str, int]],
    key: str,
    axis: str,
) -> Report:
    """Chart precision and recall by a parameter's values, with a curve for each (model, k)."""
    judged, warnings = judged_people(training, network, cut)
    if not len(judged.people):
        return Report(warnings=warnings)
    accuracies, longest = {}, max(k for _, k in curves)
    for done, value in enumerate(values):
        training.progress(done / len(values), f"Trying {value:g} for the {axis}")
        # What is fitted for one value is dropped before the next, so the graphs do not pile up.
        passing = replace(training, progress=silent, fitted=dict(training.fitted))
        for name in dict(curves):
            model = RECOMMENDERS[name].train(passing, **{parameter: value})
            lists = recommend_all(model, judged.people, Query(k=longest, unfiltered=True))
            accuracies[name, value] = Accuracy(judged.hits(lists.venues) & ~lists.filled, judged.counts)
    note = f"{METHOD} As in the paper, only a model's own entries count, and not those that fill its list."
    charts = []
    for title, measure in (("Precision", Accuracy.precision), ("Recall", Accuracy.recall)):
        series = [
            Series(
                f"{RECOMMENDERS[name].label}, k = {k}",
                list(values),
                [float(measure(accuracies[name, value], k).mean()) for value in values],
            )
            for name, k in curves
        ]
        charts.append(Chart(f"{title.lower()}-by-{key}", f"{title} by {axis}", note, axis, title, series))
    return Report(charts=charts, warnings=warnings)


EXPERIMENTS: dict[str, Experiment] = {
    "gap-sweep": Experiment(
        "Sweep of ΔT",
        "How the longest gap that still counts as a transition changes the sequence models.",
        sweep_gap,
        GAPS_DAYS,
    ),
    "decay-sweep": Experiment(
        "Sweep of the decay rate", "How fast LORE should forget a person's older check-ins.", sweep_decay, DECAYS
    ),
}
