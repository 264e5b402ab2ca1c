"""What people and venues have been like lately, and how a person stands to a site. Nothing here involves a seed."""

import math

import numpy as np

from locpromo.engine.activity import find_homes, popularity, recency, visit_recency
from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km, nearest_chords, squared_chord
from locpromo.engine.influence.edge_statistics import MEMORY_SECONDS, OLD_VISIT_WEIGHT
from locpromo.engine.influence.sites import UNKNOWN, PairArrays, PersonSitePairs, Site
from locpromo.engine.kernels import in_blocks, kernel
from locpromo.engine.network import SECONDS_PER_DAY, Network, NetworkArrays
from locpromo.engine.records import Columns, as_columns, as_float32, record_type
from locpromo.engine.sparse import Csr
from locpromo.engine.store import stored

# A number of days in a name is the memory of the `recency` that the count is weighted by.
PERSON_COLUMNS = (
    *("idle_days", "tenure_days", "places", "places_lately", "friends", "days_out", "new_share", "trend"),
    *("new_places_7d", "new_places_30d", "new_places_120d", "usual_popularity", "travel_share"),
)
VENUE_COLUMNS = (
    *("visitors", "venue_days", "checkins_30d", "loyalty", "tourist_share"),
    *("newcomers_7d", "newcomers_30d", "newcomers_120d"),
)
PROXIMITY = record_type("nearest_km", "nearest_lately_km", "within_300m", "within_3km", "share_30km")
VISITOR_LINKS = record_type("friends_been", "friends_been_lately", "covisitation")
SAMPLED_VISITORS = 100
NOWHERE_KM = 20_000.0
AWAY_KM = 100
LOCAL_KM = 60  # each place further off would add less than a 100,000th to "within_3km"
OLD_PLACE_WEIGHT, LATELY_WEIGHT = 0.02, 0.6  # in PROXIMITY: added to a place's recency, and the sum that is "lately"
PRIOR_NEW_SHARE, PRIOR_TREND, PRIOR_TRAVEL_SHARE = 0.5, 0.25, 0.1  # each counts as much as one visit


@stored("influence.activity-features", people=PERSON_COLUMNS, venues=VENUE_COLUMNS)
class ActivityFeatures:
    """Named float32 columns about each person and venue, and the means to make more for a person at a site."""

    network: Network
    recency: np.ndarray  # for each entry of `network.visits`, from 1 now toward 0
    last_point: np.ndarray  # (people, 3) of the latest check-in
    home_point: np.ndarray  # (people, 3) of the place most visited of late
    people: Columns  # each (people,)
    venues: Columns  # each (venues,); all are 0 for a venue with no visitor

    def proximity(self, pairs: PersonSitePairs) -> Columns:
        """Measure how near each person's own places are to the site, as (pairs,) columns of PROXIMITY."""
        table, history = np.zeros(len(pairs), PROXIMITY), (self.network.arrays, self.recency)
        in_blocks(lambda a, b: _proximity(*history, pairs.arrays(a, b), table[a:b]), len(pairs), 50_000)
        return as_columns(table)

    def proximity_of_everyone(self, site: Site) -> Columns:
        """Measure three columns of `proximity` for all people, quickly: only locals need more than their nearest."""
        chords = nearest_chords(Csr.of(self.network.visits), self.network.points, site.points, 0)
        nearest = np.minimum(chords, NOWHERE_KM).astype(np.float32)
        local, columns = np.flatnonzero(nearest < LOCAL_KM), {"nearest_km": nearest}
        exact = self.proximity(PersonSitePairs.to_site(site, local))
        for name in ("within_300m", "within_3km"):
            columns[name] = np.zeros_like(nearest)
            columns[name][local] = exact[name]
        return columns

    def distances(self, pairs: PersonSitePairs) -> Columns:
        """Measure how far the site is from each person's latest check-in and from their home, as (pairs,) columns."""
        return {
            "last_km": distances_km(self.last_point[pairs.people], pairs.points),
            "home_km": distances_km(self.home_point[pairs.people], pairs.points),
        }

    def links_to_visitors(self, pairs: PersonSitePairs) -> Columns:
        """Count each person's friends among the site's visitors, and the places that they share with its visitors."""
        table, order = np.zeros(len(pairs), VISITOR_LINKS), np.argsort(pairs.site, kind="stable")
        known = self.network.arrays, self.recency, pairs.arrays(0, len(pairs))
        in_blocks(lambda start, stop: _links_to_visitors(*known, order[start:stop], table), len(order), 50_000)
        return as_columns(table)


