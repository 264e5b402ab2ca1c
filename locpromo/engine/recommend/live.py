"""What has arrived since training."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from locpromo.engine.activity import NO_HOME, find_homes, home_of
from locpromo.engine.geo import to_points
from locpromo.engine.kernels import helper, kernel
from locpromo.engine.network import SECONDS_PER_DAY, Network, ones_at, period_in_seconds, place_kinds
from locpromo.engine.recommend.network_view import NetworkView
from locpromo.engine.recommend.sparse_rows import LENGTH, RowEditor, SparseRows, grown, insert, keys_of, row
from locpromo.engine.recommend.transitions import TransitionGraph
from locpromo.errors import Refusal

# A step between two consecutive check-ins. Its change is 1 where it was made, and -1 where it was undone.
STEP = np.dtype([(name, np.int64) for name in ("origin", "destination", "gap_seconds", "change")])


class LiveOverlay:
    """New rows, corrected venues and erased people, laid over a network that is left untouched.

    One instance serves every model of that network. Feeding it and recommending from it both hold `lock`.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.lock = threading.RLock()
        self.people, self.venues = network.people, network.venues
        view = NetworkView.of(network, find_homes(network))
        self._trails, self._friends = RowEditor(view.trails), RowEditor(view.friends)
        self._homes = view.homes
        self._positions = [view.lat, view.lon, view.points]
        self.categories, self._unindexed = network.categories, view.unindexed
        self.category_names = network.category_names
        self.grown_categories: set[int] = set()  # those that the popularity index lacks, or lacks a venue under
        self.place_kinds, self.visitor_counts = network.place_kinds.copy(), network.visitor_counts.copy()
        self._period = network.period
        self._checkins_by_day = Counter(dict(zip(*(each.tolist() for each in network.checkins_by_day), strict=True)))
        self._steps: list[np.ndarray] = []  # batches of STEP records, which keep their gaps to suit any ΔT
        self._graphs: dict[float, tuple[RowEditor, int]] = {}  # by ΔT, with the number of batches applied

    def add_venues(self, lat: ArrayLike, lon: ArrayLike) -> None:
        """Add venues at these degrees, numbered on from `venues`."""
        with self.lock:
            first, self.venues = self.venues, self.venues + np.size(lat)
            self._positions = [grown(column, self.venues) for column in self._positions]
            self.place_kinds, self.visitor_counts = (
                np.pad(column, (0, self.venues - first)) for column in (self.place_kinds, self.visitor_counts)
            )
            self.move_venues(np.arange(first, self.venues), lat, lon)

    def move_venues(self, venues: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> None:
        """Put venues at these degrees."""
        with self.lock:
            if not np.size(venues):
                return
            self._unindexed = np.union1d(self._unindexed, venues)
            if self._positions[0] is self.network.lat:
                self._positions = [column.copy() for column in self._positions]
            for column, new in zip(self._positions, (lat, lon, to_points(lat, lon)), strict=True):
                column[np.asarray(venues, np.int64)] = new

    def categorise(self, venues: ArrayLike, venue: ArrayLike, names: Sequence[str]) -> None:
        """Replace the categories of `venues` by those of the (venue, name) pairs. A name may be new."""
        venues, venue = np.asarray(venues, np.int64), np.asarray(venue, np.int64)
        with self.lock:
            if not len(venue) and not (venues < self.categories.shape[0]).any():
                return
            self._unindexed = np.union1d(self._unindexed, venues)
            self.category_names = tuple(dict.fromkeys([*self.category_names, *names]))
            numbers = {name: number for number, name in enumerate(self.category_names)}
            category = np.array([numbers[name] for name in names], np.int64)
            grown_ones = (venue < self.network.venues) | (category >= len(self.network.category_names))
            self.grown_categories.update(category[grown_ones].tolist())
            before = self.categories.tocoo()
            kept = ~np.isin(before.row, venues)
            pairs = np.r_[before.row[kept], venue], np.r_[before.col[kept], category]
            self.categories = ones_at(*pairs, shape=(self.venues, len(numbers)))
            self.place_kinds[venues] = place_kinds(self.categories[venues], self.category_names)

    def add_friendships(self, person: ArrayLike, friend: ArrayLike) -> None:
        """Add friendships, given in either direction. One that is known already changes nothing."""
        with self.lock:
            one, other = self._admit(person), self._admit(friend)
            one, other = one[one != other], other[one != other]
            self._friends.count(np.r_[one, other], np.r_[other, one], np.ones(2 * len(one)))

    def add_checkins(self, person: ArrayLike, venue: ArrayLike, time: ArrayLike) -> None:
        """Add check-ins, given in import order with no duplicates. A late one takes its place in time."""
        venue, time = np.asarray(venue, np.int64), np.asarray(time, np.int64)
        with self.lock:
            if not np.shape(person) == venue.shape == time.shape or ((venue < 0) | (venue >= self.venues)).any():
                raise Refusal("Each live check-in needs a person, a time and a known venue. Add new venues first.")
            people = self._admit(person)
            self._edit_trails(people, lambda trails: _insert_checkins(trails, people, venue, time))
            if len(time):
                self._checkins_by_day.update((time // SECONDS_PER_DAY).tolist())
                self._period = period_in_seconds(*np.array(sorted(self._checkins_by_day.items())).T)

    def remove_people(self, people: ArrayLike) -> None:
        """Forget their check-ins, and the transitions that these made."""
        with self.lock:
            people = np.unique(self._admit(people))
            self._edit_trails(people, lambda trails: _empty_trails(trails, people))

    def view(self) -> NetworkView:
        """View people and venues as they now are, until the next change."""
        lat, lon, points = (column[: self.venues] for column in self._positions)
        people = self._trails.rows, self._friends.rows, self._homes[: self.people]
        unindexed = self._unindexed[np.argsort(-self.visitor_counts[self._unindexed], kind="stable")]
        return NetworkView(*people, lat, lon, points, unindexed, self._period)

    def transitions(self, graph: TransitionGraph) -> SparseRows:
        """Bring the network's graph up to date with the steps that it has not yet seen (Algorithm 1)."""
        with self.lock:
            editor, applied = self._graphs.get(graph.max_gap) or (RowEditor(SparseRows.of_matrix(graph.counts)), 0)
            if applied < len(self._steps):
                steps = np.concatenate(self._steps[applied:])
                steps = steps[steps["gap_seconds"] <= graph.max_gap]
                editor.count(steps["origin"], steps["destination"], steps["change"])
            self._graphs[graph.max_gap] = editor, len(self._steps)
            return editor.rows

    def _admit(self, people: ArrayLike) -> np.ndarray:
        people = np.asarray(people, np.int64)
        if (people < 0).any():
            raise Refusal("People are numbered from 0.")
        count = max(self.people, int(people.max(initial=-1)) + 1)
        self._homes = grown(self._homes, count)
        self._homes[self.people : count] = NO_HOME
        self.people = count
        return people

    def _edit_trails(self, people: np.ndarray, edit: Callable[[SparseRows], np.ndarray]) -> None:
        """Apply a kernel that changes these people's trails and returns its steps. Keep visitors and homes true."""
        self._trails.reserve(people)
        trails, people = self._trails.rows, np.unique(people)
        _change_visitor_counts(trails, people, -1, self.visitor_counts)
        if len(steps := edit(trails)):
            self._steps.append(steps.copy())  # lets go of the kernel's larger buffer
        _change_visitor_counts(trails, people, 1, self.visitor_counts)
        self._homes[people] = _homes_of(trails, people, self.venues)


@helper
def _log_step(steps: np.ndarray, count: int, trail: np.ndarray, times: np.ndarray, a: int, b: int, change: int) -> int:
    """Log the step from position `a` of a trail to position `b`, if both exist. Returns the new count."""
    if a < 0 or b >= len(trail):
        return count
    step = steps[count]
    step.origin, step.destination, step.gap_seconds, step.change = trail[a], trail[b], times[b] - times[a], change
    return count + 1


@kernel
def _insert_checkins(trails: SparseRows, people: np.ndarray, venues: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Insert (check-ins,) into reserved trails in order of time. Return the STEP records made and undone."""
    steps, count = np.empty(3 * len(people), STEP), np.int64(0)
    for index, person in enumerate(people):
        _, times = row(trails, person)
        position = len(times)
        while position and times[position - 1] > moments[index]:
            position -= 1
        insert(trails, person, position, venues[index], moments[index])
        trail, times = row(trails, person)
        # A late check-in splits one step into two.
        for a, b, change in ((-1, 1, -1), (-1, 0, 1), (0, 1, 1)):
            count = _log_step(steps, count, trail, times, position + a, position + b, change)
    return steps[:count]


@kernel
def _change_visitor_counts(trails: SparseRows, people: np.ndarray, change: int, counts: np.ndarray) -> None:
    """Add `change` to the (venues,) counts once for each of (people,) who has been there."""
    counted_for = np.zeros(len(counts), np.int32)  # by venue, a position in `people`, plus 1
    for at, person in enumerate(people):
        for venue in keys_of(trails, person):
            if counted_for[venue] != at + 1:
                counted_for[venue] = at + 1
                counts[venue] += change


@kernel
def _empty_trails(trails: SparseRows, people: np.ndarray) -> np.ndarray:
    """Empty the reserved trails of (people,). Return the STEP records undone."""
    steps, count = np.empty(trails.spans[people, LENGTH].sum(), STEP), np.int64(0)
    for person in people:
        trail, times = row(trails, person)
        for position in range(len(trail)):
            count = _log_step(steps, count, trail, times, position, position + 1, np.int64(-1))
        trails.spans[person, LENGTH] = 0
    return steps[:count]


@kernel
def _homes_of(trails: SparseRows, people: np.ndarray, venues: int) -> np.ndarray:
    """Find the home of each of (people,), as `find_homes` would."""
    homes, totals = np.empty(len(people), np.int32), np.zeros(venues)
    for at, person in enumerate(people):
        trail = keys_of(trails, person)
        homes[at] = home_of(trail, np.ones(len(trail)), totals)
    return homes
