"""LoCaTe (Likhyani, Bedathur and Deepak, IJCAI 2017): (α·P_L + (1 − α)·P_C) × T, equation 1."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.factored import Factored, fit_factored
from locpromo.engine.influence.lags import measure_lags, temporal_correlation
from locpromo.engine.influence.location import Location, best_neighbours, fit_location
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import Outings
from locpromo.engine.influence.topics import TOPICS, Tastes, fit_tastes, fit_topics
from locpromo.engine.sparse import positions
from locpromo.engine.store import stored


@stored("influence.locate-affinity")
@dataclass(frozen=True, eq=False)
class LocationAndCategory:
    """α·P_L + (1 − α)·P_C. To make P_C a density too, it scales the population's density by the person's taste."""

    location: Location
    tastes: Tastes
    alpha: float

    def of(self, outings: Outings) -> np.ndarray:
        location, everyone = self.location.terms(outings)
        return self.alpha * location + (1 - self.alpha) * everyone * self.tastes.lift(outings)

    def drivers(self, outings: Outings) -> dict[Driver, np.ndarray]:
        location, everyone = self.location.terms(outings)
        with_usual_taste = self.alpha * location / everyone + 1 - self.alpha
        whole = with_usual_taste + (1 - self.alpha) * (self.tastes.lift(outings) - 1)
        return {Driver.NEARBY: np.log(with_usual_taste), Driver.TASTE: np.log(whole / with_usual_taste)}


@stored("influence.category-affinity")
@dataclass(frozen=True, eq=False)
class CategoryAlone:
    tastes: Tastes

    def of(self, outings: Outings) -> np.ndarray:
        return self.tastes.lift(outings)

    def drivers(self, outings: Outings) -> dict[Driver, np.ndarray]:
        return {Driver.TASTE: np.log(self.of(outings))}


def fit_locate(
    training: Training,
    neighbours: int | None = None,
    topics: int = TOPICS,
    alpha: float | None = None,
    terms: str = "LoCaTe",
) -> Factored:
    """The model with the `terms` named: any of "Lo", "Ca" and "Te". A parameter of None is learned."""
    learned: dict[str, str] = {}
    training.progress(0, "Learning what kinds of places people like")
    topic_table = np.zeros((len(training.network.category_names), 0))
    if "Ca" in terms:
        topic_table = training.once(fit_topics, topics=topics)
        learned["Category topics"] = str(topics) if topic_table.size else "None: no check-in has a category"

    training.progress(0.3, "Learning where people go")
    if "Lo" in terms:
        neighbours = neighbours or best_neighbours(training)
        beta = training.once(fit_location, neighbours=neighbours).beta[training.network.active]
        if not topic_table.size:
            alpha = 1.0
        elif alpha is None:
            alpha = training.once(fit_alpha, neighbours=neighbours, topics=topics)
        learned["Kernel neighbours (k)"] = str(neighbours)
        learned["Mean weight of a person's own places (β)"] = f"{beta.sum() / max(len(beta), 1):.2f}"
        learned["Weight of location beside category (α)"] = f"{alpha:.2f}"

    training.progress(0.6, "Learning who follows whom")
    if "Te" in terms:
        learned["Mean lag between friends"] = f"{training.once(measure_lags).mean:.1f} days"
        learned["Least temporal correlation"] = f"{training.once(fit_floor):.2f}"

    def affinity(source: Training) -> LocationAndCategory | CategoryAlone:
        tastes = fit_tastes(source.network, topic_table)
        if "Lo" not in terms or alpha is None:
            return CategoryAlone(tastes)
        return LocationAndCategory(source.once(fit_location, neighbours=neighbours), tastes, alpha)

    def tie(source: Training) -> np.ndarray:
        return temporal_correlation(source.once(measure_lags), training.once(fit_floor))

    return fit_factored(training, affinity if terms != "Te" else None, tie if "Te" in terms else None, learned=learned)


def fit_alpha(training: Training, neighbours: int, topics: int) -> float:
    """α by EM, on the validation check-ins at venues that were new to the person, which is what promotion asks for."""
    topic_table = training.once(fit_topics, topics=topics)
    if not topic_table.size:
        return 1.0
    validation = training.once(hold_out)
    network, earlier = validation.network, validation.earlier
    people, venues = network.person[validation.checkins], network.venue[validation.checkins]
    new = positions(earlier.network.visits, people, venues) < 0
    outings = Outings.to_venues(network, people[new], venues[new])
    location, everyone = earlier.once(fit_location, neighbours=neighbours).terms(outings)
    tastes = fit_tastes(earlier.network, topic_table)
    return mixing_weight(location, everyone * tastes.lift(outings))


def fit_floor(training: Training) -> float:
    """The T at which pairs with no lag follow, in validation, at the same rate per unit of T as the other pairs."""
    validation = training.once(hold_out)
    cases, weight = validation.cases, validation.weight
    lags = validation.earlier.once(measure_lags)
    correlation, has_lag = temporal_correlation(lags, 0)[cases.edge], lags.number[cases.edge] > 0
    followed = cases.followed_in_time
    if not followed[has_lag].any() or has_lag.all():
        return 0.1
    rate_per_unit = followed[has_lag].sum() / max((weight * correlation).sum(), 1e-9)
    rate_without = (followed[~has_lag].sum() + 0.5) / (weight[~has_lag].sum() + 1)
    return float(np.clip(rate_without / rate_per_unit, 1e-3, 0.9))
