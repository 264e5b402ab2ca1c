"""The form that the paper's models and the controls share: the friend's affinity for the site, times their tie."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.calibration import fit_logistic
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.model import Driver, InfluenceModel
from locpromo.engine.influence.sites import PersonSitePairs, Site
from locpromo.engine.influence.visit_model import fit_visit_model
from locpromo.engine.store import stored

MIN_SCORE = 1e-15  # keeps the logarithm of a zero score finite


class Affinity(ABC):
    """How drawn a person is to a site, whoever the seed is. A subclass is `@stored`, and holds what it fitted."""

    driver: ClassVar[Driver]  # the reason that an owner is given for a high affinity

    @abstractmethod
    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Give (pairs,) affinities of 0 or more, on any scale."""

    def drivers(self, pairs: PersonSitePairs) -> dict[Driver, np.ndarray]:
        """Split the logarithm of each affinity among drivers. Override this where there are several."""
        return {self.driver: _log(self.score(pairs))}


@stored("influence.factored")
class Factored(InfluenceModel):
    """Scores an edge as affinity × tie, and is calibrated on the logarithm of that."""

    affinity: Affinity | None  # None counts as 1
    tie: np.ndarray  # (edges,)
    tie_driver: str  # the name of the `Driver` that the tie stands for

    def score_edges(self, edges: np.ndarray, pairs: PersonSitePairs) -> tuple[np.ndarray, np.ndarray]:
        """Multiply the factors, and calibrate the product."""
        score = _affinities(self.affinity, pairs) * self.tie[edges]
        return score, self.calibration.chance(_log(score))

    def approximate_chances(self, site: Site) -> np.ndarray:
        """Give the exact chances, which need only one affinity for each person."""
        affinity = _affinities(self.affinity, PersonSitePairs.to_site(site, np.arange(self.network.people)))
        return self.calibration.chance(_log(affinity[self.network.friends.indices] * self.tie))

    def drivers(self, site: Site, edges: np.ndarray) -> dict[Driver, np.ndarray]:
        """Scale the logarithm of each factor by the calibration's slope."""
        factors = self.affinity.drivers(self._friends_at(site, edges)) if self.affinity else {}
        tie_driver = Driver[self.tie_driver]
        factors[tie_driver] = factors.get(tie_driver, 0) + _log(self.tie[edges])
        return {driver: self.calibration.slopes[0] * factor for driver, factor in factors.items()}


def fit_factored(
    training: Training,
    affinity: Callable[[Training], Affinity] | None = None,
    tie: Callable[[Training], np.ndarray] | None = None,
    tie_driver: Driver = Driver.FOLLOWS,
    notes: dict[str, str] | None = None,
) -> Factored:
    """Make a whole model from a function that fits an affinity, one that gives (edges,) strengths of ties, or both.

    Each is called twice: on what precedes the validation period, to calibrate on that period, and then on everything.
    So it must read the `Training` that it is given. `notes` are shown among the model's facts.
    """

    def factors(source: Training) -> tuple[Affinity | None, np.ndarray]:
        return affinity(source) if affinity else None, tie(source) if tie else np.ones(source.network.friends.nnz)

    validation = training.once(hold_out)
    cases = validation.cases
    earlier_affinity, earlier_tie = factors(validation.earlier)
    score = _affinities(earlier_affinity, cases.friend_pairs(training.network)) * earlier_tie[cases.edge]
    calibration = fit_logistic([_log(score)], cases.followed_in_time, validation.weight, prior_slope=0.2)
    visit_model = training.once(fit_visit_model)
    return Factored(training.network, calibration, visit_model, notes or {}, *factors(training), tie_driver.name)


def _log(score: np.ndarray) -> np.ndarray:
    return np.log(score + MIN_SCORE)


def _affinities(affinity: Affinity | None, pairs: PersonSitePairs) -> np.ndarray:
    if affinity is None:
        return np.ones(len(pairs))
    distinct, inverse = pairs.distinct()
    return affinity.score(distinct)[inverse]
