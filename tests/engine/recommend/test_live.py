from concurrent.futures import ThreadPoolExecutor
from threading import Thread

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.engine import store
from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_HOUR, Network
from locpromo.engine.recommend import RECOMMENDERS, LiveOverlay, Query, recommend_all, recommend_for, recommend_one
from locpromo.engine.recommend.lists import PEOPLE_PER_BLOCK
from locpromo.engine.recommend.sparse_rows import row
from locpromo.engine.recommend.transitions import fit_transitions
from locpromo.errors import Refusal
from tests.support import PATIENCE

SERVED = [name for name, recipe in RECOMMENDERS.items() if recipe.served]
CHECKINS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(0, 8).map(lambda n: 12 * n)), max_size=12
)


def entries(rows, venues):
    return [[column.tolist() for column in row(rows, venue)] for venue in range(venues)]


def rebuilt_entries(network, gap_days):
    counts = fit_transitions(Training(network), gap_days).counts
    return [[counts[[venue]].indices.tolist(), counts[[venue]].data.tolist()] for venue in range(network.venues)]


def feed(live, checkins):
    person, venue, hour = np.reshape(checkins, (-1, 3)).T
    live.add_checkins(person, venue, hour * SECONDS_PER_HOUR)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(first=CHECKINS, events=st.lists(CHECKINS | st.integers(0, 3), max_size=6))
def test_the_graph_equals_a_rebuilt_one_after_late_and_tied_checkins_and_erasures(tiny, first, events):
    network, checkins = tiny(first, 4, 5), first
    live, daily, halves = LiveOverlay(network), *(fit_transitions(Training(network), days) for days in (1, 0.5))
    for event in events:
        if isinstance(event, int):
            live.remove_people([event])
            checkins = [checkin for checkin in checkins if checkin[0] != event]
        else:
            feed(live, event)
            checkins = checkins + event
        assert entries(live.transitions(daily), 5) == rebuilt_entries(tiny(checkins, 4, 5), 1)
    assert entries(live.transitions(halves), 5) == rebuilt_entries(tiny(checkins, 4, 5), 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_lore_scores_as_if_it_were_refitted_with_new_people_venues_and_friends(village, seed):
    whole = village(seed) | {"venue_categories": ((), ())}
    old = (whole["person"] < 9) & (whole["venue"] < 20) & (np.arange(220) < 150)
    columns = [np.r_[whole[name][old], whole[name][~old]] for name in ("person", "venue", "time")]
    whole |= dict(zip(("person", "venue", "time"), columns, strict=True))
    pairs = np.array(whole["friendships"])
    start = {name: whole[name][: old.sum()] for name in ("person", "venue", "time")}
    places = {"lat": whole["lat"][:20], "lon": whole["lon"][:20]}
    network = Network.build(people=9, friendships=tuple(pairs[:, pairs.max(axis=0) < 6]), **start, **places)
    live = LiveOverlay(network)
    live.add_venues(whole["lat"][20:23], whole["lon"][20:23])
    live.add_venues(whole["lat"][23:], whole["lon"][23:])
    live.add_friendships(*pairs)
    for batch in np.array_split(np.arange(old.sum(), 220), 7):
        live.add_checkins(*(column[batch] for column in columns))
    live.remove_people([3])
    rebuilt = Network.build(**whole)
    lore, people = RECOMMENDERS["lore"], np.arange(14)
    ours = recommend_all(lore.train(Training(network)), people, Query(k=30), live)
    refitted = recommend_all(lore.train(Training(rebuilt.where(rebuilt.person != 3))), people, Query(k=30))
    assert ours.scores == pytest.approx(refitted.scores, rel=1e-12)
    assert np.array_equal(ours.venues[~ours.filled], refitted.venues[~refitted.filled])
    assert np.array_equal(np.sort(ours.venues), np.sort(refitted.venues))
    assert not ours.filled[9:].all()


def test_batches_from_several_threads_give_the_rebuilt_graph(tiny):
    random = np.random.default_rng(0)
    checkins = np.c_[random.integers(3, size=2000), random.integers(4, size=2000), random.permutation(2000) * 5]
    network = tiny([])
    live, model = LiveOverlay(network), RECOMMENDERS["lore"].train(Training(network))

    def work(batch):
        feed(live, batch)
        recommend_for(model, Query(0, k=2), live)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, np.array_split(checkins, 50)))
    assert entries(live.transitions(model.graph), 4) == rebuilt_entries(tiny(checkins), 1)


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_a_venue_drops_out_once_visited(training, name):
    model, network = RECOMMENDERS[name].train(training), training.network
    live, person = LiveOverlay(network), int(network.person[0])
    assert recommend_for(model, Query(person, k=10), live) == recommend_one(model, person, 10)
    top = recommend_one(model, person, 1)[0].venue
    live.add_checkins([person], [top], [network.now + 60])
    after = {pick.venue for pick in recommend_for(model, Query(person, k=100), live)}
    assert len(after - {top}) == 100


@pytest.mark.parametrize("name", SERVED)
def test_a_new_person_in_a_new_town_is_sent_where_others_went_next(training, name, tmp_path):
    store.save(RECOMMENDERS[name].train(training), tmp_path)
    model = store.load(tmp_path)
    network, live = model.network, LiveOverlay(model.network)
    (first, second), (cafe, bar) = network.people + np.array([0, 7]), network.venues + np.arange(2)
    live.add_venues([-40, -40.001], [100, 100])
    live.add_friendships([first], [second])
    live.add_checkins([first, first, second], [cafe, bar, cafe], network.now + np.array([1, 2, 3]))
    picks = {pick.venue: pick for pick in recommend_for(model, Query(second, k=100, claimed=[bar]), live)}
    assert not picks[bar].filled
    assert cafe not in picks


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_lists_made_on_several_threads_are_those_made_one_by_one(name, training):
    model, network = RECOMMENDERS[name].train(training), training.network
    live, some = LiveOverlay(network), np.flatnonzero(network.active)[:20]
    live.add_checkins(some, np.arange(20), network.now + np.arange(20))
    people, made = np.tile(some, PEOPLE_PER_BLOCK // 5), []
    caller = Thread(target=lambda: made.append(recommend_all(model, people, Query(k=5), live)), daemon=True)
    caller.start()
    caller.join(PATIENCE)
    assert made, "it is waiting for itself"
    singly = [[pick.venue for pick in recommend_for(model, Query(person, k=5), live)] for person in some]
    assert made[0].venues.tolist() == singly * (PEOPLE_PER_BLOCK // 5)


def test_a_learned_list_moves_towards_the_newest_checkins(training):
    model, network = RECOMMENDERS["learned"].train(training), training.network
    visited = np.flatnonzero(np.diff(network.visitors.indptr))
    northern = visited[np.argsort(-network.lat[visited])[:6]]
    people, live = np.flatnonzero(network.active)[:40], LiveOverlay(network)
    live.add_checkins(np.repeat(people, 6), np.tile(northern, 40), network.now + np.arange(240))
    before, after = (recommend_all(model, people, Query(k=10), state).venues for state in (None, live))
    assert network.lat[after].mean() > network.lat[before].mean()


def test_a_checkin_at_an_unknown_venue_is_refused_and_changes_nothing(tiny):
    live = LiveOverlay(tiny([]))
    with pytest.raises(Refusal, match="known venue"):
        feed(live, [(0, 1, 0), (0, 4, 0)])
    assert entries(live.view().trails, 1) == [[[], []]]
