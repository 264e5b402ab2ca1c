"""The times that a cron expression stands for, by Celery's own crontab."""

import re
import zoneinfo
from datetime import UTC, datetime
from typing import Any

from celery.schedules import ParseException
from django_celery_beat.models import CrontabSchedule

from locpromo.errors import Refusal
from locpromo.web.forms import time_zones

PRESETS = {
    "0 3 * * *": "Every night at 03:00",
    "0 3 * * 1": "Every Monday at 03:00",
    "0 3 1 * *": "On the 1st of each month at 03:00",
    "0 */6 * * *": "Every six hours",
}
FIELDS = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
MAX_LENGTH = 64
# Celery's parser ignores what follows a range or a step, so `1-5x` would pass.
_VALUE = r"(\d{1,2}|[a-z]{3})"
_PART = rf"({_VALUE}|(\*|{_VALUE}-{_VALUE})(/[1-9]\d?)?)"
_HOW = "Give minute, hour, day of the month, month and day of the week (0 to 6 from Sunday), as in 30 2 * * 1-5."


def crontab_fields(cron: str, time_zone: str) -> dict[str, Any]:
    """Check a cron expression and a zone, and return them as a `CrontabSchedule`'s fields."""
    if time_zone not in time_zones():
        raise Refusal(f"There is no time zone called {time_zone}. Name one as in Europe/Paris.")
    values = cron.lower().split()
    well_formed = all(re.fullmatch(rf"{_PART}(,{_PART})*", value, re.ASCII) for value in values)
    if len(values) != len(FIELDS) or len(cron) > MAX_LENGTH or not well_formed:
        raise Refusal(f"Cannot read the schedule. {_HOW}")
    fields: dict[str, Any] = dict(zip(FIELDS, values, strict=True))
    if "*" not in (fields["day_of_month"], fields["day_of_week"]):
        # Unix's cron fires on either, and Celery's only on both.
        raise Refusal("Choose days of the month or days of the week, not both.")
    return fields | {"timezone": zoneinfo.ZoneInfo(time_zone)}


def next_runs(cron: str, time_zone: str, after: datetime, count: int = 1) -> list[datetime]:
    """List the next `count` times after a moment, in the schedule's zone."""
    fields = crontab_fields(cron, time_zone)
    try:
        crontab = CrontabSchedule(**fields).schedule
    except (ValueError, ParseException):
        raise Refusal(f"{cron} has a value out of range, or a date that never comes. {_HOW}") from None
    runs: list[datetime] = []
    moment = after.astimezone(UTC)
    while len(runs) < count:
        last, step, _ = crontab.remaining_delta(moment)
        moment = (last + step).astimezone(UTC)
        if moment > after:  # in an hour that the clocks repeat, a step lands in its first pass
            runs.append(moment.astimezone(crontab.tz))
    return runs
