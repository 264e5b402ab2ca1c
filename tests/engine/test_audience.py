from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.engine import audience
from locpromo.engine.network import SECONDS_PER_DAY, SECONDS_PER_HOUR

MIN_GROUP_SIZE = 5
NEW_YORK = ZoneInfo("America/New_York")
CALENDAR = audience.Calendar(date(2023, 1, 1), date(2024, 4, 1), NEW_YORK)
END = int(CALENDAR.midnight(CALENDAR.until).timestamp())


def frame(rows, venue=0):
    visits = pl.DataFrame(rows, {"person": pl.Int64, "seconds": pl.Int64}, orient="row")
    return visits.with_columns(venue=venue).sort("seconds", "person")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 80), st.integers(0, 400), st.sampled_from(list(audience.UNITS)))
def test_each_period_is_a_literal_count_of_a_group_or_is_hidden(random_seed, people, count, unit):
    random = np.random.default_rng(random_seed)
    visits = frame(
        list(
            zip(
                random.integers(people, size=count),
                END - 1 - random.integers(90 * SECONDS_PER_DAY, size=count),
                strict=True,
            )
        )
    )
    periods, edges = audience.timeline_by(unit, visits, CALENDAR, MIN_GROUP_SIZE).periods, CALENDAR.edges(unit)
    seen, log = set(), []
    for person, seconds, _ in visits.iter_rows():
        log.append((datetime.fromtimestamp(seconds, NEW_YORK).date(), person, person not in seen))
        seen.add(person)
    for period, start, stop in zip(periods, edges[:-1], edges[1:], strict=True):
        within = [(person, first) for day, person, first in log if start <= day < stop]
        new, back = ({person for person, first in within if first == wanted} for wanted in (True, False))
        assert period.visits == (round(len(within) / 5) * 5 if len(new | back) >= MIN_GROUP_SIZE else None)
        if min(len(new), len(back)) < MIN_GROUP_SIZE:
            assert period.new is period.returning is None
        else:
            assert abs(period.new - len(new)) < MIN_GROUP_SIZE
            assert period.new + period.returning == period.visits


def test_one_regulars_many_visits_show_nowhere():
    visits = frame([(1, END - hours * SECONDS_PER_HOUR) for hours in range(1, 2000, 7)])
    assert {period.visits for period in audience.timeline(visits, CALENDAR, MIN_GROUP_SIZE).periods} == {None}
    assert audience.busy_times(visits, NEW_YORK, MIN_GROUP_SIZE) == audience.BusyTimes(
        [None] * 24, [None] * 7, [], [], [], None
    )


