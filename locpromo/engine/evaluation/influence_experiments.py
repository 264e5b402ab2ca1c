"""The studies in the LoCaTe paper beyond its ROC curves, and the owner's backtest."""

import numpy as np

from locpromo.engine.evaluation.backtest import backtest
from locpromo.engine.evaluation.experiment import Experiment
from locpromo.engine.fitting import Training
from locpromo.engine.influence.edge_statistics import measure_edges
from locpromo.engine.influence.locate import fit_alpha
from locpromo.engine.influence.location import best_neighbours, fit_location, likelihood_by_neighbours
from locpromo.engine.influence.topics import TOPICS, category_profile, fit_category_affinity, fit_topics
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.report import Chart, Estimate, Report, Row, Series, Table
from locpromo.engine.sparse import positions

LAG_DAYS = np.geomspace(1 / 1440, 1024, 22)  # the bins' edges, from a minute


def likelihood_by_k(training: Training, network: Network, cut: int) -> Report:
    """Chart the validation likelihood for each k, as in the paper's table 2."""
    likelihood = training.once(likelihood_by_neighbours)
    if not likelihood:
        return Report(warnings=["There are too few check-ins to validate the number of kernel neighbours."])
    chart = Chart(
        "likelihood-by-k",
        "Likelihood by k",
        f"How well each k foresees where the validation check-ins fall. The best is {best_neighbours(training)}.",
        "Kernel neighbours (k)",
        "Mean log-likelihood",
        [Series("LoCaTe", [float(k) for k in likelihood], list(likelihood.values()))],
    )
    return Report(charts=[chart])


def learned_weights(training: Training, network: Network, cut: int) -> Report:
    """Report the α, β, k and λ that LoCaTe learned, as in the paper's table 4."""
    neighbours = best_neighbours(training)
    beta = training.once(fit_location, neighbours=neighbours).beta[training.network.active]
    figures = {
        "α: location beside category": training.once(fit_alpha, neighbours=neighbours, topics=TOPICS),
        "β: own places beside everyone's, mean": float(beta.mean()) if len(beta) else None,
        "k: kernel neighbours": neighbours,
        "1/λ: mean lag between friends, in days": training.once(measure_edges).mean_lag_days,
    }
    rows = [Row(name, {"Value": Estimate(value)}) for name, value in figures.items()]
    people, edges = np.histogram(beta, 20, (0, 1))
    chart = Chart(
        "beta",
        "β by person",
        "Near 1, a person keeps to their own places. Near 0, they go where everyone goes.",
        "β",
        "People",
        [Series("People", ((edges[1:] + edges[:-1]) / 2).round(3).tolist(), people.tolist())],
        kind="bar",
    )
    table = Table("locate-weights", "What LoCaTe learned", "With no categories, α is 1.", rows, "Parameter")
    return Report([table], [chart])


def time_lags(training: Training, network: Network, cut: int) -> Report:
    """Chart the lag from each check-in to someone else's next at its venue, as in the paper's figure 4."""
    past = training.network
    order = np.lexsort((past.time, past.venue))
    person, venue, time = past.person[order], past.venue[order], past.time[order]
    pairs = np.flatnonzero((np.diff(venue) == 0) & (np.diff(person) != 0) & (np.diff(time) > 0))
    days = np.clip(np.diff(time)[pairs] / SECONDS_PER_DAY, LAG_DAYS[0], LAG_DAYS[-1])
    are_friends = positions(past.friends, person[pairs], person[pairs + 1]) >= 0
    middles = np.sqrt(LAG_DAYS[1:] * LAG_DAYS[:-1]).tolist()
    series = [
        Series(name, middles, (np.histogram(lags, LAG_DAYS)[0] / len(lags)).tolist())
        for name, lags in (("Everyone", days), ("Friends", days[are_friends]))
        if len(lags)
    ]
    chart = Chart(
        "time-lags",
        "Time lags",
        "The time from one person's check-in to the next person's at the same venue. A peak on the left for friends "
        "means that they arrive together.",
        "Lag in days",
        "Share of lags",
        series,
        log_x=True,
    )
    return Report(charts=[chart])


def topics_and_profile(training: Training, network: Network, cut: int) -> Report:
    """List the topics, and chart one person's categories, as in the paper's section 4.2 and figure 2."""
    past, topics = training.network, training.once(fit_topics, topics=TOPICS)
    if not topics.size:
        return Report(warnings=["No check-in has a category, so there are no topics."])
    shares = fit_category_affinity(past, topics).usual_mix
    rows = []
    for rank, topic in enumerate(np.argsort(-shares, kind="stable"), 1):
        leading = np.argsort(-topics[:, topic], kind="stable")[:5]
        words = ", ".join(f"{past.category_names[category]} {topics[category, topic]:.0%}" for category in leading)
        rows.append(Row(str(rank), {"Share": Estimate(float(shares[topic])), "Leading categories": words}))
    table = Table("topics", "Category topics", "Kinds of places that the same people go to.", rows, "Topic")

    profile = category_profile(past, int(np.argmax(past.visits @ past.categories.sum(axis=1))))[:12]
    chart = Chart(
        "category-profile",
        "One person's categories",
        "The bag of words that topics are learned from, for the person who has the largest.",
        "Category",
        "Share",
        [Series("Check-ins", [name for name, _ in profile], [share for _, share in profile])],
        kind="bar",
    )
    return Report([table], [chart])


EXPERIMENTS: dict[str, Experiment] = {
    "backtest": Experiment("The owner's backtest", "The real followers of the people whom we rank highest.", backtest),
    "likelihood-by-k": Experiment("Likelihood by k", "How LoCaTe chooses its kernels' width.", likelihood_by_k),
    "locate-weights": Experiment("Learned α and β", "How LoCaTe weighs its terms.", learned_weights),
    "time-lags": Experiment("Time lags", "How soon friends, and anyone, follow each other.", time_lags),
    "topics": Experiment("Category topics", "LoCaTe's topics, and one person's categories.", topics_and_profile),
}
