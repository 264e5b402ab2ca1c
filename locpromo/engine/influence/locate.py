"""LoCaTe (Likhyani, Bedathur and Deepak, IJCAI 2017): (α·P_L + (1 − α)·P_C) × T, equation 1."""

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.edge_statistics import measure_edges
from locpromo.engine.influence.factored import Affinity, Factored, fit_factored
from locpromo.engine.influence.location import LocationAffinity, best_neighbours, fit_location
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.influence.topics import TOPICS, CategoryAffinity, fit_category_affinity, fit_topics
from locpromo.engine.sparse import positions
from locpromo.engine.store import stored

MIN_FLOOR, DEFAULT_FLOOR, MAX_FLOOR = 1e-3, 0.1, 0.9  # of the temporal correlation
PRIOR_FOLLOWS = 0.5  # imagined among friends with no lag


@stored("influence.locate-affinity")
class LocationAndCategory(Affinity):
    """α·P_L + (1 − α)·P_C. To make P_C a density too, it scales the population's density by the person's taste."""

    location: LocationAffinity
    category: CategoryAffinity
    alpha: float

    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Mix the two terms, as (pairs,) densities per km²."""
        location, everyone = self.location.terms(pairs)
        return self.alpha * location + (1 - self.alpha) * everyone * self.category.score(pairs)

    def drivers(self, pairs: PersonSitePairs) -> dict[Driver, np.ndarray]:
        """Credit nearness with the affinity that an average taste would give, and taste with the rest."""
        location, everyone = self.location.terms(pairs)
        with_usual_taste = self.alpha * location / everyone + 1 - self.alpha
        whole = with_usual_taste + (1 - self.alpha) * (self.category.score(pairs) - 1)
        return {Driver.NEARBY: np.log(with_usual_taste), Driver.TASTE: np.log(whole / with_usual_taste)}


def fit_locate(
    training: Training,
    neighbours: int | None = None,
    topics: int = TOPICS,
    alpha: float | None = None,
    terms: str = "LoCaTe",
) -> Factored:
    """Fit the model with the `terms` named: any of "Lo", "Ca" and "Te". A parameter of None is learned."""
    notes: dict[str, str] = {}
    training.progress(0, "Learning what kinds of places people like")
    topic_table = np.zeros((len(training.network.category_names), 0))
    if "Ca" in terms:
        topic_table = training.once(fit_topics, topics=topics)
        notes["Category topics"] = str(topics) if topic_table.size else "None: no check-in has a category"

    training.progress(0.3, "Learning where people go")
    if "Lo" in terms:
        neighbours = neighbours or best_neighbours(training)
        beta = training.once(fit_location, neighbours=neighbours).beta[training.network.active]
        if not topic_table.size:
            alpha = 1.0
        elif alpha is None:
            alpha = training.once(fit_alpha, neighbours=neighbours, topics=topics)
        notes["Kernel neighbours (k)"] = str(neighbours)
        notes["Mean weight of a person's own places (β)"] = f"{beta.sum() / max(len(beta), 1):.2f}"
        notes["Weight of location beside category (α)"] = f"{alpha:.2f}"

    training.progress(0.6, "Learning who follows whom")
    if "Te" in terms:
        notes["Mean lag between friends"] = f"{training.once(measure_edges).mean_lag_days:.1f} days"
        notes["Least temporal correlation"] = f"{training.once(fit_correlation_floor):.2f}"

    def affinity(source: Training) -> Affinity:
        category = fit_category_affinity(source.network, topic_table)
        if "Lo" not in terms or alpha is None:
            return category
        return LocationAndCategory(source.once(fit_location, neighbours=neighbours), category, alpha)

    def tie(source: Training) -> np.ndarray:
        return source.once(measure_edges).temporal_correlation(training.once(fit_correlation_floor))

    return fit_factored(training, affinity if terms != "Te" else None, tie if "Te" in terms else None, notes=notes)


def fit_alpha(training: Training, neighbours: int, topics: int) -> float:
    """Fit α by EM, on the validation check-ins at venues new to the person, which is what promotion asks for."""
    topic_table = training.once(fit_topics, topics=topics)
    if not topic_table.size:
        return 1.0
    validation = training.once(hold_out)
    network, earlier = validation.network, validation.earlier
    people, venues = network.person[validation.checkins], network.venue[validation.checkins]
    new = positions(earlier.network.visits, people, venues) < 0
    pairs = PersonSitePairs.to_venues(network, people[new], venues[new])
    location, everyone = earlier.once(fit_location, neighbours=neighbours).terms(pairs)
    category = fit_category_affinity(earlier.network, topic_table)
    return mixing_weight(location, everyone * category.score(pairs))


def fit_correlation_floor(training: Training) -> float:
    """Find the T at which friends with no lag follow, in validation, at the same rate per unit of T as the others."""
    validation = training.once(hold_out)
    cases, weight = validation.cases, validation.weight
    edges = validation.earlier.once(measure_edges)
    correlation, has_lag = edges.temporal_correlation()[cases.edge], edges.lags[cases.edge] > 0
    followed = cases.followed_in_time
    if not followed[has_lag].any() or has_lag.all():
        return DEFAULT_FLOOR
    rate_per_unit = followed[has_lag].sum() / max((weight * correlation).sum(), 1e-9)
    rate_without = (followed[~has_lag].sum() + PRIOR_FOLLOWS) / (weight[~has_lag].sum() + 1)
    return float(np.clip(rate_without / rate_per_unit, MIN_FLOOR, MAX_FLOOR))
