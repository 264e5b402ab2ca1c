"""Scores that know nothing of the venue. A model is worth its cost only if it beats them."""

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.activity_features import measure_activity
from locpromo.engine.influence.factored import Affinity, Factored, fit_factored
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.store import stored

MIN_ACTIVITY = 0.05  # new places imagined for everyone, so that nobody's score is 0


@stored("influence.recent-activity")
class RecentActivity(Affinity):
    """How many new places a person has tried lately, wherever the site is."""

    driver = Driver.ACTIVE
    new_places: np.ndarray  # (people,)

    def score(self, pairs: PersonSitePairs) -> np.ndarray:
        """Look up each pair's person."""
        return self.new_places[pairs.people] + MIN_ACTIVITY


def fit_recent_activity(training: Training) -> Factored:
    """Fit the model that has only an affinity, `RecentActivity`."""
    return fit_factored(training, lambda source: RecentActivity(source.once(measure_activity).people["new_places_30d"]))


def fit_friend_count(training: Training) -> Factored:
    """Fit the model that has only a tie, 1 / the seed's friends: each of few is likelier to follow than of many."""

    def tie(source: Training) -> np.ndarray:
        friends = np.diff(source.network.friends.indptr)
        return 1 / np.repeat(friends, friends)

    return fit_factored(training, tie=tie, tie_driver=Driver.CLOSE)