def test_a_quieter_venue_gets_longer_periods():
    def unit(hours_apart):
        visits = frame([(n, END - 1 - n * hours_apart * SECONDS_PER_HOUR) for n in range(450 * 24 // hours_apart)])
        return audience.timeline(visits, CALENDAR, MIN_GROUP_SIZE).unit

    assert [unit(6), unit(48), unit(168)] == ["week", "month", "quarter"]


def test_periods_that_the_data_covers_in_part_are_left_out():
    calendar = audience.Calendar(date(2024, 1, 10), date(2024, 4, 8), NEW_YORK)
    assert calendar.edges("month") == [date(2024, 2, 1), date(2024, 3, 1), date(2024, 4, 1)]


def test_hours_follow_the_local_clocks_through_summer_time():
    mondays = [datetime(2024, 1, 8, 2, 30, tzinfo=UTC), datetime(2024, 7, 8, 1, 30, tzinfo=UTC)]
    visits = frame([(n, int(mondays[n % 2].timestamp()) + n) for n in range(10)])
    result = audience.busy_times(visits, NEW_YORK, MIN_GROUP_SIZE)
    assert result.hours == [10 if hour == 21 else None for hour in range(24)]
    assert result.weekdays == [None] * 6 + [10]


def test_dates_with_no_time_of_day_give_no_hours():
    assert (
        audience.busy_times(frame([(n, END - n * SECONDS_PER_DAY) for n in range(70)]), NEW_YORK, MIN_GROUP_SIZE).hours
        == []
    )


def test_customers_join_the_cohort_a_group_at_a_time():
    sizes = [len(audience.cohort(frame([(n, n) for n in range(count)]), MIN_GROUP_SIZE)) for count in range(17)]
    assert sizes == [0] * 10 + [10] * 5 + [15] * 2


def test_other_venues_need_a_group_and_are_never_said_to_hold_most_customers():
    assert audience.shared_venues(np.array([4, 40, 9, 14]), 40, MIN_GROUP_SIZE, limit=8) == [(1, 20), (3, 10), (2, 5)]


def test_a_share_needs_a_group_on_each_side():
    assert [audience.rounded_share(part, 20, MIN_GROUP_SIZE) for part in (4, 5, 15, 16)] == [None, 0.25, 0.75, None]


def test_a_comparison_counts_every_venue_and_needs_three_with_a_group():
    def venue(number, people):
        return frame([(n, 0) for n in range(people)] + [(n, 3 * SECONDS_PER_DAY) for n in range(people // 2)], number)

    others = [venue(1, 4), venue(2, 10), venue(3, 30), venue(4, 60)]
    assert audience.compare_with_peers(venue(0, 40), pl.concat(others[:3]), 3, MIN_GROUP_SIZE) is None
    sizes = {"venues": 5, "customers": 40, "typical_customers": 10, "ahead_of": 4, "behind": 1}
    shares = {"came_back": 0.5, "typical_came_back": 0.5}
    assert audience.compare_with_peers(venue(0, 40), pl.concat(others), 5, MIN_GROUP_SIZE) == audience.PeerComparison(
        **sizes, **shares
    )


def change_by(unit, visits):
    return audience.recent_change(
        audience.timeline_by(unit, visits, CALENDAR, MIN_GROUP_SIZE), visits, CALENDAR, MIN_GROUP_SIZE
    )


def weekly(*groups):
    """Each list of people comes in one week, spread over its days. The last week ends the calendar."""
    weeks = enumerate(reversed(groups))
    return frame(
        [
            (who, END - 1 - (7 * back + at % 7) * SECONDS_PER_DAY - at)
            for back, week in weeks
            for at, who in enumerate(week)
        ]
    )


def test_first_visits_count_in_periods_whose_split_is_hidden():
    visits = weekly(range(20), [*range(10), *range(20, 25)], range(30, 40), [0, 1, *range(40, 50)], [2, 50])
    result = change_by("week", visits)
    assert (result.visits, result.first_visits) == (40, 25)  # of 39 and 26


def test_a_total_does_not_give_away_the_visits_of_a_hidden_few():
    assert change_by("week", weekly(range(10), range(10), range(10), [1] * 30)).visits is None


@pytest.mark.parametrize(("now", "direction"), [(55, 0), (75, 1), (25, -1)])
def test_a_trend_is_called_only_beyond_chance(now, direction):
    sizes = [50] * 4 + [now] * 4
    visits = weekly(*(range(100 * week, 100 * week + size) for week, size in enumerate(sizes)))
    assert change_by("week", visits).direction == direction


def test_one_new_regular_or_one_party_is_no_trend_and_no_busy_day():
    steady = weekly(*(range(100 * week, 100 * week + 14) for week in range(8)))
    regular = frame([(-1, END - 1 - hours * SECONDS_PER_HOUR) for hours in range(0, 28 * 24, 7)])
    party = frame([(-n, END - 3 * SECONDS_PER_DAY - n) for n in range(1, 90)])
    for extra in (regular, party):
        visits = pl.concat([steady, extra]).sort("seconds")
        result = change_by("week", visits)
        assert result.visits > 2 * result.visits_before and result.direction == 0
        assert audience.busy_times(visits, NEW_YORK, MIN_GROUP_SIZE).busy_days == []


def test_real_patterns_are_found_and_the_lull_is_an_hour_when_the_venue_is_open():
    random = np.random.default_rng(0)
    hours = np.array([1, *[0] * 6, 50, 150, 50, 50, 40, 10, 40, 50, 50, 10, *[0] * 7])
    weekdays = np.array([1, 2, 2, 2, 2, 3, 2])
    days = 7 * random.integers(-3, 0, 900) + random.choice(7, 900, p=weekdays / weekdays.sum())
    days -= 7 * random.choice([0, 24, 27, 30, 33], 900)  # all in summer time
    seconds = END + days * SECONDS_PER_DAY + random.choice(24, 900, p=hours / hours.sum()) * SECONDS_PER_HOUR
    result = audience.busy_times(frame(list(enumerate(seconds + np.arange(900)))), NEW_YORK, MIN_GROUP_SIZE)
    assert (result.busy_days, result.quiet_days, result.rush_hours, result.lull_hour) == ([5], [0], [8], 12)


@pytest.mark.parametrize("together", ["nobody", "a person's visits", "a party"])
def test_with_times_shuffled_patterns_are_claimed_no_more_often_than_stated(together):
    random, venues = np.random.default_rng(0), 100
    trends = patterns = 0
    for _ in range(venues):
        count = int(random.integers(100, 3000))
        person = random.zipf(1.5, count) % 40 if together == "a person's visits" else random.integers(count, size=count)
        groups = {"nobody": np.arange(count), "a person's visits": person, "a party": np.arange(count) // 6}[together]
        age = random.integers(
            52 * 7 * SECONDS_PER_DAY if together == "nobody" else 8 * 7 * SECONDS_PER_DAY, size=count + 40
        )[groups]
        visits = frame(list(zip(person, END - 1 - age, strict=True)))
        result = audience.busy_times(visits, NEW_YORK, MIN_GROUP_SIZE)
        patterns += bool(result.busy_days or result.quiet_days or result.rush_hours or result.lull_hour is not None)
        trends += change_by("week", visits).direction != 0
    assert max(trends, patterns) <= audience.ERROR_RATE * venues


def test_a_weight_falls_with_the_place_in_a_list():
    assert audience.rank_weights(np.array([[7, 1, 2], [1, 2, 7], [1, 2, -1]]), [7]).tolist() == [1, 0.5, 0]
