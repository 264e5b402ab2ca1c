"""What people and venues have been like lately, and how a person stands to a site. Nothing here involves a seed."""

import math
from dataclasses import dataclass

import numpy as np

from locpromo.engine import activity
from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km, squared_chords
from locpromo.engine.influence.lags import MEMORY
from locpromo.engine.influence.sites import UNKNOWN, Outings, Site
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.records import as_columns, record_type
from locpromo.engine.sparse import row_numbers
from locpromo.engine.store import stored

Columns = dict[str, np.ndarray]

PERSON_COLUMNS = (
    *("idle_days", "tenure_days", "places", "places_lately", "friends", "days_out", "new_share", "trend"),
    *("new_places_7d", "new_places_30d", "new_places_120d", "usual_crowd", "travel_share"),
)
VENUE_COLUMNS = (
    *("visitors", "venue_days", "checkins_30d", "loyalty", "tourist_share"),
    *("newcomers_7d", "newcomers_30d", "newcomers_120d"),
)
RANGES = record_type("nearest_km", "nearest_lately_km", "within_300m", "within_3km", "share_30km")
CIRCLES = record_type("friends_been", "friends_been_lately", "same_haunts")
SAMPLED_VISITORS = 100
NOWHERE_KM = 20_000.0
AWAY_KM = 100
LOCAL_KM = 60  # each place further off would add less than a 100,000th to "within_3km"


@stored("influence.habits", people=PERSON_COLUMNS, venues=VENUE_COLUMNS)
@dataclass(frozen=True, eq=False)
class Habits:
    network: Network
    recency: np.ndarray  # for each entry of `network.visits`, from 1 now toward 0
    last_point: np.ndarray  # (people, 3) of the latest check-in
    home_point: np.ndarray  # (people, 3) of the place most visited of late
    people: Columns  # each (people,)
    venues: Columns  # each (venues,); all are 0 for a venue with no visitor

    def ranges(self, outings: Outings) -> Columns:
        """How near each person's own places are to the site."""
        visits, sites = self.network.visits, outings.sites
        history = visits.indptr, visits.indices, self.recency, self.network.points
        table = np.zeros(len(outings), RANGES)

        def work(start: int, stop: int) -> None:
            _ranges(*history, outings.people[start:stop], outings.site[start:stop], sites.points, table[start:stop])

        in_blocks(work, len(outings), 50_000)
        return as_columns(table)

    def nearness(self, site: Site) -> Columns:
        """Three of `ranges` for everyone, which is quick because only locals need the kernels."""
        visits = self.network.visits
        nearest = _nearest_km(visits.indptr, visits.indices, squared_chords(self.network.points, site.points[0]))
        local, columns = np.flatnonzero(nearest < LOCAL_KM), {"nearest_km": nearest}
        exact = self.ranges(Outings.to_site(site, local))
        for name in ("within_300m", "within_3km"):
            columns[name] = np.zeros_like(nearest)
            columns[name][local] = exact[name]
        return columns

    def distances(self, outings: Outings) -> Columns:
        points = outings.sites.points[outings.site]
        return {
            "last_km": distances_km(self.last_point[outings.people], points),
            "home_km": distances_km(self.home_point[outings.people], points),
        }

    def circles(self, outings: Outings) -> Columns:
        """How each person is linked to the site's visitors, as a friend or by going to the same places."""
        network, order = self.network, np.argsort(outings.site, kind="stable")
        table = np.zeros(len(outings), CIRCLES)
        lists = [array for m in (network.friends, network.visits, network.visitors) for array in (m.indptr, m.indices)]
        asked = self.recency, outings.people, outings.venues
        in_blocks(lambda start, stop: _circles(*lists, *asked, order[start:stop], table), len(order), 50_000)
        return as_columns(table)


