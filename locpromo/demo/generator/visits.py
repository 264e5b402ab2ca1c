"""A year of check-ins in a generated city. Times are local seconds since the first midnight."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from locpromo.demo.generator.catalogue import KINDS
from locpromo.demo.generator.city import City
from locpromo.demo.generator.people import People, draw_columns, draw_sorted, draw_within

DAYS_IN_YEAR, SECONDS_PER_DAY, SECONDS_PER_HOUR = 365, 86400, 3600
FAVOURITES_EACH = 6


class GeneratedVisits(NamedTuple):
    """Check-ins, as three (visits,) arrays."""

    person: np.ndarray
    venue: np.ndarray
    time: np.ndarray

    def take(self, rows: np.ndarray) -> "GeneratedVisits":
        """Select rows, by position or by mask."""
        return GeneratedVisits(*(column[rows] for column in self))


def _joined(*parts: GeneratedVisits) -> GeneratedVisits:
    return GeneratedVisits(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class VisitGenerator:
    """Draws a year of one city's check-ins."""

    random: np.random.Generator
    city: City
    people: People
    friendships: np.ndarray
    first_weekday: int  # 0 is Monday

    def visits(self, count: int) -> GeneratedVisits:
        """Draw about `count` check-ins. Those that follow others can fall after the year's end."""
        if not len(self.friendships):
            return self._outings(count)
        visits = self._outings(count * 60 // 100 + 1)
        visits = _joined(visits, self._onward(visits, count * 10 // 100))
        followers = self._followers(visits, count * 16 // 100)
        second_hand = self._followers(followers, count * 3 // 100)
        return _joined(visits, self._companions(visits, count * 11 // 100), followers, second_hand)

    def _outings(self, count: int) -> GeneratedVisits:
        """Draw people's own ideas: one of their favourites, or somewhere to their taste."""
        size = len(self.people.activity)
        person = np.r_[
            np.arange(min(size, count)), draw_sorted(self.random, self.people.activity, max(count - size, 0))
        ]
        favourites = self._choose(np.repeat(np.arange(size), FAVOURITES_EACH)).reshape(size, FAVOURITES_EACH)
        venue = favourites[person, (FAVOURITES_EACH * self.random.random(count) ** 2).astype(int)]
        exploring = self.random.random(count) < self.random.beta(4, 3, size)[person]
        venue[exploring] = self._choose(person[exploring])
        joined = np.maximum(self.random.uniform(-2, 0.8, size), 0) * DAYS_IN_YEAR  # most were there from the start
        return GeneratedVisits(person, venue, self._time_near(self.random.uniform(joined[person], DAYS_IN_YEAR), venue))

    def _choose(self, person: np.ndarray) -> np.ndarray:
        base = np.where(self.random.random(len(person)) < 0.7, self.people.home[person], self.people.work[person])
        districts = self.city.districts
        lure = np.exp(-np.abs(districts[:, None] - districts) / 0.8) * np.where(districts == 0, 3, 1)
        district = draw_columns(self.random, base, lure)
        return self._venue_in(district, draw_columns(self.random, person, self.people.taste))

    def _venue_in(self, district: np.ndarray, kind: np.ndarray) -> np.ndarray:
        city, districts = self.city, len(self.city.districts)
        return draw_within(self.random, kind * districts + district, city.kind * districts + city.district, city.appeal)

    def _time_near(self, day: np.ndarray, venue: np.ndarray) -> np.ndarray:
        """Draw a time within the week around each day, at the weekdays and hours that suit the venue."""
        kind = self.city.kind[venue]
        # Evening places fill on Friday and Saturday, and the rest on Saturday and Sunday.
        weekends = [(4, 5) if np.mean(k.hours) > 17 else (5, 6) for k in KINDS]
        week = np.where([np.isin(range(7), days) for days in weekends], [[k.weekend] for k in KINDS], 1.0)
        day = day.astype(int)
        day += (draw_columns(self.random, kind, week) - day - self.first_weekday + 3) % 7 - 3
        peaks = np.array([np.resize(k.hours, 12) for k in KINDS])
        hour = self.random.normal(peaks[kind, self.random.integers(12, size=len(kind))], 0.75)
        return day * SECONDS_PER_DAY + (hour * SECONDS_PER_HOUR).astype(int)

    def _onward(self, visits: GeneratedVisits, count: int) -> GeneratedVisits:
        """Draw next stops nearby: a bar after dinner, or a café after the gym."""
        names = [kind.category for kind in KINDS]
        then = np.array([names.index(kind.then) if kind.then else -1 for kind in KINDS])[self.city.kind]
        person, venue, time = visits.take(draw_sorted(self.random, (then[visits.venue] >= 0) + 1e-9, count))
        kind = np.maximum(then[venue], 0)
        # A venue's guests mostly go on to the same few places.
        usual = self._venue_in(np.tile(self.city.district, 2), np.tile(np.maximum(then, 0), 2))
        habit = usual[venue + len(then) * self.random.integers(2, size=count)]
        onward = np.where(self.random.random(count) < 0.7, habit, self._venue_in(self.city.district[venue], kind))
        time = time + self.random.integers(SECONDS_PER_HOUR * 3 // 4, 2 * SECONDS_PER_HOUR, count)
        opens = np.array([min(kind.hours) - 2 for kind in KINDS])[self.city.kind[onward]]
        closes = np.array([max(kind.hours) + 3 for kind in KINDS])[self.city.kind[onward]]
        is_open = (time / SECONDS_PER_HOUR - opens) % 24 < closes - opens
        return GeneratedVisits(person, onward, time).take(is_open & (onward != venue))

    def _friends_of(
        self, visits: GeneratedVisits, eagerness: np.ndarray, count: int, closeness: float
    ) -> GeneratedVisits:
        """Draw `count` of the visits, each in the name of one of the visitor's friends, the close ones more often."""
        one, other = np.concatenate([self.friendships, self.friendships[:, ::-1]]).T
        friend_group = self.people.friend_group
        strength = np.where(friend_group[one] == friend_group[other], closeness, 1) * self.people.activity[other] ** 0.7
        strength *= self.random.gamma(1, 1, len(one))
        weight = (eagerness * np.bincount(one, strength, len(friend_group)) ** 0.7)[visits.person]
        person, venue, time = visits.take(draw_sorted(self.random, weight, count) if weight.any() else np.arange(0))
        return GeneratedVisits(other[draw_within(self.random, person, one, strength)], venue, time)

    def _companions(self, visits: GeneratedVisits, count: int) -> GeneratedVisits:
        person, venue, time = self._friends_of(visits, 1 / np.sqrt(self.people.activity), count, closeness=12)
        return GeneratedVisits(person, venue, time + self.random.integers(-300, 900, len(time)))

    def _followers(self, visits: GeneratedVisits, count: int) -> GeneratedVisits:
        """Draw friends who try a venue days later: more often if it is good, near their home and to their taste."""
        person, venue, time = self._friends_of(visits, self.people.influence, 3 * count, closeness=2)
        city, people = self.city, self.people
        distance = np.abs(city.districts[people.home[person]] - city.position[venue])
        keenness = np.log(people.taste[person, city.kind[venue]] * np.sqrt(city.appeal[venue])) - distance / 2
        keen = np.argsort(-keenness - self.random.gumbel(size=len(time)))[:count]
        person, venue, time = person[keen], venue[keen], time[keen]
        later = self._time_near(time / SECONDS_PER_DAY + self.random.exponential(8, len(time)), venue)
        return GeneratedVisits(
            person, venue, np.where(later < time + SECONDS_PER_DAY / 2, later + 7 * SECONDS_PER_DAY, later)
        )
