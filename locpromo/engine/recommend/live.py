"""What has arrived since training."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from locpromo.engine.geo import to_points
from locpromo.engine.kernels import helper, kernel
from locpromo.engine.network import SECONDS_PER_DAY, Network, ones_at, period_in_seconds, place_kinds
from locpromo.engine.recommend.rows import LENGTH, Editor, Rows, grown, insert, row
from locpromo.engine.recommend.scene import Scene, find_homes, network_homes, scene_of
from locpromo.engine.recommend.transitions import TransitionGraph
from locpromo.errors import Refusal

ORIGIN, DESTINATION, GAP, CHANGE = range(4)


class LiveOverlay:
    """New rows, corrected venues and erased people, laid over a network that is left untouched.

    One instance serves every model of that network. Feeding it and recommending from it both hold `lock`.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.lock = threading.RLock()
        self._graphs_lock = threading.Lock()  # for the threads that work on behalf of whoever holds `lock`
        self.people, self.venues = network.people, network.venues
        scene = scene_of(network, network_homes(network))
        self._trails, self._friends = Editor(scene.trails), Editor(scene.friends)
        self._homes = scene.homes
        self._positions = [scene.lat, scene.lon, scene.points]
        self.categories, self._unindexed = network.categories, scene.unindexed
        self.category_names = network.category_names
        self.grown_categories: set[int] = set()  # those that the atlas lacks, or lacks a corrected venue under
        self.place_kinds, self.visitor_counts = network.place_kinds.copy(), network.visitor_counts.copy()
        self._period = network.period
        self._checkins_by_day = Counter(dict(zip(*(each.tolist() for each in network.checkins_by_day), strict=True)))
        # Batches of steps between consecutive check-ins, made or undone. They keep their gaps, to suit any ΔT.
        self._steps: list[np.ndarray] = []
        self._graphs: dict[float, tuple[Editor, int]] = {}  # by ΔT, with the number of batches applied

    def add_venues(self, lat: ArrayLike, lon: ArrayLike) -> None:
        """They are numbered on from `venues`."""
        with self.lock:
            first, self.venues = self.venues, self.venues + np.size(lat)
            self._positions = [grown(column, self.venues) for column in self._positions]
            self.place_kinds, self.visitor_counts = (
                np.pad(column, (0, self.venues - first)) for column in (self.place_kinds, self.visitor_counts)
            )
            self.move_venues(np.arange(first, self.venues), lat, lon)

    def move_venues(self, venues: ArrayLike, lat: ArrayLike, lon: ArrayLike) -> None:
        with self.lock:
            if not np.size(venues):
                return
            self._unindexed = np.union1d(self._unindexed, venues)
            if self._positions[0] is self.network.lat:
                self._positions = [column.copy() for column in self._positions]
            for column, new in zip(self._positions, (lat, lon, to_points(lat, lon)), strict=True):
                column[np.asarray(venues, np.int64)] = new

    def categorise(self, venues: ArrayLike, venue: ArrayLike, names: Sequence[str]) -> None:
        """The categories of `venues` become those of the (venue, name) pairs. A name may be new."""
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
        """Pairs in either direction. One that is known already changes nothing."""
        with self.lock:
            one, other = self._admit(person), self._admit(friend)
            one, other = one[one != other], other[one != other]
            self._friends.count(np.r_[one, other], np.r_[other, one], np.ones(2 * len(one)))

    def add_checkins(self, person: ArrayLike, venue: ArrayLike, time: ArrayLike) -> None:
        """In import order, with no duplicates. A late check-in takes its place in time."""
        venue, time = np.asarray(venue, np.int64), np.asarray(time, np.int64)
        with self.lock:
            if not np.shape(person) == venue.shape == time.shape or ((venue < 0) | (venue >= self.venues)).any():
                raise Refusal("Each live check-in needs a person, a time and a known venue. Add new venues first.")
            people = self._admit(person)
            self._trails.reserve(people)
            with self._recounting_visitors(people):
                self._record(_insert_checkins(self._trails.rows, people, venue, time), people)
            if len(time):
                self._checkins_by_day.update((time // SECONDS_PER_DAY).tolist())
                self._period = period_in_seconds(*np.array(sorted(self._checkins_by_day.items())).T)

    def remove_people(self, people: ArrayLike) -> None:
        """Forget their check-ins, and the transitions that these made."""
        with self.lock:
            people = np.unique(self._admit(people))
            self._trails.reserve(people)
            checkins = int(self._trails.rows.spans[people, LENGTH].sum())
            with self._recounting_visitors(people):
                self._record(_empty_trails(self._trails.rows, people, checkins), people)

    def scene(self) -> Scene:
        lat, lon, points = (column[: self.venues] for column in self._positions)
        people = self._trails.rows, self._friends.rows, self._homes[: self.people]
        unindexed = self._unindexed[np.argsort(-self.visitor_counts[self._unindexed], kind="stable")]
        return Scene(*people, lat, lon, points, unindexed, self._period)

    def transitions(self, graph: TransitionGraph) -> Rows:
        """The network's graph, brought up to date with the steps that it has not yet seen (Algorithm 1).

        Whoever asks sees to it that `lock` is held, by their own thread or by the one that they work for.
        """
        with self._graphs_lock:
            editor, applied = self._graphs.get(graph.max_gap) or (Editor(Rows.of_matrix(graph.counts)), 0)
            if applied < len(self._steps):
                steps = np.concatenate(self._steps[applied:])
                steps = steps[steps[:, GAP] <= graph.max_gap]
                editor.count(steps[:, ORIGIN], steps[:, DESTINATION], steps[:, CHANGE])
            self._graphs[graph.max_gap] = editor, len(self._steps)
            return editor.rows

    def _admit(self, people: ArrayLike) -> np.ndarray:
        people = np.asarray(people, np.int64)
        if (people < 0).any():
            raise Refusal("People are numbered from 0.")
        count = max(self.people, int(people.max(initial=-1)) + 1)
        self._homes = grown(self._homes, count)
        self._homes[self.people : count] = -1
        self.people = count
        return people

    @contextmanager
    def _recounting_visitors(self, people: np.ndarray) -> Iterator[None]:
        """Keep `visitor_counts` true across a change to these people's trails."""
        people = np.unique(people)
        _change_visitor_counts(self._trails.rows, people, -1, self.visitor_counts)
        yield
        _change_visitor_counts(self._trails.rows, people, 1, self.visitor_counts)

    def _record(self, steps: np.ndarray, people: np.ndarray) -> None:
        if len(steps):
            self._steps.append(steps.copy())  # lets go of the kernel's larger buffer
        people = np.unique(people)
        self._homes[people] = find_homes(self._trails.rows, people, self.venues)


@helper
def _note(steps: np.ndarray, count: int, trail: np.ndarray, times: np.ndarray, a: int, b: int, change: int) -> int:
    """Log the step from position `a` of a trail to position `b`, if both exist. Returns the new count."""
    if a < 0 or b >= len(trail):
        return count
    steps[count, ORIGIN], steps[count, DESTINATION] = trail[a], trail[b]
    steps[count, GAP], steps[count, CHANGE] = times[b] - times[a], change
    return count + 1


@kernel
def _insert_checkins(trails: Rows, people: np.ndarray, venues: np.ndarray, moments: np.ndarray) -> np.ndarray:
    steps, count = np.empty((3 * len(people), 4), np.int64), np.int64(0)
    for index, person in enumerate(people):
        _, times = row(trails, person)
        position = len(times)
        while position and times[position - 1] > moments[index]:
            position -= 1
        insert(trails, person, position, venues[index], moments[index])
        trail, times = row(trails, person)
        # A late check-in splits one step into two.
        for a, b, change in ((-1, 1, -1), (-1, 0, 1), (0, 1, 1)):
            count = _note(steps, count, trail, times, position + a, position + b, change)
    return steps[:count]


@kernel
def _change_visitor_counts(trails: Rows, people: np.ndarray, change: int, counts: np.ndarray) -> None:
    counted_for = np.zeros(len(counts), np.int32)  # by venue, a position in `people`, plus 1
    for at, person in enumerate(people):
        for venue in row(trails, person)[0]:
            if counted_for[venue] != at + 1:
                counted_for[venue] = at + 1
                counts[venue] += change


@kernel
def _empty_trails(trails: Rows, people: np.ndarray, checkins: int) -> np.ndarray:
    steps, count = np.empty((checkins, 4), np.int64), np.int64(0)
    for person in people:
        trail, times = row(trails, person)
        for position in range(len(trail)):
            count = _note(steps, count, trail, times, position, position + 1, np.int64(-1))
        trails.spans[person, LENGTH] = 0
    return steps[:count]
