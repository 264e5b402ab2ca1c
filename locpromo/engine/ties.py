"""Ties between people, inferred from visits together, for data with no friend list."""

import numpy as np

from locpromo.engine.network import SECONDS_PER_DAY, SECONDS_PER_HOUR, Network

WINDOW_SECONDS = SECONDS_PER_HOUR  # between two arrivals that count as together
NEARBY_DAYS = 7  # before and after, which show how busy a venue usually is at that hour
MAX_STRANGERS = 10  # from which a meeting says nothing
MIN_STRENGTH = 1.0  # what one meeting in an otherwise empty place is worth; a tie needs more
MIN_SHARE_WITH_FRIENDS = 0.01  # with no more of the people in a friendship, ties are inferred


def lacks_friend_list(network: Network) -> bool:
    """Tell whether next to nobody has a friend. A stray friendship or two is no list."""
    return bool(np.count_nonzero(np.diff(network.friends.indptr)) <= MIN_SHARE_WITH_FRIENDS * network.active.sum())


def completed_ties(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """List as (person, friend) the inferred ties, and the few friendships that are known."""
    person, friend = np.hstack([infer_ties(network), network.friends.tocoo().coords])
    return person, friend


def split_with_ties(network: Network, cut: int) -> tuple[Network, Network]:
    """Give what precedes the cut, and the whole. With no friend list, both get the ties that the former shows."""
    past = network.before(cut)
    if not (lacks_friend_list(network) and len(past.time)):
        return past, network
    ties = completed_ties(past)
    return past.with_friendships(*ties), network.with_friendships(*ties)


def infer_ties(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Infer (person, friend), each pair once with person < friend. The network's own friendships play no part."""
    person, friend, strength = tie_strengths(network)
    tied = strength > MIN_STRENGTH
    return person[tied], friend[tied]


def tie_strengths(network: Network) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List (person, friend, strength) for each pair that has met.

    A meeting weighs 1 / (1 + strangers), the chance of picking the right companion among those present. Strangers are
    the others who arrived within the window, plus the usual number at that hour on nearby days. Meetings at one venue
    add in squares, as two regulars keep meeting without being friends, and different venues add up in full.
    With dates alone, a day's visitors arrive at one instant, and the same rules weigh the day's crowd.
    """
    person, venue, moment = _arrivals(network)
    strangers = _strangers(moment)
    quiet = np.flatnonzero(strangers < MAX_STRANGERS)
    person, venue, moment, strangers = person[quiet], venue[quiet], moment[quiet], strangers[quiet]

    meetings = []
    first = np.arange(len(moment))
    for gap in range(1, MAX_STRANGERS + 2):
        first = first[first + gap < len(moment)]
        first = first[moment[first + gap] - moment[first] <= WINDOW_SECONDS]
        one, other = person[first], person[first + gap]
        pair = np.minimum(one, other).astype(np.int64) * network.people + np.maximum(one, other)
        meetings.append((pair, venue[first], 1 / (1 + np.maximum(strangers[first], strangers[first + gap]))))
    pair, venue, weight = map(np.concatenate, zip(*meetings, strict=True))

    pairs, pair = np.unique(pair, return_inverse=True)
    pair_venues, pair_venue = np.unique(pair * network.venues + venue, return_inverse=True)
    strength = np.bincount(pair_venues // network.venues, np.sqrt(np.bincount(pair_venue, weight**2)))
    return (pairs // network.people).astype(np.int32), (pairs % network.people).astype(np.int32), strength


def _arrivals(network: Network) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List person, venue and moment, in order of moment: a time line on which venues follow one another, far apart.

    Checking in again within two windows is no new arrival, so that nobody meets one arrival twice.
    """
    order = np.argsort(network.venue, kind="stable")  # then by person and time, as the network is
    person, venue, time = network.person[order], network.venue[order], network.time[order]
    arrives = np.ones(len(time), bool)
    arrives[1:] = (np.diff(person) != 0) | (np.diff(venue) != 0) | (np.diff(time) > 2 * WINDOW_SECONDS)
    span = time.max(initial=network.now) - time.min(initial=network.now) + 2 * NEARBY_DAYS * SECONDS_PER_DAY
    moment = (venue.astype(np.int64) * span + time)[arrives]
    order = np.argsort(moment, kind="stable")
    return person[arrives][order], venue[arrives][order], moment[order]


def _strangers(moment: np.ndarray) -> np.ndarray:
    """Count who was or usually is there beside each arrival and one companion. Infinite if it was alone."""

    def around(moments: np.ndarray) -> np.ndarray:
        first = np.searchsorted(moment, moments - WINDOW_SECONDS)
        return np.searchsorted(moment, moments + WINDOW_SECONDS, "right") - first

    present = around(moment)
    met = present > 1
    days = [day for day in range(-NEARBY_DAYS, NEARBY_DAYS + 1) if day]
    strangers = np.full(len(moment), np.inf)
    strangers[met] = present[met] - 2 + sum(around(moment[met] + day * SECONDS_PER_DAY) for day in days) / len(days)
    return strangers
