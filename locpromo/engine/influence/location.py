"""LoCaTe's location affinity (section 4.1): a mixture of adaptive kernel density estimates, per km²."""

import math
from typing import NamedTuple

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.geo import EARTH_KM, arc_km, squared_chord
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.sites import PairArrays, PersonSitePairs
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import Network, NetworkArrays
from locpromo.engine.store import stored

NEIGHBOURS = range(2, 11)  # the values of k that are tried
DEFAULT_NEIGHBOURS = 5  # the paper's, for when there is nothing to validate on
MIN_BANDWIDTH_KM = 0.05
CUTOFF_BANDWIDTHS = 10.0  # bandwidths, beyond which a kernel has 0.05% of its mass
MIN_DENSITY = 1e-3 / (4 * math.pi * EARTH_KM**2)  # a thousandth of the mass, spread over the globe: no density is 0
PRIOR_CHECKINS = 5.0  # how strongly a person's β is drawn toward the population's
LEFT_OUT_PER_PERSON = 20


@stored("influence.population-density")
class PopulationDensity(NamedTuple):  # type: ignore[misc]  # mypy takes all that is stored for a dataclass
    """f_KD(ℓ | M, k), cut off. Places are kept in compact groups, so that most are skipped a group at a time."""

    points: np.ndarray  # (places, 3) km
    bandwidths: np.ndarray  # (places,) km
    heights: np.ndarray  # (places,) of each kernel at its centre, per km²
    group_start: np.ndarray  # (groups + 1,)
    low: np.ndarray  # (groups, 3) the lowest corner of the box that each group's kernels reach
    high: np.ndarray  # (groups, 3)

    def at(self, points: np.ndarray) -> np.ndarray:
        """Give the density per km² at (n, 3) points."""
        blocks = in_blocks(lambda start, stop: _population_density(self, points[start:stop]), len(points), 5000)
        return np.concatenate(blocks) + MIN_DENSITY


@stored("influence.location")
class LocationAffinity:
    """P_L(v, ℓ) = β_v·f_KD(ℓ | M_v, k) + (1 − β_v)·f_KD(ℓ | M, k)."""

    network: Network
    bandwidths: np.ndarray  # km, for each entry of `network.visits`
    population: PopulationDensity
    beta: np.ndarray  # (people,)

    def terms(self, pairs: PersonSitePairs) -> tuple[np.ndarray, np.ndarray]:
        """Give P_L, and the population's density alone, each as (pairs,) per km²."""
        everyone = self.population.at(pairs.sites.points)[pairs.site]
        beta = self.beta[pairs.people]
        return beta * own_density(self.network, self.bandwidths, pairs) + (1 - beta) * everyone, everyone


def fit_location(training: Training, neighbours: int) -> LocationAffinity:
    """Fit the mixture with k = `neighbours`, learning each person's β from check-ins that are left out in turn."""
    network = training.network
    bandwidths = training.once(own_bandwidths, neighbours=neighbours)
    population = training.once(fit_population, neighbours=neighbours)
    checkins = np.diff(network.trail_start)
    share = LEFT_OUT_PER_PERSON / checkins[network.person]
    chosen = (np.random.default_rng(training.random_seed).random(len(share)) < share) & (checkins[network.person] > 1)
    pairs = PersonSitePairs.to_venues(network, network.person[chosen], network.venue[chosen])
    own = own_density(network, bandwidths, pairs, leave_out=True)
    everyone = population.at(pairs.sites.points)[pairs.site]
    return LocationAffinity(network, bandwidths, population, fit_beta(pairs.people, own, everyone, network.people))


def fit_beta(person: np.ndarray, own: np.ndarray, everyone: np.ndarray, people: int) -> np.ndarray:
    """Fit (people,) β_v by EM on both densities at left-out check-ins, shrunk toward one β for everybody."""
    step = len(own) // 100_000 + 1
    shared = mixing_weight(own[::step], everyone[::step])
    beta, counts = np.full(people, shared), np.bincount(person, minlength=people)
    for _ in range(15):
        mine = beta[person] * own
        share = mine / (mine + (1 - beta[person]) * everyone)
        beta = (np.bincount(person, share, people) + PRIOR_CHECKINS * shared) / (counts + PRIOR_CHECKINS)
    return beta


def likelihood_by_neighbours(training: Training) -> dict[int, float]:
    """Measure the mean log P_L of the validation check-ins for each k, or nothing if there are none."""
    validation = training.once(hold_out)
    if not len(validation.checkins):
        return {}
    network, past = validation.network, validation.earlier.network
    pairs = PersonSitePairs.to_venues(past, network.person[validation.checkins], network.venue[validation.checkins])
    own_distances = _own_distances(past, np.unique(pairs.people), max(NEIGHBOURS))
    likelihood = {}
    for k in NEIGHBOURS:
        own = own_density(past, np.ascontiguousarray(own_distances[:, k - 1]), pairs)
        everyone = fit_population(validation.earlier, k).at(pairs.sites.points)[pairs.site]
        beta = mixing_weight(own, everyone)
        likelihood[k] = float(np.log(beta * own + (1 - beta) * everyone).mean())
    return likelihood


def best_neighbours(training: Training) -> int:
    """Choose the k under which the validation check-ins are likeliest."""
    likelihood = training.once(likelihood_by_neighbours)
    return max(likelihood, key=likelihood.__getitem__, default=DEFAULT_NEIGHBOURS)


def own_bandwidths(training: Training, neighbours: int) -> np.ndarray:
    """Find h_j,k for each entry of `visits`: the km to the person's k-th nearest other place, or to their farthest."""
    network = training.network
    return _own_distances(network, np.arange(network.people), neighbours)[:, -1].copy()