def measure_habits(training: Training) -> Habits:
    network = training.network
    person, venue = row_numbers(network.visits), network.visits.indices
    first_age, recency = network.age(network.time[network.first_checkins]), activity.visit_recency(network, MEMORY)
    age = network.age(network.time)
    active = network.active
    earliest, latest = network.trail_start[:-1][active], network.trail_start[1:][active] - 1
    idle, tenure, last_point = np.zeros(network.people), np.zeros(network.people), np.zeros((network.people, 3))
    idle[active], tenure[active] = age[latest] / SECONDS_PER_DAY, age[earliest] / SECONDS_PER_DAY
    last_point[active] = network.points[network.venue[latest]]
    new_day = np.diff(age // SECONDS_PER_DAY, prepend=0) != 0
    new_day[earliest] = True

    people = {
        "idle_days": idle,
        "tenure_days": tenure,
        "places": np.diff(network.visits.indptr),
        "places_lately": np.bincount(person, recency, network.people),
        "friends": np.diff(network.friends.indptr),
        "days_out": np.bincount(
            network.person[new_day], np.exp(-age[new_day] / (14 * SECONDS_PER_DAY)), network.people
        ),
    }
    venues = {"visitors": np.diff(network.visitors.indptr), "venue_days": np.zeros(network.venues)}
    np.maximum.at(venues["venue_days"], venue, first_age / SECONDS_PER_DAY)
    for days in (7, 30, 120):
        novelty = np.exp(-first_age / (days * SECONDS_PER_DAY))
        people[f"new_places_{days}d"] = np.bincount(person, novelty, network.people)
        venues[f"newcomers_{days}d"] = np.bincount(venue, novelty, network.venues)
    lately = np.exp(-age / (30 * SECONDS_PER_DAY))
    venues["checkins_30d"] = np.bincount(network.venue, lately, network.venues)
    venues["loyalty"] = network.visitors.sum(axis=1) / (venues["visitors"] + 1)
    people["new_share"] = (people["new_places_30d"] + 0.5) / (np.bincount(network.person, lately, network.people) + 1)
    people["trend"] = (people["new_places_30d"] + 0.25) / (people["new_places_120d"] + 1)
    log_crowds = np.bincount(person, np.log(venues["visitors"][venue]), network.people)
    people["usual_crowd"] = np.exp(log_crowds / (people["places"] + 1))
    home_point = network.points[activity.find_homes(network, memory=MEMORY)]
    away = distances_km(network.points[venue], home_point[person]) > AWAY_KM
    trips, outings = (np.bincount(person, (recency + 0.1) * kind, network.people) for kind in (away, 1))
    people["travel_share"] = (trips + 0.1) / (outings + 1)
    venues["tourist_share"] = np.bincount(venue, away, network.venues) / (venues["visitors"] + 1)
    people, venues = {name: people[name] for name in PERSON_COLUMNS}, {name: venues[name] for name in VENUE_COLUMNS}
    return Habits(network, recency.astype(np.float32), last_point, home_point, compact(people), compact(venues))


def compact(columns: Columns) -> Columns:
    return {name: values.astype(np.float32) for name, values in columns.items()}


def pick(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


@kernel
def _nearest_km(start: np.ndarray, venues: np.ndarray, squares: np.ndarray) -> np.ndarray:
    nearest = np.empty(len(start) - 1, np.float32)
    for person in range(len(nearest)):
        least = np.float32(NOWHERE_KM**2)
        for venue in venues[start[person] : start[person + 1]]:
            least = min(least, squares[venue])
        nearest[person] = math.sqrt(least)
    return nearest


@kernel
def _ranges(
    start: np.ndarray,
    venues: np.ndarray,
    recency: np.ndarray,
    points: np.ndarray,
    people: np.ndarray,
    site: np.ndarray,
    site_points: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill (outings,) RANGES. Distances are chords, and the kernel is 1 / (1 + (d/h)²)², which needs no exponential."""
    for i in range(len(people)):
        x, y, z = site_points[site[i], 0], site_points[site[i], 1], site_points[site[i], 2]
        nearest = nearest_lately = NOWHERE_KM**2
        block = district = city = everywhere = 0.0
        for entry in range(start[people[i]], start[people[i] + 1]):
            venue, weight = venues[entry], recency[entry] + 0.02
            square = (points[venue, 0] - x) ** 2 + (points[venue, 1] - y) ** 2 + (points[venue, 2] - z) ** 2
            nearest = min(nearest, square)
            if weight > 0.6:
                nearest_lately = min(nearest_lately, square)
            block += weight / (1 + square * (1 / 0.3**2)) ** 2
            district += weight / (1 + square * (1 / 3.0**2)) ** 2
            city += weight / (1 + square * (1 / 30.0**2)) ** 2
            everywhere += weight
        row = table[i]
        row.nearest_km, row.nearest_lately_km = math.sqrt(nearest), math.sqrt(nearest_lately)
        row.within_300m, row.within_3km, row.share_30km = block, district, city / (everywhere + 1e-9)


@kernel
def _circles(
    friend_start: np.ndarray,
    friends: np.ndarray,
    visit_start: np.ndarray,
    visited: np.ndarray,
    visitor_start: np.ndarray,
    visitors: np.ndarray,
    recency: np.ndarray,
    people: np.ndarray,
    venues: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill (outings,) CIRCLES, taking the outings one venue at a time."""
    been_at = np.zeros(len(friend_start), np.int32)  # the venue, plus 1, for which `been_lately` holds
    been_lately = np.zeros(len(friend_start), np.float32)
    linked_at = np.zeros(len(visitor_start), np.int32)  # likewise for `link`
    link = np.zeros(len(visitor_start), np.float32)  # the chance that a visitor's random place is this one
    current = UNKNOWN
    for i in order:
        venue, person = venues[i], people[i]
        if venue == UNKNOWN:
            continue
        if venue != current:
            current, count = venue, visitor_start[venue + 1] - visitor_start[venue]
            step = count // SAMPLED_VISITORS + 1
            for number in range(count):
                visitor = visitors[visitor_start[venue] + number]
                first, end = visit_start[visitor], visit_start[visitor + 1]
                been_at[visitor] = venue + 1
                been_lately[visitor] = recency[first + np.searchsorted(visited[first:end], venue)]
                if number % step == 0:
                    for entry in range(first, end):
                        other = visited[entry]
                        if linked_at[other] != venue + 1:
                            linked_at[other], link[other] = venue + 1, 0
                        link[other] += step / (end - first)
        for edge in range(friend_start[person], friend_start[person + 1]):
            if been_at[friends[edge]] == venue + 1:
                table[i].friends_been += 1
                table[i].friends_been_lately += been_lately[friends[edge]]
        for entry in range(visit_start[person], visit_start[person + 1]):
            other = visited[entry]
            if linked_at[other] == venue + 1:
                crowd = visitor_start[other + 1] - visitor_start[other]
                table[i].same_haunts += (recency[entry] + 0.1) * link[other] / crowd
