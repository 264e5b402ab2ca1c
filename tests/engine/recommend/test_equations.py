"""The paper's models against its equations, written out literally."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.recommend import RECOMMENDERS, Query, recommend_all, recommend_for, recommend_one


class Paper:
    def __init__(self, network, gap_days=1.0, decay=0.05):
        self.network, self.decay = network, decay
        self.trails = [network.venue[network.trail(person)].tolist() for person in range(network.people)]
        self.tcount, self.ocount, latest = Counter(), Counter(), {}
        for person, venue, time in zip(network.person, network.venue, network.time, strict=True):  # Algorithm 1
            if person in latest and time - latest[person][1] <= gap_days * SECONDS_PER_DAY:
                self.ocount[latest[person][0]] += 1
                self.tcount[latest[person][0], venue] += 1
            latest[person] = venue, time

    def km(self, a, b):
        return float(distances_km(self.network.points[a], self.network.points[b]))

    def transition(self, a, b):  # Equations 1 and 2
        return self.tcount[a, b] / self.ocount[a] if self.ocount[a] else float(a == b)

    def first_order(self, person, venue):  # Equation 3
        return self.transition(self.trails[person][-1], venue)

    def additive(self, person, venue):  # Equations 5 and 7
        trail = self.trails[person]
        weights = [2 ** (-self.decay * (len(trail) - i)) for i in range(1, len(trail) + 1)]
        return sum(w * self.transition(place, venue) for w, place in zip(weights, trail, strict=True)) / sum(weights)

    def residence(self, person):
        return max(self.trails[person], key=self.trails[person].count)

    def social(self, person, venue):  # Equations 8 and 9
        friends = self.network.friends[[person]].indices
        km = {friend: self.km(self.residence(person), self.residence(friend)) for friend in friends}
        similarity = {friend: 1 - d / max(km.values()) if max(km.values()) else 1 for friend, d in km.items()}
        total = sum(similarity.values())
        return sum(s * self.trails[friend].count(venue) for friend, s in similarity.items()) / total if total else 0

    def geographical(self, person, venue):  # Equations 10 to 14
        places = np.c_[self.network.lat, self.network.lon]
        trail = places[self.trails[person]]
        n, deviation = len(trail), np.sqrt(((trail - trail.mean(axis=0)) ** 2).mean(axis=0))
        sigma = max(n ** (-1 / 6) * math.sqrt(deviation @ deviation / 2), 0.001)
        return sum(math.exp(-x @ x / 2) / (2 * math.pi) for x in (places[venue] - trail) / sigma) / (n * sigma**2)

    def distance(self, person, venue):
        places = set(self.trails[person])
        sample = np.array([self.km(a, b) for a, b in combinations(places, 2)])
        h = max(1.06 * sample.std() * len(sample) ** -0.2, 0.1)
        kernels = [np.exp(-(((self.km(place, venue) - sample) / h) ** 2) / 2) for place in places]
        return np.mean(kernels) / (h * math.sqrt(2 * math.pi))

    def popular(self, person, venue):
        return sum(venue in trail for trail in self.trails)

    def trending(self, person, venue):
        network = self.network
        fading = np.exp((network.time - network.now) / (45 * SECONDS_PER_DAY)) * (network.venue == venue)
        return sum(min(fading[network.person == visitor].sum(), 1) for visitor in range(network.people))

    def neighbours(self, person, venue):
        mine, others = set(self.trails[person]), [set(trail) for trail in self.trails if venue in trail]
        return sum(len(mine & theirs) ** 2 / (len(mine) * len(theirs)) for theirs in others)


FACTORS = {
    "fmc": [Paper.first_order],
    "amc": [Paper.additive],
    "gs2d": [Paper.social, Paper.geographical],
    "igslr": [Paper.social, Paper.distance],
    "fmc-gs2d": [Paper.first_order, Paper.social, Paper.geographical],
    "lore": [Paper.additive, Paper.social, Paper.geographical],  # Equation 15
    "popular": [Paper.popular],
    "trending": [Paper.trending],
    "user-knn": [Paper.neighbours],
}


def lists_of(name, network, k, **parameters):
    model = RECOMMENDERS[name].train(Training(network), **parameters)
    return recommend_all(model, np.arange(network.people), Query(k=k, unfiltered=True))


@pytest.mark.parametrize("k", [2, 30])
@pytest.mark.parametrize(
    ("name", "parameters"), [*((name, {}) for name in FACTORS), ("lore", {"gap_days": 0.25, "decay": 0.7})]
)
def test_own_entries_are_the_highest_positive_scores_of_the_equations(village, name, parameters, k):
    network = Network.build(**village(0))
    paper, lists = Paper(network, **parameters), lists_of(name, network, k, **parameters)
    error = 1e-3 if name == "igslr" else 1e-9  # its estimate is on a grid
    for person in np.flatnonzero(network.active):
        new = set(range(network.venues)) - set(paper.trails[person])
        scores = {venue: math.prod(factor(paper, person, venue) for factor in FACTORS[name]) for venue in new}
        best = sorted(filter(None, scores.values()), reverse=True)[:k]
        own = ~lists.filled[person]
        assert lists.scores[person, own] == pytest.approx(best, rel=error, abs=0)
        assert [scores[venue] for venue in lists.venues[person, own]] == pytest.approx(best, rel=error, abs=0)
    assert (~lists.filled).sum() > 10


def test_lore_scores_a_town_on_the_antimeridian_as_it_does_anywhere(village):
    here, there = (lists_of("lore", Network.build(**village(1, lon=lon)), 5) for lon in (10, 180))
    assert there.scores == pytest.approx(here.scores, rel=1e-6)
    assert here.scores.any()


def test_friends_who_all_live_at_the_same_place_count_fully(tiny):
    network = tiny([(0, 0, 0), (1, 0, 0), (1, 1, 1)], friends=[(0, 1)])
    assert lists_of("lore", network, 1).scores[0, 0] == pytest.approx(math.exp(-4.5) / (2 * math.pi * 0.001**2))


def test_lore_fills_with_the_sequence_then_friends_then_what_is_popular(tiny):
    sequence, friend, crowd = [(1, 0, 0), (1, 3, 1)], [(2, 0, 0), (2, 2, 100)], [(3, 4, 0), (4, 4, 0)]
    network = tiny([(0, 0, 0), *sequence, *friend, *crowd], people=5, venues=5, friends=[(0, 2)])
    picks = recommend_for(RECOMMENDERS["lore"].train(Training(network)), Query(0, k=5, unfiltered=True))
    assert [(pick.venue, pick.reason, pick.because_of) for pick in picks] == [
        (3, "People come here after {venue}.", 0),
        (2, "A friend has been here.", None),
        (4, "Among the most visited near their usual place.", None),
        (1, "A place yet to be discovered.", None),
    ]
    assert all(pick.filled and pick.score == 0 for pick in picks)


def test_lores_reason_names_the_venue_that_adds_most_to_the_chain(village):
    network = Network.build(**village(2))
    paper, model = Paper(network), RECOMMENDERS["lore"].train(Training(network))
    picks = [(person, pick) for person in range(12) for pick in recommend_one(model, person, 3) if not pick.filled]
    assert picks
    for person, pick in picks:
        added = Counter()
        for age, place in enumerate(reversed(paper.trails[person])):
            added[place] += 2 ** (-0.05 * age) * paper.transition(place, pick.venue)
        assert added[pick.because_of] == pytest.approx(max(added.values()))
        friends = sum(pick.venue in paper.trails[friend] for friend in network.friends[[person]].indices)
        assert ("a friend has" if friends == 1 else f"{friends} friends have") in pick.reason
