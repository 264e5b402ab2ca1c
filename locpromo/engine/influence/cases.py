"""What happened after a cut: who went where, and which of their friends followed."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.sparse import entries, positions

HORIZON_SECONDS = 30 * SECONDS_PER_DAY
LEARNING_ROWS = 1_500_000
VALIDATION_NEGATIVES, VALIDATION_CHECKINS = 40_000, 3000  # the sizes of the samples


@dataclass(frozen=True)
class Cases:
    """A case is a seed's first visit to a venue after the cut. It has one row for each friend. All are (rows,)."""

    case: np.ndarray
    seed: np.ndarray
    friend: np.ndarray
    edge: np.ndarray  # in the network before the cut
    venue: np.ndarray
    time: np.ndarray  # of the seed's visit
    observed: np.ndarray  # seconds from then to the end of the data
    not_yet_visited: np.ndarray  # the friend had never been there by then
    followed: np.ndarray  # the friend went there later
    lag: np.ndarray  # seconds to the friend's first visit after the cut, or 0 with none

    def __len__(self) -> int:
        return len(self.case)

    def where(self, kept: np.ndarray) -> Self:
        """Select rows by a mask or by position."""
        return replace(self, **{field.name: getattr(self, field.name)[kept] for field in fields(self)})

    @property
    def followed_in_time(self) -> np.ndarray:
        """Mark the friends whose first visit ever came within 30 days after the seed's."""
        return self.followed & self.not_yet_visited & (self.lag <= HORIZON_SECONDS)

    def friend_pairs(self, network: Network) -> PersonSitePairs:
        """Pair each row's friend with its venue."""
        return PersonSitePairs.to_venues(network, self.friend, self.venue)


def find_cases(
    past: Network, network: Network, cut: int, max_rows: int, random_seed: int, until: int | None = None
) -> Cases:
    """List the cases of `network` from `cut` to `until`, among the friends in `past`, sampling beyond `max_rows`."""
    later = network.where(network.time >= cut)
    order, start = later.checkins_by_visit
    person, venue = later.visits.tocoo().coords
    first_time, last_time = later.time[order[start[:-1]]], later.time[order[start[1:] - 1]]

    chosen = np.arange(len(venue)) if until is None else np.flatnonzero(first_time < until)
    rows = np.diff(past.friends.indptr)[person[chosen]].sum()
    if rows > max_rows:
        chosen = chosen[np.random.default_rng(random_seed).random(len(chosen)) < max_rows / rows]
    owner, edge = entries(past.friends, person[chosen])
    case, friend = chosen[owner], past.friends.indices[edge]
    time = first_time[case]
    visit = positions(later.visits, friend, venue[case])
    came = visit >= 0
    return Cases(
        case=case,
        seed=person[case],
        friend=friend,
        edge=edge,
        venue=venue[case],
        time=time,
        observed=network.age(time),
        not_yet_visited=(positions(past.visits, friend, venue[case]) < 0) & ~(came & (first_time[visit] <= time)),
        followed=came & (last_time[visit] > time),
        lag=np.where(came, first_time[visit] - time, 0),
    )


def exposure(cases: Cases, horizon: float = HORIZON_SECONDS) -> np.ndarray:
    """Estimate for each row the share of the follows within `horizon` seconds that shows by the end of the data.

    The friends must not yet have visited. The Nelson–Aalen estimate allows for rows being observed for unequal times.
    """
    lags = np.sort(cases.lag[cases.followed & (cases.lag <= horizon)])
    if not len(lags):
        return np.minimum(cases.observed / horizon, 1)
    at_risk = len(cases) - np.searchsorted(np.sort(cases.observed), lags)
    hazard = np.r_[0, np.cumsum(1 / at_risk)]
    return hazard[np.searchsorted(lags, cases.observed, side="right")] / hazard[-1]


def downsample_negatives(label: np.ndarray, negatives: int, random_seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Choose every positive row and about `negatives` others, with the weights that make up for those left out."""
    share = min(negatives / max(int((~label).sum()), 1), 1)
    kept = np.flatnonzero(label | (np.random.default_rng(random_seed).random(len(label)) < share))
    return kept, np.where(label[kept], 1, 1 / share)


@dataclass(frozen=True)
class Validation:
    """The end of the training period, held out to fit what the check-ins themselves cannot."""

    network: Network  # without its strays
    cut: int
    earlier: Training  # on what precedes the cut
    cases: Cases  # of friends who had not yet visited, with negatives downsampled
    weight: np.ndarray  # (rows,) allows for the downsampling, and for rows that have not had their 30 days
    checkins: np.ndarray  # a sample of the later check-ins of `network`, by people who have an earlier one


def hold_out(training: Training) -> Validation:
    """Hold out the last fifth of the check-ins, but 45 to 90 days of them where that is a twentieth to a half."""
    network = training.network.without_strays()
    cut = network.now
    if len(network.time):
        cut = np.clip(network.time_at(0.8), network.now - 90 * SECONDS_PER_DAY, network.now - 45 * SECONDS_PER_DAY)
        cut = int(np.clip(cut, network.time_at(0.5), network.time_at(0.95)))
    past = network.before(cut)
    cases = find_cases(past, network, cut, LEARNING_ROWS, training.random_seed)
    cases = cases.where(cases.not_yet_visited)
    label = cases.followed_in_time
    kept, weight = downsample_negatives(label, VALIDATION_NEGATIVES, training.random_seed)
    weight = weight * np.where(label, 1, exposure(cases))[kept]
    checkins = np.flatnonzero((network.time >= cut) & past.active[network.person])
    checkins = np.sort(np.random.default_rng(training.random_seed).permutation(checkins)[:VALIDATION_CHECKINS])
    return Validation(network, cut, replace(training, network=past), cases.where(kept), weight, checkins)
