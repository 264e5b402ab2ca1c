"""Networks for the influence, seeding and evaluation tests."""

from functools import cache

import numpy as np

from locpromo.demo import generate
from locpromo.engine.fitting import Training
from locpromo.engine.frames import network_from_frames
from locpromo.engine.influence import INFLUENCE_MODELS
from locpromo.engine.network import SECONDS_PER_DAY, SECONDS_PER_HOUR, Network


@cache
def city():
    """Big enough for the learned model to learn."""
    tables = generate(people=600, seed=1)
    return network_from_frames(tables.checkins, tables.venues, tables.friendships).network


@cache
def city_cut():
    return city().time_at(0.8)


@cache
def city_training():
    return Training(city().before(city_cut()))


def city_model(name="learned"):
    return INFLUENCE_MODELS[name].train(city_training())


def hamlet(random_seed=0, people=12, venues=15, checkins=200, east=10.0, **changes):
    """Small enough for literal equations. The last person and venue have no check-in, and times often tie."""
    random = np.random.default_rng(random_seed)
    parts = {
        "people": people,
        "person": random.integers(people - 1, size=checkins),
        "venue": random.integers(venues - 1, size=checkins),
        "time": random.integers(100, size=checkins) * SECONDS_PER_DAY
        + random.integers(4, size=checkins) * SECONDS_PER_HOUR,
        "lat": 50 + random.normal(0, 0.02, venues),
        "lon": (east + random.normal(0, 0.02, venues) + 180) % 360 - 180,
        "friendships": tuple(random.integers(people, size=(2, 3 * people))),
        "venue_categories": (random.integers(venues, size=venues + 5), random.integers(4, size=venues + 5)),
        "category_names": ("Bar", "Café", "Gym", "Park"),
    }
    return Network.build(**parts | changes)


DEGENERATE = {
    "one check-in": lambda: hamlet(checkins=1),
    "no check-in": lambda: hamlet(checkins=0),
    "no friendships": lambda: hamlet(friendships=((), ())),
    "no categories": lambda: hamlet(venue_categories=((), ()), category_names=()),
    "all times equal": lambda: hamlet(time=np.zeros(200)),
    "one venue": lambda: hamlet(venue=np.zeros(200), lat=[50], lon=[10], venue_categories=([0], [0])),
    "the antimeridian": lambda: hamlet(east=180.0),
}


def checkins_of(network, person):
    """(venue, time) pairs."""
    trail = network.trail(person)
    return list(zip(network.venue[trail].tolist(), network.time[trail].tolist(), strict=True))


def every_triple(network):
    return tuple(np.indices((network.people, network.people, network.venues)).reshape(3, -1))


def pairs_of_friends(network):
    """(seed, friend) for each edge."""
    return list(zip(*network.friends.tocoo().coords, strict=True))


def lags_between(network, seed, friend):
    """In seconds."""
    return [
        later - time
        for venue, time in checkins_of(network, seed)
        for same, later in checkins_of(network, friend)
        if same == venue and later > time
    ]
