import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.recommend import RECOMMENDERS, Query, recommend_all, recommend_for, recommend_one
from locpromo.engine.recommend.ground_truth import find_ground_truth
from locpromo.engine.recommend.learned import ranker
from locpromo.engine.recommend.learned.candidates import fit_ranker_features
from locpromo.engine.recommend.learned.covisitation import WINDOW_PLACES
from locpromo.engine.recommend.learned.features import FEATURES
from locpromo.engine.recommend.learned.model import candidates_as_fitted
from locpromo.engine.recommend.lists import compile_query

LEARNED = RECOMMENDERS["learned"]


def test_it_beats_popularity_and_lore_on_the_later_part_of_a_generated_city(city, training):
    truth = find_ground_truth(training.network, city, city.time_at(0.6))
    learned, *others = (
        truth.hits(recommend_all(RECOMMENDERS[name].train(training), truth.people, Query(k=10)).venues).mean()
        for name in ("learned", "popular", "lore")
    )
    assert "Fallback" not in LEARNED.train(training).facts()
    assert learned > max(others)


def test_features_equal_their_definitions(village):
    network = Network.build(**village(4))
    training, person = Training(network), 0
    trails = [network.venue[network.trail(someone)].tolist() for someone in range(network.people)]
    trail, times, friends = trails[person], network.time[network.trail(person)], network.friends[[person]].indices
    places, category = sorted(set(trail)), network.categories.indices
    fading = np.exp((times - times[-1]) / (30 * SECONDS_PER_DAY))
    lately = np.sqrt([fading[np.equal(trail, place)].sum() for place in places])
    waits = np.r_[3 * SECONDS_PER_DAY, np.minimum(np.diff(times) + 1, 3 * SECONDS_PER_DAY)]
    stay = [waits[np.equal(trail, place)].sum() for place in places]
    chain = recommend_all(RECOMMENDERS["amc"].train(Training(network)), np.array([person]), Query(k=30))
    _, venues, features = candidates_as_fitted(training, np.array([person]))
    assert set(venues) == set(network.venue) - set(places)
    for venue, values in zip(venues, features, strict=True):
        km = distances_km(network.points[places], network.points[venue])
        went = [set(trails[friend]) for friend in friends if venue in trails[friend]]
        firsts = [network.time[network.trail(p)][t.index(venue)] for p, t in enumerate(trails) if venue in t]
        expected = {
            "places": len(places),
            "away_days": (network.now - times[-1]) / SECONDS_PER_DAY,
            "friend_count": len(friends),
            "sequence": chain.scores[chain.venues == venue].sum(),
            "friends": len(went),
            "friends_alike": sum((len(w & set(places)) + 0.3) ** 2 / (len(w) + 3) / len(places) for w in went),
            "covisit": training.once(fit_ranker_features).covisitation.toarray()[places, venue].mean(),
            "category_share": np.mean(category[places] == category[venue]),
            "within_block": np.mean(1 / (1 + (km / 0.3) ** 2)),
            "lately_district": np.average(1 / (1 + (km / 3) ** 2), weights=lately),
            "stay_region": np.average(1 / (1 + (km / 30) ** 2), weights=stay),
            "nearest_km": km.min(),
            "latest_km": km[places.index(trail[-1])],
            "visitors": len(firsts),
            "share": 1000 * len(firsts) / network.visits.nnz,
            "age_days": (network.now - min(firsts)) / SECONDS_PER_DAY,
            "idle_days": (network.now - network.time[network.venue == venue].max()) / SECONDS_PER_DAY,
        }
        assert {name: values[FEATURES.index(name)] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_covisitation_equals_a_literal_walk(village):
    network = Network.build(**village(5, people=8, venues=50, checkins=400))
    walked, totals = np.zeros((50, 50)), np.full(50, 0.5)
    for person in range(network.people):
        places = list(dict.fromkeys(network.venue[network.trail(person)]))
        weight = 1 / math.sqrt(len(places) + 1)
        totals[places] += weight
        for (i, a), (j, b) in permutations(enumerate(places), 2):
            walked[a, b] += weight / (1 + abs(i - j) / WINDOW_PLACES) * (abs(i - j) <= WINDOW_PLACES)
    covisitation = fit_ranker_features(Training(network)).covisitation
    assert covisitation.toarray() == pytest.approx(walked / totals[:, None], rel=1e-5)


def test_the_choice_model_reaches_the_optimum_of_its_loss():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(300, 8, 3)).astype(np.float32)
    utility = inputs @ [2, -1, 0] + random.gumbel(size=(300, 8))
    chosen = utility > utility.max(axis=1, keepdims=True) - 0.5

    def loss(weights):
        surprise = logsumexp(inputs @ weights, axis=1, keepdims=True) - inputs @ weights
        return (surprise * chosen).sum(axis=1) @ chosen.sum(axis=1) ** -0.5 + ranker.RIDGE / 2 * weights @ weights

    fitted = ranker.fit_choice_model(inputs.reshape(-1, 3), chosen.ravel(), np.full(300, 8))
    assert fitted == pytest.approx(minimize(loss, np.zeros(3)).x, abs=1e-3)


