from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django_celery_beat.models import CrontabSchedule

from apps.schedules.timing import PRESETS, crontab_fields, next_runs
from locpromo.errors import Refusal

SPRING, AUTUMN = datetime(2027, 3, 13, tzinfo=UTC), datetime(2027, 11, 6, tzinfo=UTC)


def shown(cron, after, count=3):
    return [f"{run:%d %H:%M %Z}" for run in next_runs(cron, "America/New_York", after, count)]


def test_a_time_that_the_clocks_skip_runs_an_hour_later():
    assert shown("30 2 * * *", SPRING) == ["13 02:30 EST", "14 03:30 EDT", "15 02:30 EDT"]


def test_a_time_that_the_clocks_repeat_runs_once():
    assert shown("30 1 * * *", AUTUMN) == ["06 01:30 EDT", "07 01:30 EDT", "08 01:30 EST"]


def test_no_run_is_in_the_past_during_a_repeated_hour():
    assert shown("*/20 * * * *", datetime(2027, 11, 7, 6, 10, tzinfo=UTC), 1) == ["07 02:00 EST"]


@pytest.mark.parametrize("start", [SPRING, AUTUMN, datetime(2027, 12, 30, tzinfo=UTC)])
@pytest.mark.parametrize("cron", ["30 2 * * *", "30 1 * * *", "0,30 1-3 * * *", "0 */6 * * *", "0 3 1,7,14 * *"])
def test_the_runs_shown_are_those_that_the_scheduler_finds_due(cron, start):
    crontab = CrontabSchedule(**crontab_fields(cron, "America/New_York")).schedule
    fired, last = [], start
    for now in (start + timedelta(minutes=minutes) for minutes in range(15, 4 * 24 * 60, 15)):
        crontab.nowfun = lambda now=now: now.astimezone(ZoneInfo("America/New_York"))
        if crontab.is_due(last).is_due:
            fired.append(last := now)
    assert fired
    assert [run.astimezone(UTC) for run in next_runs(cron, "America/New_York", start, len(fired))] == fired


def test_presets_fire_when_their_names_say():
    firsts = [shown(cron, SPRING, 1)[0] for cron in PRESETS]
    assert firsts == ["13 03:00 EST", "15 03:00 EDT", "01 03:00 EDT", "13 00:00 EST"]


@pytest.mark.parametrize(
    "cron",
    [
        "",
        "daily",
        "* * * *",
        "60 * * * *",
        "*/0 * * * *",
        "0 0 30 2 *",
        "0 0 * * 1-5x",
        "0 0 1 * 1",
        "٣ * * * *",
        "0 0 * * xyz",
    ],
)
def test_a_bad_expression_is_refused(cron):
    with pytest.raises(Refusal):
        next_runs(cron, "UTC", SPRING)


@pytest.mark.parametrize("zone", ["", "Mars/Olympus", "../UTC"])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(Refusal, match="no time zone"):
        next_runs("0 3 * * *", zone, SPRING)
