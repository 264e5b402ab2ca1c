"""The ranker's inputs, for the person whose places begin the accumulator."""

import math
from typing import NamedTuple

import numpy as np

from locpromo.engine.activity import recency
from locpromo.engine.kernels import kernel
from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.recommend.accumulator import SparseAccumulator, enter
from locpromo.engine.recommend.factors import LORE_COLUMNS, SEQUENCE, SOCIAL, closeness, footprint, km_between
from locpromo.engine.recommend.learned.venues import VENUE_BLOCK
from locpromo.engine.recommend.network_view import NetworkView
from locpromo.engine.recommend.query import CompiledQuery
from locpromo.engine.recommend.sparse_rows import SparseRows, keys_of, row
from locpromo.engine.records import column_names, record_type

PERSON_BLOCK = record_type("places", "checkins", "away_days", "span_days", "pace", "friend_count", "mainstream")
PAIR_BLOCK = record_type(
    *("sequence", "social", "geography"),  # LORE's factors
    *("friends", "friends_alike", "friends_lately", "covisit", "covisit_lately", "covisit_lift"),
    *("category_share", "category_lift", "activity_gap"),
)
MAP_BLOCK = record_type(
    *("within_block", "within_district", "within_region"),
    *("lately_block", "lately_district", "lately_region"),
    *("stay_block", "stay_district", "stay_region"),
    *("nearest_km", "home_km", "latest_km", "local_standing"),
)
FEATURE_ROW = np.dtype([("person", PERSON_BLOCK), ("pair", PAIR_BLOCK), ("map", MAP_BLOCK), ("venue", VENUE_BLOCK)])
FEATURES, MAP_FEATURES = column_names(FEATURE_ROW), column_names(MAP_BLOCK)
BLOCK, DISTRICT, REGION = range(3)
SCALES_KM = (0.3, 3.0, 30.0)  # of those three

# The accumulator's columns after LORE's, and how many there are in all.
RECENCY, STAY, FRIENDS, FRIENDS_ALIKE, FRIENDS_LATELY, COVISIT, COVISIT_LATELY, COUNTED_FOR, PICKED, COLUMNS = range(
    LORE_COLUMNS, LORE_COLUMNS + 10
)
RECENT_PLACES = 200  # older places are left out of the costlier features
MEMORY_SECONDS = 30 * SECONDS_PER_DAY  # of a person's own check-ins
MAX_STAY_SECONDS = 3 * SECONDS_PER_DAY
FRIEND_HALF_WEIGHT_SECONDS = 20 * SECONDS_PER_DAY  # a friend's visit counts half at this age
PRIOR_SHARED_PLACES, PRIOR_FRIEND_PLACES = 0.3, 3  # smooth the cosine between a person's places and a friend's
SHARE_FLOOR = 1e-4  # per thousand; keeps the log and the lift of an unvisited venue finite


class VenueStatistics(NamedTuple):
    """What training found out about venues, as kernels read it."""

    profiles: np.ndarray  # (venues + 1,) records of VENUE_BLOCK; the last stands for a venue added since
    category_shares: np.ndarray  # (categories,) of first visits
    covisitation: SparseRows  # venues × venues


@kernel
def add_covisitation(
    accumulator: SparseAccumulator, trail: np.ndarray, times: np.ndarray, covisitation: SparseRows
) -> None:
    """Add the recent places' rows of `covisitation` to COVISIT and COVISIT_LATELY, from a (check-ins,) trail.

    On the way, weigh each of those places by RECENCY, and by STAY: the time that led up to its check-ins.
    """
    sums, recent, total = accumulator.sums, min(accumulator.visited[0], RECENT_PLACES), 0.0
    for at, venue in enumerate(trail):
        place = accumulator.slots[venue] - 1
        sums[place, RECENCY] += recency(times[-1] - times[at], MEMORY_SECONDS)
        sums[place, STAY] += min(times[at] - times[at - 1] + 1, MAX_STAY_SECONDS) if at else MAX_STAY_SECONDS
    stayed = 0.0
    for place in range(recent):
        total += math.sqrt(sums[place, RECENCY])
        stayed += sums[place, STAY]
    for place in range(recent):
        lately = sums[place, RECENCY] = math.sqrt(sums[place, RECENCY]) / total
        sums[place, STAY] /= stayed
        others, weights = row(covisitation, np.int64(accumulator.members[place]))
        for at, other in enumerate(others):
            position = enter(accumulator, other)
            sums[position, COVISIT] += weights[at] / recent
            sums[position, COVISIT_LATELY] += weights[at] * lately


