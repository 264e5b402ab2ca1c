"""LoCaTe's location affinity (section 4.1): a mixture of adaptive kernel density estimates, per km²."""

import math
from dataclasses import dataclass

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.geo import EARTH_KM, arc_km
from locpromo.engine.influence.calibration import mixing_weight
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.sites import Outings
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import Network
from locpromo.engine.store import stored

NEIGHBOURS = range(2, 11)  # the values of k that are tried
USUAL_NEIGHBOURS = 5  # the paper's, for when there is nothing to validate on
MIN_BANDWIDTH_KM = 0.05
CUTOFF = 10.0  # bandwidths, beyond which a kernel has 0.05% of its mass
ANYWHERE = 1e-3 / (4 * math.pi * EARTH_KM**2)  # a thousandth of the mass, spread over the globe: no density is 0
PRIOR_CHECKINS = 5.0  # how strongly a person's β is drawn toward the population's
LEFT_OUT_PER_PERSON = 20


@stored("influence.population-density")
@dataclass(frozen=True, eq=False)
class PopulationDensity:
    """f_KD(ℓ | M, k), cut off. Places are kept in compact groups, so that most are skipped a group at a time."""

    places: np.ndarray  # (places, 5) x, y, z, bandwidth, and the kernel's height there
    group_start: np.ndarray  # (groups + 1,)
    boxes: np.ndarray  # (groups, 6) the lowest and highest corner of what each group's kernels reach

    def at(self, points: np.ndarray) -> np.ndarray:
        def work(start: int, stop: int) -> np.ndarray:
            return _population_density(self.places, self.group_start, self.boxes, points[start:stop])

        return np.concatenate(in_blocks(work, len(points), 5000)) + ANYWHERE


@stored("influence.location")
@dataclass(frozen=True, eq=False)
class Location:
    """P_L(v, ℓ) = β_v·f_KD(ℓ | M_v, k) + (1 − β_v)·f_KD(ℓ | M, k)."""

    network: Network
    bandwidths: np.ndarray  # km, for each entry of `network.visits`
    population: PopulationDensity
    beta: np.ndarray  # (people,)

    def terms(self, outings: Outings) -> tuple[np.ndarray, np.ndarray]:
        """P_L, and the population's density alone."""
        everyone = self.population.at(outings.sites.points)[outings.site]
        beta = self.beta[outings.people]
        return beta * own_density(self.network, self.bandwidths, outings) + (1 - beta) * everyone, everyone


def fit_location(training: Training, neighbours: int) -> Location:
    network = training.network
    bandwidths = training.once(own_bandwidths, neighbours=neighbours)
    population = training.once(fit_population, neighbours=neighbours)
    checkins = np.diff(network.trail_start)
    share = LEFT_OUT_PER_PERSON / checkins[network.person]
    chosen = (np.random.default_rng(training.random_seed).random(len(share)) < share) & (checkins[network.person] > 1)
    outings = Outings.to_venues(network, network.person[chosen], network.venue[chosen])
    own = own_density(network, bandwidths, outings, leave_out=True)
    everyone = population.at(outings.sites.points)[outings.site]
    return Location(network, bandwidths, population, fit_beta(outings.people, own, everyone, network.people))


def fit_beta(person: np.ndarray, own: np.ndarray, everyone: np.ndarray, people: int) -> np.ndarray:
    """β_v by EM on both densities at check-ins that were left out, shrunk toward one β for everybody."""
    step = len(own) // 100_000 + 1
    shared = mixing_weight(own[::step], everyone[::step])
    beta, counts = np.full(people, shared), np.bincount(person, minlength=people)
    for _ in range(15):
        mine = beta[person] * own
        share = mine / (mine + (1 - beta[person]) * everyone)
        beta = (np.bincount(person, share, people) + PRIOR_CHECKINS * shared) / (counts + PRIOR_CHECKINS)
    return beta


def likelihood_by_neighbours(training: Training) -> dict[int, float]:
    """The mean log P_L of the validation check-ins for each k, or nothing if there are none."""
    validation = training.once(hold_out)
    if not len(validation.checkins):
        return {}
    network, past = validation.network, validation.earlier.network
    outings = Outings.to_venues(past, network.person[validation.checkins], network.venue[validation.checkins])
    own_distances = _own_distances(past, np.unique(outings.people), max(NEIGHBOURS))
    likelihood = {}
    for k in NEIGHBOURS:
        own = own_density(past, np.ascontiguousarray(own_distances[:, k - 1]), outings)
        everyone = fit_population(validation.earlier, k).at(outings.sites.points)[outings.site]
        beta = mixing_weight(own, everyone)
        likelihood[k] = float(np.log(beta * own + (1 - beta) * everyone).mean())
    return likelihood


def best_neighbours(training: Training) -> int:
    likelihood = training.once(likelihood_by_neighbours)
    return max(likelihood, key=likelihood.__getitem__, default=USUAL_NEIGHBOURS)


