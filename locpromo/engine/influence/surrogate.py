"""A log-linear imitation of the learned model, quick enough for every edge of a big network."""

from collections.abc import Callable

import numpy as np

from locpromo.engine.influence.activity_features import ActivityFeatures
from locpromo.engine.influence.calibration import fit_logistic, log_inputs
from locpromo.engine.influence.features import FEATURES, InfluenceFeatures
from locpromo.engine.influence.sites import PersonSitePairs, Site
from locpromo.engine.records import Columns, take_rows
from locpromo.engine.store import stored

# The features, with their floors for `log_inputs`. Those of an edge are the same at every site.
EDGE_FLOORS = {
    "together_share": 0.005,
    "same_days": 0.005,
    "shared_share": 0.02,
    "mutual_share": 0.02,
    "closeness": 0.003,
    "friend_product": -10.0,
    "days_out": 0.2,
    "new_places_30d": 0.5,
}
PAIR_FLOORS = {"within_300m": 0.003, "within_3km": 0.01, "nearest_km": -0.1, "covisitation": 0.001, "friends_been": 1.0}
SITE_FLOORS = {"newcomers_30d": 0.5}  # fitted so that it does not distort the others, and then left to the rescaling
CHECKED_EDGES = 2000
MAX_CHANCE = 0.9


@stored("influence.surrogate", slopes=PAIR_FLOORS)
class SurrogateModel:
    """Odds as the product of a factor for the edge and one for the friend at the site."""

    activity: ActivityFeatures
    edge_odds: np.ndarray  # (edges,) the factor that is the same at every site
    slopes: dict[str, float]  # by feature

    def chances(self, site: Site, real: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Estimate (edges,) chances, scaled to agree with the `real` ones of a sample drawn in proportion to them."""
        activity, network = self.activity, self.activity.network
        everyone = PersonSitePairs.to_site(site, np.arange(network.people))
        columns = activity.proximity_of_everyone(site) | activity.links_to_visitors(everyone)
        person_odds = np.where(site.visitors(network) > 0, 0, _odds(columns, PAIR_FLOORS, self.slopes))
        odds = self.edge_odds * person_odds[network.friends.indices]
        running = np.cumsum(odds)
        if not odds.any():
            return odds
        sample = np.searchsorted(running, (np.arange(CHECKED_EDGES) + 0.5) / CHECKED_EDGES * running[-1])
        return np.minimum(odds * np.mean(real(sample) / odds[sample]), MAX_CHANCE)


def fit_surrogate(
    features: InfluenceFeatures, table: np.ndarray, chance: np.ndarray, weight: np.ndarray
) -> SurrogateModel:
    """Fit to the learned model's own (rows,) `chance` for a (rows, FEATURES) `table`."""
    floors = EDGE_FLOORS | PAIR_FLOORS | SITE_FLOORS
    logs = log_inputs(dict(zip(FEATURES, table.T, strict=True)), floors)
    slope_of = dict(zip(floors, fit_logistic(logs, chance, weight, prior_slope=0.2).slopes, strict=True))
    of_edges = features.ties | take_rows(features.people, features.activity.network.friends.indices)
    edge_odds = _odds(of_edges, EDGE_FLOORS, slope_of)
    return SurrogateModel(features.activity, edge_odds.astype(np.float32), slope_of)


def _odds(columns: Columns, floors: dict[str, float], slopes: dict[str, float]) -> np.ndarray:
    logs = zip(floors, log_inputs(columns, floors), strict=True)
    return np.exp(sum(slopes[name] * log for name, log in logs))
