"""A person's chance of a first visit to a site within 30 days, with no seed."""

from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.calibration import Logistic, fit_logistic
from locpromo.engine.influence.cases import HORIZON, hold_out
from locpromo.engine.influence.habits import Habits, measure_habits
from locpromo.engine.influence.sites import Outings
from locpromo.engine.network import Network
from locpromo.engine.sparse import positions
from locpromo.engine.store import stored

VISITS = 5000
NON_VISITS = 30_000
# Each input enters as log(value + floor).
INPUT_FLOORS = {
    "days_out": 0.1,
    "new_places_30d": 0.1,
    "newcomers_30d": 0.2,
    "within_300m": 1e-3,
    "share_30km": 1e-4,
    "friends_been": 1.0,
}


@stored("influence.unprompted", inputs=INPUT_FLOORS)
@dataclass(frozen=True, eq=False)
class Unprompted:
    habits: Habits
    regression: Logistic

    def chances(self, outings: Outings) -> np.ndarray:
        """For people who have not been to their sites."""
        return self.regression.chance(*_inputs(self.habits, outings))


def fit_unprompted(training: Training) -> Unprompted:
    """On the first 30 days of the validation period: a sample of first visits, and one of all other pairs."""
    validation = training.once(hold_out)
    network, habits = validation.network, validation.earlier.once(measure_habits)
    past, random = habits.network, np.random.default_rng(training.random_seed)
    within = (network.time >= validation.cut) & (network.time < validation.cut + HORIZON) & past.active[network.person]
    made = _new_to(past, np.unique(network.person[within].astype(np.int64) * network.venues + network.venue[within]))
    visits = random.permutation(made)[:VISITS]
    others, weight = _non_visits(habits, made, random) if len(made) else (made, np.zeros(0))
    weight *= np.clip((network.now - validation.cut) / HORIZON, 0.01, 1) * len(visits) / max(len(made), 1)

    outings = Outings.to_venues(past, *np.divmod(np.r_[visits, others], network.venues))
    label = np.arange(len(outings)) < len(visits)
    regression = fit_logistic(_inputs(habits, outings), label, np.r_[np.ones(len(visits)), weight], 0.3, usual=-9.0)
    return Unprompted(training.once(measure_habits), regression)


def _non_visits(habits: Habits, made: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pairs drawn mostly from busy people and venues, and how many pairs each stands for."""
    past = habits.network
    person_share = (habits.people["new_places_30d"].astype(float) + 0.3) * past.active
    venue_share = habits.venues["newcomers_120d"].astype(float) + 0.3
    person_share, venue_share = person_share / person_share.sum(), venue_share / venue_share.sum()
    people, venues = (random.choice(len(share), NON_VISITS, p=share) for share in (person_share, venue_share))
    pairs = _new_to(past, people * past.venues + venues)
    pairs = pairs[~np.isin(pairs, made)]
    return pairs, 1 / (NON_VISITS * person_share[pairs // past.venues] * venue_share[pairs % past.venues])


def _new_to(past: Network, pairs: np.ndarray) -> np.ndarray:
    """Of pairs written as person × venues + venue, those with no visit."""
    return pairs[positions(past.visits, *np.divmod(pairs, past.venues)) < 0]


def _inputs(habits: Habits, outings: Outings) -> list[np.ndarray]:
    columns = habits.ranges(outings) | habits.circles(outings)
    columns |= {name: habits.people[name][outings.people] for name in INPUT_FLOORS.keys() & habits.people}
    for name in INPUT_FLOORS.keys() & habits.venues:
        columns[name] = outings.sites.look_up(habits.venues[name])[outings.site]
    return [np.log(columns[name] + floor) for name, floor in INPUT_FLOORS.items()]
