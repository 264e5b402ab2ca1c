"""The ranker's inputs, for the person whose `places` distinct venues begin the tally."""

import math

import numpy as np

from locpromo.engine.kernels import kernel
from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.recommend import factors
from locpromo.engine.recommend.factors import SEQUENCE, SOCIAL
from locpromo.engine.recommend.filters import Sieve
from locpromo.engine.recommend.learned.venues import VENUE_BLOCK
from locpromo.engine.recommend.rows import Rows, row
from locpromo.engine.recommend.scene import Scene
from locpromo.engine.recommend.tally import Tally, enter
from locpromo.engine.records import column_names, record_type

PERSON_BLOCK = record_type("places", "checkins", "away_days", "span_days", "pace", "friend_count", "mainstream")
TIE_BLOCK = record_type(
    *("sequence", "social", "geography"),  # LORE's factors
    *("friends", "friends_alike", "friends_lately", "companion", "companion_lately", "companion_lift"),
    *("category_share", "category_lift", "activity_gap"),
)
MAP_BLOCK = record_type(
    *("within_block", "within_district", "within_region"),
    *("lately_block", "lately_district", "lately_region"),
    *("stay_block", "stay_district", "stay_region"),
    *("nearest_km", "home_km", "latest_km", "local_standing"),
)
FEATURE_ROW = np.dtype([("person", PERSON_BLOCK), ("tie", TIE_BLOCK), ("map", MAP_BLOCK), ("venue", VENUE_BLOCK)])
FEATURES, MAP_FEATURES = column_names(FEATURE_ROW), column_names(MAP_BLOCK)
BLOCK, DISTRICT, REGION = range(3)
SCALES_KM = (0.3, 3.0, 30.0)  # of those three

# The tally's columns, after those of LORE's factors.
FRESHNESS, STAY, FRIENDS, FRIENDS_ALIKE, FRIENDS_LATELY, COMPANION, COMPANION_LATELY, MARK, PICKED, COLUMNS = range(
    factors.COLUMNS, factors.COLUMNS + 10
)
RECENT_PLACES = 200  # older places are left out of the costlier features


@kernel
def add_companions(tally: Tally, places: int, trail: np.ndarray, times: np.ndarray, companions: Rows) -> None:
    """Also weighs each recent place by its freshness, and by the time that led up to its check-ins."""
    sums, recent, total = tally.sums, min(places, RECENT_PLACES), 0.0
    for at, venue in enumerate(trail):
        sums[tally.slots[venue] - 1, FRESHNESS] += math.exp((times[at] - times[-1]) / (30 * SECONDS_PER_DAY))
        sums[tally.slots[venue] - 1, STAY] += (
            min(times[at] - times[at - 1] + 1, 3 * SECONDS_PER_DAY) if at else 3 * SECONDS_PER_DAY
        )
    stayed = 0.0
    for place in range(recent):
        total += math.sqrt(sums[place, FRESHNESS])
        stayed += sums[place, STAY]
    for place in range(recent):
        freshness = sums[place, FRESHNESS] = math.sqrt(sums[place, FRESHNESS]) / total
        sums[place, STAY] /= stayed
        others, weights = row(companions, np.int64(tally.members[place]))
        for at, other in enumerate(others):
            position = enter(tally, other)
            sums[position, COMPANION] += weights[at] / recent
            sums[position, COMPANION_LATELY] += weights[at] * freshness


@kernel
def add_friends(tally: Tally, places: int, scene: Scene, person: int, now: int) -> None:
    """Each friend counts once for a venue: plainly, by shared places, and by how lately they went."""
    sums = tally.sums
    for friend in row(scene.friends, person)[0]:
        trail, times = row(scene.trails, np.int64(friend))
        mark, theirs, shared = friend + 1.0, 0, 0
        for venue in trail:
            position = enter(tally, venue)
            if sums[position, MARK] != mark:
                sums[position, MARK] = mark
                theirs += 1
                shared += position < places
        alike = (shared + 0.3) / math.sqrt((theirs + 3) * places)
        for at in range(len(trail) - 1, -1, -1):
            position = tally.slots[trail[at]] - 1
            if sums[position, MARK] == mark:
                sums[position, MARK] = 0
                sums[position, FRIENDS] += 1
                sums[position, FRIENDS_ALIKE] += alike**2
                sums[position, FRIENDS_LATELY] += alike / (1 + max(now - times[at], 0) / (20 * SECONDS_PER_DAY))