def own_density(
    network: Network, bandwidths: np.ndarray, pairs: PersonSitePairs, leave_out: bool = False
) -> np.ndarray:
    """Give f_KD(ℓ | M_v, k) as (pairs,). With `leave_out`, one of the person's check-ins at the site does not count."""
    known = network.arrays, bandwidths, leave_out
    return np.concatenate(in_blocks(lambda a, b: _own_density(*known, pairs.arrays(a, b)), len(pairs), 50_000))


def fit_population(training: Training, neighbours: int) -> PopulationDensity:
    """Give each visited place a kernel as wide as the distance to its k-th nearest."""
    points, shares, distances, group_start = training.once(_group_places)
    bandwidths = distances[:, neighbours - 1].astype(float)
    reach = CUTOFF_BANDWIDTHS * bandwidths[:, None]
    starts = group_start[:-1]
    low, high = np.minimum.reduceat(points - reach, starts), np.maximum.reduceat(points + reach, starts)
    return PopulationDensity(points, bandwidths, shares / (2 * np.pi * bandwidths**2), group_start, low, high)


def _group_places(training: Training) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Order visited places by the leaves of a k-d tree: points, shares, bandwidths by k, and where leaves start."""
    from scipy.spatial import cKDTree

    network = training.network
    counts = np.bincount(network.venue, minlength=network.venues)
    points, counts = network.points[counts > 0], counts[counts > 0]
    if not len(points):
        return points, counts, np.empty((0, max(NEIGHBOURS))), np.zeros(1, np.int64)
    tree = cKDTree(points, leafsize=max(32, int(len(points) ** 0.5 / 4)))
    starts, nodes = [len(points)], [tree.tree]
    while nodes:
        node = nodes.pop()
        if node.lesser is None:
            starts.append(node.start_idx)
        else:
            nodes += [node.lesser, node.greater]
    points, counts = points[tree.indices], counts[tree.indices]
    ranks = np.minimum(np.arange(max(NEIGHBOURS)) + 2, len(points))  # the nearest is the place itself
    chords = np.concatenate(in_blocks(lambda a, b: tree.query(points[a:b], ranks)[0], len(points), 50_000))
    distances = np.maximum(arc_km(chords), MIN_BANDWIDTH_KM)
    return points, counts / counts.sum(), distances.astype(np.float32), np.sort(starts)


def _own_distances(network: Network, people: np.ndarray, neighbours: int) -> np.ndarray:
    """Find the bandwidths for each k up to `neighbours`, as (visits, neighbours) km, for `people` alone."""
    bandwidths = np.zeros((network.visits.nnz, neighbours), np.float32)
    in_blocks(lambda start, stop: _nearest_own(network.arrays, people[start:stop], bandwidths), len(people), 5000)
    return bandwidths


@kernel
def _nearest_own(network: NetworkArrays, people: np.ndarray, bandwidths: np.ndarray) -> None:
    """Fill these people's rows of (visits, neighbours) `bandwidths` with the km to their nearest other places."""
    visits, neighbours = network.visits, bandwidths.shape[1]
    nearest = np.empty(neighbours)  # squared chords, ascending
    for person in people:
        first, count = visits.indptr[person], visits.indptr[person + 1] - visits.indptr[person]
        mine = np.empty((count, 3))
        for i in range(count):
            for axis in range(3):
                mine[i, axis] = network.points[visits.indices[first + i], axis]
        for i in range(count):
            nearest[:] = np.inf
            for j in range(count):
                square = squared_chord(mine, i, mine, j)
                if square < nearest[-1] and j != i:
                    slot = neighbours - 1
                    while slot and nearest[slot - 1] > square:
                        nearest[slot] = nearest[slot - 1]
                        slot -= 1
                    nearest[slot] = square
            bandwidth = MIN_BANDWIDTH_KM
            for k in range(neighbours):
                if k < count - 1:
                    bandwidth = max(arc_km(math.sqrt(nearest[k])), bandwidth)
                bandwidths[first + i, k] = bandwidth


@kernel
def _own_density(network: NetworkArrays, bandwidths: np.ndarray, leave_out: bool, pairs: PairArrays) -> np.ndarray:
    """Average each person's kernels at the site, as (pairs,) per km². `bandwidths` is (visits,) km."""
    visits, density = network.visits, np.zeros(len(pairs.people))
    for i, person in enumerate(pairs.people):
        left_out = pairs.site_venues[pairs.site[i]] if leave_out else -1
        total = checkins = 0.0
        for entry in range(visits.indptr[person], visits.indptr[person + 1]):
            venue, h = visits.indices[entry], float(bandwidths[entry])
            count = visits.data[entry] - (venue == left_out)
            checkins += count
            square = squared_chord(network.points, venue, pairs.site_points, pairs.site[i])
            if square < (50 * h) ** 2:  # farther than this, a kernel is lost beside MIN_DENSITY
                total += count * math.exp(-arc_km(math.sqrt(square)) / h) / (h * h)
        density[i] = total / (2 * math.pi * max(checkins, 1.0))
    return density


@kernel
def _population_density(population: PopulationDensity, points: np.ndarray) -> np.ndarray:
    """Sum the kernels that reach each of (n, 3) points, as (n,) per km²."""
    low, high, density = population.low, population.high, np.zeros(len(points))
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for g in range(len(low)):
            if low[g, 0] <= x <= high[g, 0] and low[g, 1] <= y <= high[g, 1] and low[g, 2] <= z <= high[g, 2]:
                for j in range(population.group_start[g], population.group_start[g + 1]):
                    square, h = squared_chord(population.points, j, points, i), population.bandwidths[j]
                    if square < (CUTOFF_BANDWIDTHS * h) ** 2:
                        density[i] += population.heights[j] * math.exp(-arc_km(math.sqrt(square)) / h)
    return density