def measure_activity(training: Training) -> ActivityFeatures:
    """Work out PERSON_COLUMNS and VENUE_COLUMNS as of the network's `now`."""
    network, active = training.network, training.network.active
    person, venue = network.visits.tocoo(copy=False).coords
    age, first_age = network.age(network.time), network.age(network.time[network.first_checkins])
    last_recency = visit_recency(network, MEMORY_SECONDS)
    earliest, latest = network.trail_start[:-1][active], network.trail_start[1:][active] - 1
    idle, tenure, last_point = np.zeros(network.people), np.zeros(network.people), np.zeros((network.people, 3))
    idle[active], tenure[active] = age[latest] / SECONDS_PER_DAY, age[earliest] / SECONDS_PER_DAY
    last_point[active] = network.points[network.venue[latest]]
    # Days are counted back from `now`. Local dates gave no better AUC, and slightly worse average precision.
    new_day = np.diff(age // SECONDS_PER_DAY, prepend=0) != 0
    new_day[earliest] = True

    people = {
        "idle_days": idle,
        "tenure_days": tenure,
        "places": np.diff(network.visits.indptr),
        "places_lately": np.bincount(person, last_recency, network.people),
        "friends": np.diff(network.friends.indptr),
        "days_out": np.bincount(network.person[new_day], recency(age[new_day], 14 * SECONDS_PER_DAY), network.people),
    }
    venues = {"visitors": network.visitor_counts, "venue_days": np.zeros(network.venues)}
    np.maximum.at(venues["venue_days"], venue, first_age / SECONDS_PER_DAY)
    for days in (7, 30, 120):
        people[f"new_places_{days}d"] = np.bincount(person, recency(first_age, days * SECONDS_PER_DAY), network.people)
        venues[f"newcomers_{days}d"] = popularity(network, days * SECONDS_PER_DAY, newcomers=True)
    lately = recency(age, 30 * SECONDS_PER_DAY)
    venues["checkins_30d"] = np.bincount(network.venue, lately, network.venues)
    venues["loyalty"] = network.visitors.sum(axis=1) / (venues["visitors"] + 1)
    checkins_30d = np.bincount(network.person, lately, network.people)
    people["new_share"] = (people["new_places_30d"] + PRIOR_NEW_SHARE) / (checkins_30d + 1)
    people["trend"] = (people["new_places_30d"] + PRIOR_TREND) / (people["new_places_120d"] + 1)
    log_popularity = np.bincount(person, np.log(venues["visitors"][venue]), network.people)
    people["usual_popularity"] = np.exp(log_popularity / (people["places"] + 1))
    home_point = network.points[find_homes(network, memory=MEMORY_SECONDS)]
    away, weight = distances_km(network.points[venue], home_point[person]) > AWAY_KM, last_recency + OLD_VISIT_WEIGHT
    trips = np.bincount(person[away], weight[away], network.people)
    people["travel_share"] = (trips + PRIOR_TRAVEL_SHARE) / (np.bincount(person, weight, network.people) + 1)
    venues["tourist_share"] = np.bincount(venue, away, network.venues) / (venues["visitors"] + 1)
    people, venues = {name: people[name] for name in PERSON_COLUMNS}, {name: venues[name] for name in VENUE_COLUMNS}
    points = last_point, home_point
    return ActivityFeatures(network, last_recency.astype(np.float32), *points, as_float32(people), as_float32(venues))


@kernel
def _proximity(network: NetworkArrays, visit_weights: np.ndarray, pairs: PairArrays, table: np.ndarray) -> None:
    """Fill (pairs,) records of PROXIMITY, given the recency of each entry of `visits`.

    Distances are chords. A place d km away counts 1 / (1 + (d/h)²)² toward "within h", which needs no exponential.
    """
    visits = network.visits
    for i, person in enumerate(pairs.people):
        nearest = nearest_lately = NOWHERE_KM**2
        block = district = city = everywhere = 0.0
        for entry in range(visits.indptr[person], visits.indptr[person + 1]):
            weight = visit_weights[entry] + OLD_PLACE_WEIGHT
            square = squared_chord(network.points, visits.indices[entry], pairs.site_points, pairs.site[i])
            nearest = min(nearest, square)
            if weight > LATELY_WEIGHT:
                nearest_lately = min(nearest_lately, square)
            block += weight / (1 + square * (1 / 0.3**2)) ** 2
            district += weight / (1 + square * (1 / 3.0**2)) ** 2
            city += weight / (1 + square * (1 / 30.0**2)) ** 2
            everywhere += weight
        row = table[i]
        row.nearest_km, row.nearest_lately_km = math.sqrt(nearest), math.sqrt(nearest_lately)
        row.within_300m, row.within_3km, row.share_30km = block, district, city / (everywhere + 1e-9)


@kernel
def _links_to_visitors(
    network: NetworkArrays, visit_weights: np.ndarray, pairs: PairArrays, order: np.ndarray, table: np.ndarray
) -> None:
    """Fill the rows in `order`, which is by site, of (pairs,) records of VISITOR_LINKS. Weights are as `_proximity`."""
    friends, visits, visitors = network.friends, network.visits, network.visitors
    been_at = np.zeros(len(friends.indptr), np.int32)  # by person: the venue, plus 1, for which `been_lately` holds
    been_lately = np.zeros(len(friends.indptr), np.float32)
    linked_at = np.zeros(len(visitors.indptr), np.int32)  # by venue: likewise for `link`
    link = np.zeros(len(visitors.indptr), np.float32)  # the chance that a visitor's random place is this one
    current = UNKNOWN
    for i in order:
        venue, person = pairs.site_venues[pairs.site[i]], pairs.people[i]
        if venue == UNKNOWN:
            continue
        if venue != current:
            current, count = venue, visitors.indptr[venue + 1] - visitors.indptr[venue]
            step = count // SAMPLED_VISITORS + 1
            for number in range(count):
                visitor = visitors.indices[visitors.indptr[venue] + number]
                first, end = visits.indptr[visitor], visits.indptr[visitor + 1]
                been_at[visitor] = venue + 1
                been_lately[visitor] = visit_weights[first + np.searchsorted(visits.indices[first:end], venue)]
                if number % step == 0:
                    for entry in range(first, end):
                        other = visits.indices[entry]
                        if linked_at[other] != venue + 1:
                            linked_at[other], link[other] = venue + 1, 0
                        link[other] += step / (end - first)
        for edge in range(friends.indptr[person], friends.indptr[person + 1]):
            if been_at[friends.indices[edge]] == venue + 1:
                table[i].friends_been += 1
                table[i].friends_been_lately += been_lately[friends.indices[edge]]
        for entry in range(visits.indptr[person], visits.indptr[person + 1]):
            other = visits.indices[entry]
            if linked_at[other] == venue + 1:
                its_visitors = visitors.indptr[other + 1] - visitors.indptr[other]
                table[i].covisitation += (visit_weights[entry] + OLD_VISIT_WEIGHT) * link[other] / its_visitors
