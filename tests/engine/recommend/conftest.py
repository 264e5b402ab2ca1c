import numpy as np
import pytest

from locpromo.demo import generate
from locpromo.engine.fitting import Training
from locpromo.engine.frames import network_from_frames
from locpromo.engine.network import SECONDS_PER_HOUR, Network


@pytest.fixture(scope="session")
def city():
    """A generated city with enough in it to learn from."""
    tables = generate(people=300, seed=1)
    return network_from_frames(tables.checkins, tables.venues, tables.friendships).network


@pytest.fixture(scope="session")
def training(city):
    """On the city's first 60%."""
    return Training(city.before(city.time_at(0.6)))


@pytest.fixture(scope="session")
def village():
    """Arguments of `Network.build` for a small random network, with tied times, repeat visits and idle people."""

    def make(seed, people=14, venues=30, checkins=220, lon=10.0):
        random = np.random.default_rng(seed)
        return {
            "people": people,
            "person": random.integers(people - 2, size=checkins),
            "venue": (random.random(checkins) ** 2 * (venues - 2)).astype(int),
            "time": random.integers(60, size=checkins) * 6 * SECONDS_PER_HOUR,
            "lat": random.normal(50, 0.05, venues),
            "lon": (random.normal(lon, 0.05, venues) + 180) % 360 - 180,
            "friendships": tuple(random.integers(people, size=(2, 2 * people))),
            "venue_categories": (np.arange(venues), random.integers(3, size=venues)),
            "category_names": ("Bar", "Café", "Park"),
        }

    return make


@pytest.fixture(scope="session")
def tiny():
    """A network from a list of (person, venue, hour), with venues a few hundred metres apart."""

    def make(checkins, people=3, venues=4, friends=()):
        person, venue, hour = np.reshape(checkins, (-1, 3)).T
        places = {"lat": np.arange(venues) * 0.003, "lon": np.zeros(venues)}
        pairs = tuple(np.reshape(friends, (-1, 2)).T)
        return Network.build(
            people=people, person=person, venue=venue, time=hour * SECONDS_PER_HOUR, friendships=pairs, **places
        )

    return make
