"""A person's chance of a first visit to a site within 30 days, with no seed."""

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.activity_features import ActivityFeatures, measure_activity
from locpromo.engine.influence.calibration import Logistic, fit_logistic, log_inputs
from locpromo.engine.influence.cases import HORIZON_SECONDS, hold_out
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.network import Network
from locpromo.engine.sparse import positions
from locpromo.engine.store import stored

VISITS = 5000
NON_VISITS = 30_000
SAMPLING_FLOOR = 0.3  # recent first visits imagined for every person and venue, so that any may be drawn
PRIOR_VISIT_LOG_ODDS = -9.0
INPUT_FLOORS = {  # for `log_inputs`
    "days_out": 0.1,
    "new_places_30d": 0.1,
    "newcomers_30d": 0.2,
    "within_300m": 1e-3,
    "share_30km": 1e-4,
    "friends_been": 1.0,
}


@stored("influence.visit-model", inputs=INPUT_FLOORS)
class VisitModel:
    """A logistic regression on how active the person and the venue are, and how near each other."""

    activity: ActivityFeatures
    regression: Logistic

    def chances(self, pairs: PersonSitePairs) -> np.ndarray:
        """Predict (pairs,) chances of a visit within 30 days, for people who have not been to their sites."""
        return self.regression.chance(*_inputs(self.activity, pairs))


def fit_visit_model(training: Training) -> VisitModel:
    """Fit on the first 30 days of the validation period: a sample of first visits, and one of all other pairs."""
    validation = training.once(hold_out)
    network, activity = validation.network, validation.earlier.once(measure_activity)
    past, random = activity.network, np.random.default_rng(training.random_seed)
    since = network.time - validation.cut
    within = (since >= 0) & (since < HORIZON_SECONDS) & past.active[network.person]
    made = _new_to(past, np.unique(network.person[within].astype(np.int64) * network.venues + network.venue[within]))
    visits = random.permutation(made)[:VISITS]
    others, weight = _non_visits(activity, made, random) if len(made) else (made, np.zeros(0))
    weight *= np.clip((network.now - validation.cut) / HORIZON_SECONDS, 0.01, 1) * len(visits) / max(len(made), 1)

    pairs = PersonSitePairs.to_venues(past, *np.divmod(np.r_[visits, others], network.venues))
    label = np.arange(len(pairs)) < len(visits)
    weight = np.r_[np.ones(len(visits)), weight]
    regression = fit_logistic(_inputs(activity, pairs), label, weight, prior_slope=0.3, intercept=PRIOR_VISIT_LOG_ODDS)
    return VisitModel(training.once(measure_activity), regression)


def _non_visits(
    activity: ActivityFeatures, made: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw pairs with no visit, mostly of busy people and venues, and say how many pairs each stands for."""
    past = activity.network
    person_share = np.where(past.active, activity.people["new_places_30d"].astype(float) + SAMPLING_FLOOR, 0)
    venue_share = activity.venues["newcomers_120d"].astype(float) + SAMPLING_FLOOR
    person_share, venue_share = person_share / person_share.sum(), venue_share / venue_share.sum()
    people, venues = (random.choice(len(share), NON_VISITS, p=share) for share in (person_share, venue_share))
    pairs = _new_to(past, people * past.venues + venues)
    pairs = pairs[~np.isin(pairs, made)]
    return pairs, 1 / (NON_VISITS * person_share[pairs // past.venues] * venue_share[pairs % past.venues])


def _new_to(past: Network, pairs: np.ndarray) -> np.ndarray:
    """Keep the pairs, written as person × venues + venue, that have no visit."""
    return pairs[positions(past.visits, *np.divmod(pairs, past.venues)) < 0]


def _inputs(activity: ActivityFeatures, pairs: PersonSitePairs) -> list[np.ndarray]:
    columns = activity.proximity(pairs) | activity.links_to_visitors(pairs)
    columns |= {name: activity.people[name][pairs.people] for name in INPUT_FLOORS.keys() & activity.people}
    for name in INPUT_FLOORS.keys() & activity.venues:
        columns[name] = pairs.sites.look_up(activity.venues[name])[pairs.site]
    return log_inputs(columns, INPUT_FLOORS)