@kernel
def add_friends(accumulator: SparseAccumulator, view: NetworkView, person: int, now: int) -> None:
    """Count each friend once at each of their venues: plainly, by shared places, and by how long before `now`."""
    sums, places = accumulator.sums, accumulator.visited[0]
    for friend in keys_of(view.friends, person):
        trail, times = row(view.trails, np.int64(friend))
        mark, theirs, shared = friend + 1.0, 0, 0
        for venue in trail:
            position = enter(accumulator, venue)
            if sums[position, COUNTED_FOR] != mark:
                sums[position, COUNTED_FOR] = mark
                theirs += 1
                shared += position < places
        alike = (shared + PRIOR_SHARED_PLACES) / math.sqrt((theirs + PRIOR_FRIEND_PLACES) * places)
        for at in range(len(trail) - 1, -1, -1):
            position = accumulator.slots[trail[at]] - 1
            if sums[position, COUNTED_FOR] == mark:
                sums[position, COUNTED_FOR] = 0
                sums[position, FRIENDS] += 1
                sums[position, FRIENDS_ALIKE] += alike**2
                sums[position, FRIENDS_LATELY] += alike / (1 + max(now - times[at], 0) / FRIEND_HALF_WEIGHT_SECONDS)


@kernel
def describe_person(
    view: NetworkView,
    profiles: np.ndarray,
    places: np.ndarray,
    person: int,
    times: np.ndarray,
    now: int,
    rows: np.ndarray,
) -> None:
    """Fill the PERSON_BLOCK of (candidates,) rows, from the person's (places,) and (check-ins,) times in seconds."""
    pace = log_share = friends = 0.0
    for time in times:
        pace += recency(now - time, MEMORY_SECONDS)
    for friend in keys_of(view.friends, person):
        friends += view.homes[friend] >= 0
    for venue in places:
        log_share += math.log(profiles[min(venue, len(profiles) - 1)].share + SHARE_FLOOR) / len(places)
    away_days, span_days = (now - times[-1]) / SECONDS_PER_DAY, (times[-1] - times[0]) / SECONDS_PER_DAY
    mainstream = math.exp(log_share)
    for candidate in range(len(rows)):
        block = rows[candidate].person
        block.places, block.checkins, block.friend_count = len(places), len(times), friends
        block.away_days, block.span_days = away_days, span_days
        block.pace, block.mainstream = pace, mainstream


