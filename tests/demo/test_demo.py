import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from locpromo.demo import generate
from locpromo.engine.frames import network_from_frames
from locpromo.errors import Refusal
from locpromo.intake.tables import CHECKINS, FRIENDSHIPS, VENUES


@pytest.fixture(scope="module")
def city():
    return generate(people=1000)


def test_the_generator_loads_no_django():
    script = "import sys; from locpromo.demo import generate; assert 'django' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_random_seed_decides_the_tables():
    first, again, other = (generate(people=150, seed=seed) for seed in (1, 1, 2))
    assert all(getattr(first, name).equals(getattr(again, name)) for name in ("checkins", "venues", "friendships"))
    assert not first.checkins.equals(other.checkins)


@pytest.mark.parametrize("sizes", [{"people": 1}, {"people": 2, "venues": 1}, {"people": 300, "cities": 20}, {}])
def test_the_tables_are_clean(sizes):
    tables = generate(**{"people": 150} | sizes)
    assert (tables.checkins.schema, tables.venues.schema, tables.friendships.schema) == (CHECKINS, VENUES, FRIENDSHIPS)
    assert tables.checkins.is_unique().all()
    assert set(tables.checkins["venue_id"]) <= set(tables.venues["venue_id"])
    pairs = {frozenset(pair) for pair in tables.friendships.rows()}
    assert len(pairs) == len(tables.friendships)
    assert all(len(pair) == 2 for pair in pairs)


def test_stated_sizes_are_met():
    tables = generate(people=400, venues=333, checkins=9001, friendships=777, cities=3)
    assert (len(tables.venues), len(tables.checkins), len(tables.friendships)) == (333, 9001, 777)


def test_the_year_runs_up_to_the_end():
    end = datetime(2024, 7, 9, 15, tzinfo=UTC)
    times = generate(people=150, end=end).checkins["time"]
    assert end - timedelta(days=2) < times.max() < end
    assert end - timedelta(days=366) < times.min() < end - timedelta(days=360)


def test_more_cities_than_people_is_refused():
    with pytest.raises(Refusal, match="each city"):
        generate(people=2, cities=3)


def test_bakeries_fill_in_the_local_morning_and_bars_at_night(city):
    hours = (
        city.checkins.join(city.venues, on="venue_id")
        .group_by(pl.col("categories").list.first())
        .agg(pl.col("time").dt.convert_time_zone("America/Denver").dt.hour().median())
    )
    hours = dict(hours.rows())
    assert 7 <= hours["Bakery"] <= 10
    assert 19 <= hours["Bar"] <= 22


def test_friends_share_friends_and_a_few_have_very_many(city):
    friends = network_from_frames(city.checkins, city.venues, city.friendships).network.friends
    degree = friends.sum(axis=1)
    assert (friends @ friends * friends).sum() / (degree * (degree - 1)).sum() > 0.1
    assert degree.max() > 5 * np.median(degree)


def test_people_follow_friends_more_than_they_follow_strangers(city):
    firsts = city.checkins.group_by("user_id", "venue_id").agg(pl.col("time").min())

    def follows(pairs):
        both = pairs.join(firsts, on="user_id").join(firsts.rename({"user_id": "friend_id"}), ["friend_id", "venue_id"])
        return (both["time"] - both["time_right"]).dt.total_days().abs().is_between(1, 14).sum()

    assert follows(city.friendships) > 2 * follows(city.friendships.with_columns(pl.col("friend_id").shuffle(0)))