def test_contributions_add_up_to_the_differences_in_score(training):
    model = LEARNED.train(training)
    features = candidates_as_fitted(training, model.network.person[:1].astype(np.int64)).features
    scores = model.ranker.scores(features)
    assert model.ranker.contributions(features).sum(axis=1) == pytest.approx(scores - scores.mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("feature", "words"),
    [
        ("visitors", "visitor"),
        ("within_block", "m from {venue}"),
        ("friends", "been here"),
        ("sequence", "after {venue}"),
        ("covisit", "the same places"),
        ("category_share", "kind of place"),
    ],
)
def test_the_reason_names_what_the_ranker_really_uses(training, feature, words):
    model = LEARNED.train(training)
    forest = model.ranker.forest
    bare = forest._replace(leaf_values=0 * forest.leaf_values, shifts=0 * forest.shifts)
    weights, crossed = np.equal(FEATURES, feature).astype(np.float32), 0 * model.ranker.cross_weights
    single_minded = replace(model, ranker=ranker.Ranker(model.ranker.scaling, weights, crossed, bare))
    reason = recommend_one(single_minded, int(np.diff(model.network.friends.indptr).argmax()), 1)[0].reason
    assert words in reason
    assert ", and" not in reason


def test_a_later_time_lengthens_the_absence_and_an_earlier_one_changes_nothing(training):
    model, network = LEARNED.train(training), training.network

    def days_away(time):
        candidates = model.features.candidates(compile_query(model, Query(int(network.person[0]), time=time)))
        return candidates.features[0, FEATURES.index("away_days")]

    assert days_away(network.now + 9 * SECONDS_PER_DAY) == pytest.approx(days_away(None) + 9)
    assert days_away(network.start) == days_away(None)


def test_thin_data_falls_back_to_the_model_that_validates_best(tiny):
    # Twenty venues were busy long ago. Everyone has since been turning to venue 39, days after their last visit.
    past = [(20 + visitor, venue, 0) for visitor in range(12) for venue in range(20)]
    own = [(person, 20 + person // 2, 5000) for person in range(20)]
    fashion = [(32, 39, 9000), *((person, 39, 9100 + person) for person in range(20))]
    later = [(33, 38, 9050 + hour) for hour in range(100)]
    model = LEARNED.train(Training(tiny(past + own + fashion + later, people=34, venues=40)))
    assert "so Trending stands in" in model.facts()["Fallback"]
    assert recommend_for(model, Query(25, k=1, unfiltered=True))[0].venue == 39


def test_with_nothing_to_validate_on_lore_stands_in(tiny):
    assert "LORE stands in. There was nothing" in LEARNED.train(Training(tiny([(0, 0, 0)]))).facts()["Fallback"]