@kernel
def describe_pairs(
    query: CompiledQuery,
    statistics: VenueStatistics,
    accumulator: SparseAccumulator,
    person: int,
    picked: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill the PAIR_BLOCK of the rows of (candidates,) picked venues. Their VENUE_BLOCK must be there already."""
    view, profiles, category_shares = query.network, statistics.profiles, statistics.category_shares
    sums, places, unknown, activity = accumulator.sums, accumulator.visited[0], len(profiles) - 1, 0.0
    category_start, categories = query.filter.category_start, query.filter.categories
    taste = np.zeros(len(category_shares))  # how many of the person's places have each category
    for place in range(places):
        venue = min(accumulator.members[place], unknown)
        activity += profiles[venue].visitor_activity / places
        for at in range(category_start[venue], category_start[min(venue + 1, unknown)]):
            if categories[at] < len(taste):  # or else it came after training
                taste[categories[at]] += 1
    spots, bandwidth = footprint(accumulator, view, person)
    for candidate, venue in enumerate(picked):
        position, known, category_share, category_lift = accumulator.slots[venue] - 1, min(venue, unknown), 0.0, 0.0
        for at in range(category_start[known], category_start[min(known + 1, unknown)]):
            if categories[at] >= len(taste):
                continue
            visited = taste[categories[at]]
            category_share = max(category_share, visited / places)
            category_lift = max(category_lift, (visited + 1) / (category_shares[categories[at]] * places + 1))
        block, profile = rows[candidate].pair, rows[candidate].venue
        block.sequence = sums[position, SEQUENCE]
        block.social = sums[position, SOCIAL]
        block.geography = closeness(spots, bandwidth, view.lat[venue], view.lon[venue])
        block.friends = sums[position, FRIENDS]
        block.friends_alike = sums[position, FRIENDS_ALIKE]
        block.friends_lately = sums[position, FRIENDS_LATELY]
        block.covisit = sums[position, COVISIT]
        block.covisit_lately = sums[position, COVISIT_LATELY]
        block.covisit_lift = sums[position, COVISIT] / (profile.share + SHARE_FLOOR)
        block.category_share = category_share
        block.category_lift = category_lift or 1.0
        block.activity_gap = math.exp(profile.visitor_activity - activity)


@kernel
def describe_map(
    accumulator: SparseAccumulator, points: np.ndarray, home: int, picked: np.ndarray, rows: np.ndarray
) -> None:
    """Fill the MAP_BLOCK of the rows of (candidates,) picked venues. Their VENUE_BLOCK must be there already."""
    count, places = len(picked), min(accumulator.visited[0], RECENT_PLACES)
    offsets, nearest_squared = np.empty((3, count), np.float32), np.full(count, np.inf, np.float32)
    # The person's places around each candidate, at each scale: counted evenly, by recency and by time spent.
    within = np.zeros((len(SCALES_KM), count), np.float32)
    lately, stay = np.zeros_like(within), np.zeros_like(within)
    for candidate, venue in enumerate(picked):
        for axis in range(3):  # from home, since float32 is too coarse for positions on the globe
            offsets[axis, candidate] = points[venue, axis] - points[home, axis]
    one, even = np.float32(1), np.float32(1 / places)
    for place in range(places):
        venue, recent = accumulator.members[place], np.float32(accumulator.sums[place, RECENCY])
        stayed = np.float32(accumulator.sums[place, STAY])
        x = np.float32(points[venue, 0] - points[home, 0])
        y = np.float32(points[venue, 1] - points[home, 1])
        z = np.float32(points[venue, 2] - points[home, 2])
        for scale, km in enumerate(SCALES_KM):
            fade = np.float32(km**-2)
            for candidate in range(count):
                dx, dy, dz = offsets[0, candidate] - x, offsets[1, candidate] - y, offsets[2, candidate] - z
                squared = dx * dx + dy * dy + dz * dz
                within[scale, candidate] += even / (one + fade * squared)
                lately[scale, candidate] += recent / (one + fade * squared)
                stay[scale, candidate] += stayed / (one + fade * squared)
                nearest_squared[candidate] = min(nearest_squared[candidate], squared)
    highest = 1e-30
    for candidate in range(count):
        highest = max(highest, lately[DISTRICT, candidate] * rows[candidate].venue.share_lately)
    for at, venue in enumerate(picked):
        block = rows[at].map
        block.within_block = within[BLOCK, at]
        block.lately_block = lately[BLOCK, at]
        block.stay_block = stay[BLOCK, at]
        block.within_district = within[DISTRICT, at]
        block.lately_district = lately[DISTRICT, at]
        block.stay_district = stay[DISTRICT, at]
        block.within_region = within[REGION, at]
        block.lately_region = lately[REGION, at]
        block.stay_region = stay[REGION, at]
        block.nearest_km = math.sqrt(nearest_squared[at])
        block.home_km = km_between(points, home, venue)
        block.latest_km = km_between(points, accumulator.members[0], venue)
        block.local_standing = lately[DISTRICT, at] * rows[at].venue.share_lately / highest