@kernel
def describe_person(
    tally: Tally,
    places: int,
    scene: Scene,
    profiles: np.ndarray,
    person: int,
    times: np.ndarray,
    now: int,
    rows: np.ndarray,
) -> None:
    """Fill each row's PERSON_BLOCK."""
    pace = log_share = friends = 0.0
    for time in times:
        pace += math.exp((time - now) / (30 * SECONDS_PER_DAY))
    for friend in row(scene.friends, person)[0]:
        friends += scene.homes[friend] >= 0
    for venue in tally.members[:places]:
        log_share += math.log(profiles[min(venue, len(profiles) - 1)].share + 1e-4) / places
    away_days, span_days, mainstream = (
        (now - times[-1]) / SECONDS_PER_DAY,
        (times[-1] - times[0]) / SECONDS_PER_DAY,
        math.exp(log_share),
    )
    for candidate in range(len(rows)):
        block = rows[candidate].person
        block.places, block.checkins, block.friend_count = places, len(times), friends
        block.away_days, block.span_days = away_days, span_days
        block.pace, block.mainstream = pace, mainstream


@kernel
def describe_ties(
    tally: Tally,
    places: int,
    scene: Scene,
    sieve: Sieve,
    profiles: np.ndarray,
    category_shares: np.ndarray,
    person: int,
    picked: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill each row's TIE_BLOCK. Its VENUE_BLOCK must be there already."""
    sums, unknown, activity = tally.sums, len(profiles) - 1, 0.0
    category_start, categories, taste = sieve.category_start, sieve.categories, np.zeros(len(category_shares))
    for place in range(places):
        venue = min(tally.members[place], unknown)
        activity += profiles[venue].visitor_activity / places
        for at in range(category_start[venue], category_start[min(venue + 1, unknown)]):
            if categories[at] < len(taste):  # or else it came after training
                taste[categories[at]] += 1
    spots, bandwidth = factors.footprint(tally, places, scene, person)
    for candidate, venue in enumerate(picked):
        position, known, category_share, category_lift = tally.slots[venue] - 1, min(venue, unknown), 0.0, 0.0
        for at in range(category_start[known], category_start[min(known + 1, unknown)]):
            if categories[at] >= len(taste):
                continue
            visited = taste[categories[at]]
            category_share = max(category_share, visited / places)
            category_lift = max(category_lift, (visited + 1) / (category_shares[categories[at]] * places + 1))
        block, profile = rows[candidate].tie, rows[candidate].venue
        block.sequence = sums[position, SEQUENCE]
        block.social = sums[position, SOCIAL]
        block.geography = factors.closeness(spots, bandwidth, scene.lat[venue], scene.lon[venue])
        block.friends = sums[position, FRIENDS]
        block.friends_alike = sums[position, FRIENDS_ALIKE]
        block.friends_lately = sums[position, FRIENDS_LATELY]
        block.companion = sums[position, COMPANION]
        block.companion_lately = sums[position, COMPANION_LATELY]
        block.companion_lift = sums[position, COMPANION] / (profile.share + 1e-4)
        block.category_share = category_share
        block.category_lift = category_lift or 1.0
        block.activity_gap = math.exp(profile.visitor_activity - activity)


@kernel
def describe_map(
    tally: Tally, places: int, points: np.ndarray, home: int, picked: np.ndarray, rows: np.ndarray
) -> None:
    """Fill each row's MAP_BLOCK. Its VENUE_BLOCK must be there already."""
    count = len(picked)
    offsets, nearest_squared = np.empty((3, count), np.float32), np.full(count, np.inf, np.float32)
    # The person's places around each candidate, at each scale: counted evenly, by freshness and by time spent.
    within = np.zeros((len(SCALES_KM), count), np.float32)
    lately, stay = np.zeros_like(within), np.zeros_like(within)
    for candidate, venue in enumerate(picked):
        for axis in range(3):  # from home, since float32 is too coarse for positions on the globe
            offsets[axis, candidate] = points[venue, axis] - points[home, axis]
    one, even = np.float32(1), np.float32(1 / places)
    for place in range(places):
        venue, fresh = tally.members[place], np.float32(tally.sums[place, FRESHNESS])
        stayed = np.float32(tally.sums[place, STAY])
        x = np.float32(points[venue, 0] - points[home, 0])
        y = np.float32(points[venue, 1] - points[home, 1])
        z = np.float32(points[venue, 2] - points[home, 2])
        for scale, km in enumerate(SCALES_KM):
            fade = np.float32(km**-2)
            for candidate in range(count):
                dx, dy, dz = offsets[0, candidate] - x, offsets[1, candidate] - y, offsets[2, candidate] - z
                squared = dx * dx + dy * dy + dz * dz
                within[scale, candidate] += even / (one + fade * squared)
                lately[scale, candidate] += fresh / (one + fade * squared)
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
        block.home_km = factors.km_between(points, home, venue)
        block.latest_km = factors.km_between(points, tally.members[0], venue)
        block.local_standing = lately[DISTRICT, at] * rows[at].venue.share_lately / highest