def own_bandwidths(training: Training, neighbours: int) -> np.ndarray:
    """h_j,k for each entry of `visits`: how far the person's k-th nearest other place is, or else their farthest."""
    network = training.network
    return _own_distances(network, np.arange(network.people), neighbours)[:, -1].copy()


def own_density(network: Network, bandwidths: np.ndarray, outings: Outings, leave_out: bool = False) -> np.ndarray:
    """f_KD(ℓ | M_v, k). With `leave_out`, one of the person's check-ins at the site does not count."""
    visits, sites = network.visits, outings.sites
    left_out = sites.venues if leave_out else np.full(len(sites), -1)

    def work(start: int, stop: int) -> np.ndarray:
        asked = outings.people[start:stop], outings.site[start:stop], sites.points, left_out
        return _own_density(visits.indptr, visits.indices, visits.data, bandwidths, network.points, *asked)

    return np.concatenate(in_blocks(work, len(outings), 50_000))


def fit_population(training: Training, neighbours: int) -> PopulationDensity:
    points, shares, distances, group_start = training.once(_group_places)
    bandwidths = distances[:, neighbours - 1].astype(float)
    reach = CUTOFF * bandwidths[:, None]
    starts = group_start[:-1]
    boxes = np.c_[np.minimum.reduceat(points - reach, starts), np.maximum.reduceat(points + reach, starts)]
    return PopulationDensity(np.c_[points, bandwidths, shares / (2 * np.pi * bandwidths**2)], group_start, boxes)


def _group_places(training: Training) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Visited places in the order of a k-d tree's leaves: points, shares, bandwidths by k, and where leaves start."""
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
    distances = np.maximum(2 * EARTH_KM * np.arcsin(np.minimum(chords / (2 * EARTH_KM), 1)), MIN_BANDWIDTH_KM)
    return points, counts / counts.sum(), distances.astype(np.float32), np.sort(starts)


def _own_distances(network: Network, people: np.ndarray, neighbours: int) -> np.ndarray:
    """(entries of `visits`, neighbours) Bandwidths for each k up to `neighbours`, filled in for `people` alone."""
    visits = network.visits
    found = np.zeros((visits.nnz, neighbours), np.float32)
    in_blocks(
        lambda start, stop: _nearest_own(visits.indptr, visits.indices, network.points, people[start:stop], found),
        len(people),
        5000,
    )
    return found


@kernel
def _nearest_own(
    indptr: np.ndarray, venues: np.ndarray, points: np.ndarray, people: np.ndarray, found: np.ndarray
) -> None:
    neighbours = found.shape[1]
    nearest = np.empty(neighbours)  # squared chords, ascending
    for person in people:
        first, count = indptr[person], indptr[person + 1] - indptr[person]
        mine = np.empty((count, 3))
        for i in range(count):
            for axis in range(3):
                mine[i, axis] = points[venues[first + i], axis]
        for i in range(count):
            nearest[:] = np.inf
            for j in range(count):
                square = (
                    (mine[i, 0] - mine[j, 0]) ** 2 + (mine[i, 1] - mine[j, 1]) ** 2 + (mine[i, 2] - mine[j, 2]) ** 2
                )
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
                found[first + i, k] = bandwidth


@kernel
def _own_density(
    indptr: np.ndarray,
    venues: np.ndarray,
    counts: np.ndarray,
    bandwidths: np.ndarray,
    points: np.ndarray,
    people: np.ndarray,
    site: np.ndarray,
    site_points: np.ndarray,
    left_out: np.ndarray,
) -> np.ndarray:
    density = np.zeros(len(people))
    for i in range(len(people)):
        x, y, z = site_points[site[i], 0], site_points[site[i], 1], site_points[site[i], 2]
        total = checkins = 0.0
        for entry in range(indptr[people[i]], indptr[people[i] + 1]):
            venue, h = venues[entry], float(bandwidths[entry])
            count = counts[entry] - (venue == left_out[site[i]])
            checkins += count
            square = (points[venue, 0] - x) ** 2 + (points[venue, 1] - y) ** 2 + (points[venue, 2] - z) ** 2
            if square < (50 * h) ** 2:  # farther than this, a kernel is lost beside ANYWHERE
                total += count * math.exp(-arc_km(math.sqrt(square)) / h) / (h * h)
        density[i] = total / (2 * math.pi * max(checkins, 1.0))
    return density


@kernel
def _population_density(
    places: np.ndarray, group_start: np.ndarray, boxes: np.ndarray, points: np.ndarray
) -> np.ndarray:
    density = np.zeros(len(points))
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for g in range(len(boxes)):
            if boxes[g, 0] <= x <= boxes[g, 3] and boxes[g, 1] <= y <= boxes[g, 4] and boxes[g, 2] <= z <= boxes[g, 5]:
                for j in range(group_start[g], group_start[g + 1]):
                    square = (places[j, 0] - x) ** 2 + (places[j, 1] - y) ** 2 + (places[j, 2] - z) ** 2
                    if square < (CUTOFF * places[j, 3]) ** 2:
                        density[i] += places[j, 4] * math.exp(-arc_km(math.sqrt(square)) / places[j, 3])
    return density
