"""A log-linear imitation of the learned model, quick enough for every edge of a big network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from locpromo.engine.influence.calibration import fit_logistic
from locpromo.engine.influence.features import INPUTS, Features
from locpromo.engine.influence.habits import Columns, pick
from locpromo.engine.influence.sites import Outings, Site
from locpromo.engine.store import stored

# Each input enters as ±log(value + floor). The sign is that of its floor.
FIXED = {
    "together_share": 0.005,
    "same_days": 0.005,
    "shared_share": 0.02,
    "mutual_share": 0.02,
    "closeness": 0.003,
    "friend_product": -10.0,
    "days_out": 0.2,
    "new_places_30d": 0.5,
}
BY_SITE = {"within_300m": 0.003, "within_3km": 0.01, "nearest_km": -0.1, "same_haunts": 0.001, "friends_been": 1.0}
OF_THE_SITE = {"newcomers_30d": 0.5}  # fitted so that it does not distort the others, and then left to the rescaling
CHECKED_EDGES = 2000


@stored("influence.sketch", slopes=BY_SITE)
@dataclass(frozen=True, eq=False)
class Sketch:
    features: Features
    edge_odds: np.ndarray  # (edges,) the factor that is the same at every site
    slopes: np.ndarray  # of BY_SITE

    def chances(self, site: Site, real: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """For every edge, scaled to agree in total with the `real` chances of a sample drawn in proportion to them."""
        habits = self.features.habits
        everyone = Outings.to_site(site, np.arange(habits.network.people))
        logs = _logs(habits.nearness(site) | habits.circles(everyone), BY_SITE)
        person_odds = np.exp(sum(slope * values for slope, values in zip(self.slopes, logs, strict=True)))
        odds = self.edge_odds * (person_odds * (site.visitors(habits.network) == 0))[habits.network.friends.indices]
        running = np.cumsum(odds)
        if not odds.any():
            return odds
        sample = np.searchsorted(running, (np.arange(CHECKED_EDGES) + 0.5) / CHECKED_EDGES * running[-1])
        return np.minimum(odds * np.mean(real(sample) / odds[sample]), 0.9)


def fit_sketch(features: Features, table: np.ndarray, chance: np.ndarray, weight: np.ndarray) -> Sketch:
    """From the learned model's own `chance` for each row of an input `table`."""
    logs = _logs(dict(zip(INPUTS, table.T, strict=True)), FIXED | BY_SITE | OF_THE_SITE)
    slopes = fit_logistic(logs, chance, weight, usual_slope=0.2).slopes
    fixed = _logs(features.ties | pick(features.people, features.habits.network.friends.indices), FIXED)
    edge_odds = np.exp(sum(slope * values for slope, values in zip(slopes, fixed, strict=False)))
    return Sketch(features, edge_odds.astype(np.float32), slopes[len(FIXED) : len(FIXED) + len(BY_SITE)])


def _logs(columns: Columns, floors: dict[str, float]) -> list[np.ndarray]:
    return [np.sign(floor) * np.log(columns[name] + abs(floor)) for name, floor in floors.items()]
