"""Times in any common spelling. The time of day is split off, and each distinct remainder is read once."""

import re
import unicodedata
from datetime import date
from functools import lru_cache

import polars as pl

from locpromo.intake import limits
from locpromo.intake.options import is_zone

SECONDS_PER_DAY = 86400
EPOCH_AS_SPREADSHEET_DAY = 25569  # 1 January 1970
MICROSECONDS_PER_SECOND = 10**6
MICROSECONDS_PER_DAY = SECONDS_PER_DAY * MICROSECONDS_PER_SECOND
LOCAL = ""

# `time` is in microseconds since 1970, on the clocks of `zone`: null for UTC, LOCAL, a zone's name, or an abbreviation.
# Where a date could be either, `time` reads it day first, and `month_first` the other way.
PARSED = pl.Schema(
    {"time": pl.Int64(), "month_first": pl.Int64(), "zone": pl.Categorical(), "short_year": pl.Boolean()}
)

# Spellings that polars reads directly, many times faster, and whether they name their zone.
FAST_FORMATS = {
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ": ("%Y-%m-%dT%H:%M:%SZ", True),
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z": ("%Y-%m-%dT%H:%M:%S%.fZ", True),
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d": ("%Y-%m-%dT%H:%M:%S%:z", True),
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": ("%Y-%m-%dT%H:%M:%S", False),
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": ("%Y-%m-%d %H:%M:%S", False),
}
# Hours east of UTC. Any other abbreviation, such as CST or IST, has several meanings, and must be the venue's own.
ABBREVIATIONS = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
    **{"WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9},
    **{"BRT": -3, "SAST": 2, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
# How the months' names begin in English, French, German, Italian, Portuguese and Spanish.
_MONTH_NAMES = "jan,ene,gen feb,fev mar,mrz apr,avr,abr may,mai,mag jun,juin,giu jul,juil,lug aug,aou,ago sep,set"
_MONTH_NAMES += " oct,okt,ott,out nov dec,dez,dic"
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(), 1) for name in names.split(",")}
_CLOCK = (
    r"(?i)^(?<before>.*?(?:^|[\sT,_]|[0-9]{4}:))(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?:[:.](?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?\s*(?:(?<half>[ap])\.?\s?m\b\.?)?(?<after>(?:[^0-9.:].*)?)$"
)
_OTHER_CLOCKS = {
    r"^([0-9]{8})T?([0-9]{2})([0-9]{2})([0-9]{2})([^0-9]|$)": "$1 $2:$3:$4$5",
    r"^([0-9]{8})T?([0-9]{2})([0-9]{2})([^0-9]|$)": "$1 $2:$3$4",
    r"^([^:]*[0-9][\sT,]+[0-9]{1,2})[.h]([0-9]{2})": "$1:$2",
    r"(?i)^([^:]*\s[0-9]{1,2})\s*([ap]\.?m\b)": "$1:00 $2",
}
_ZONE = re.compile(
    r"\s*(?:(?:UTC|GMT)?\s*(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?:\s*[A-Z]{3,5}|\[.*\])?"
    r"|\[?(?P<name>[A-Za-z]+/[\w/+-]+|[A-Za-z]{1,5})\]?)?\s*(?:\(.*\))?\s*(?P<year>\d{4})?\s*"
)
_FILLERS = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(at|of|de|um|a)\b|(?<=\d)(st|nd|rd|th|er)\b|(?<=\d)t$"


def parse_times(text: pl.Series) -> pl.DataFrame:
    """Parse each value into a row of PARSED, with null times where it is not a date."""
    text = text.str.strip_chars().alias("text")
    first = text.drop_nulls().head(1).to_list()
    spelling = next((FAST_FORMATS[shape] for shape in FAST_FORMATS if first and re.fullmatch(shape, first[0])), None)
    if spelling:
        time = text.str.to_datetime(spelling[0], time_unit="us", strict=False, cache=False).to_physical()
        parsed = _frame(time, time, None if spelling[1] else LOCAL)
    else:
        parsed = _numbers(text)
    # A year of two digits passes for a year of the first century.
    rest = ((parsed["time"].fill_null(-(2**62)) < -(2**55)) & (text.str.len_bytes() <= 100)).arg_true()
    if rest.is_empty():
        return parsed
    others = _numbers(text.gather(rest)) if spelling else parsed[rest]
    spelled = _spelled(text.gather(rest))
    others = others.select(pl.when(pl.col("time").is_null()).then(spelled[c]).otherwise(pl.col(c)) for c in PARSED)
    source = pl.int_range(len(text), eager=True).scatter(rest, pl.int_range(len(rest), eager=True) + len(text))
    return pl.concat([parsed, others])[source]


def _frame(time: pl.Series, month_first: pl.Series, zone: str | pl.Series | None) -> pl.DataFrame:
    frame = pl.DataFrame({"time": time, "month_first": month_first})
    return frame.with_columns(zone=pl.lit(zone).cast(pl.String).cast(pl.Categorical), short_year=False)


def _numbers(text: pl.Series) -> pl.DataFrame:
    """Parse time since 1970 in any unit, or a spreadsheet's days. From 1990 to 2100 no two ranges overlap."""
    number = text.cast(pl.Float64, strict=False)
    whole, value = pl.lit(text.cast(pl.Int64, strict=False)), pl.lit(number)
    low, high = (limits.FIRST_YEAR - 1970) * 365 * SECONDS_PER_DAY, 130 * 365 * SECONDS_PER_DAY
    seconds = (value - EPOCH_AS_SPREADSHEET_DAY) * SECONDS_PER_DAY
    days = seconds.is_between(low, high)
    time = pl.when(days).then(seconds.round().cast(pl.Int64, strict=False) * MICROSECONDS_PER_SECOND)
    for unit in (1, 10**3, 10**6, 10**9):  # seconds to nanoseconds
        exact = whole // 1000 if unit == 10**9 else whole * (MICROSECONDS_PER_SECOND // unit)
        time = time.when(value.is_between(low * unit, high * unit)).then(  # type: ignore[assignment]
            pl.coalesce(exact, (value * (MICROSECONDS_PER_SECOND / unit)).round().cast(pl.Int64, strict=False))
        )
    times, zone = pl.select(time=time, zone=pl.when(days).then(pl.lit(LOCAL)))
    return _frame(times, times, zone)


def _spelled(text: pl.Series) -> pl.DataFrame:
    if not text.str.contains(":", literal=True).all():
        for spelling, with_colons in _OTHER_CLOCKS.items():
            text = text.str.replace(spelling, with_colons)
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    parts = parts.with_columns(pl.col("before").fill_null(text), pl.col("after").fill_null(""))
    rests = parts.select("before", "after").unique()
    schema = {"day": pl.Int64, "month_first": pl.Int64, "zone": pl.String, "short_year": pl.Boolean}
    days = pl.DataFrame([_day(*rest) for rest in rests.iter_rows()], schema, orient="row")
    hour, minute, second = (pl.col(part).cast(pl.Int64).fill_null(0) for part in ("hour", "minute", "second"))
    half = pl.col("half").str.to_lowercase()
    valid = (minute < 60) & (second <= 60) & ((hour < 24) | ((hour == 24) & (minute + second == 0)))
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = pl.when(valid).then((hour * 3600 + minute * 60 + second) * MICROSECONDS_PER_SECOND + fraction)
    return parts.join(rests.hstack(days), on=["before", "after"], how="left", maintain_order="left").select(
        time=pl.col("day") + clock,
        month_first=pl.col("month_first") + clock,
        zone=pl.col("zone").cast(pl.Categorical),
        short_year="short_year",
    )


@lru_cache(maxsize=2**15)
def _day(before: str, after: str) -> tuple[int | None, int | None, str | None, bool]:
    """Parse the text around a time of day: the day's start read both ways, its zone, and if its year has two digits."""
    if not before.strip():  # the time of day came first
        before, after = after, ""
    suffix = _ZONE.fullmatch(after.replace("−", "-"))
    if not suffix:
        return None, None, None, False
    name = suffix["name"] or LOCAL
    zone: str | None = name
    offset = 0
    if suffix["sign"]:
        zone, offset = None, int(f"{suffix['sign']}1") * (int(suffix["hours"]) * 60 + int(suffix["minutes"] or 0))
    elif name.upper() in ABBREVIATIONS:
        zone, offset = None, ABBREVIATIONS[name.upper()] * 60
    elif name == "Uhr":
        zone = LOCAL
    elif "/" in name and not is_zone(name):
        return None, None, None, False
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", f"{before} {suffix['year'] or ''}"))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", re.sub(_FILLERS, " ", text.lower().strip()))
    readings, short_year = _readings(re.findall(r"[0-9]+|[a-z]+", text))
    day_first, month_first = (_start(*reading, offset) for reading in readings)
    return day_first, month_first, zone, short_year


def _readings(words: list[str]) -> tuple[list[tuple[int, int, int]], bool]:
    """Read year, month and day both day first and month first, and say whether the year had two digits."""
    figures = [word for word in words if word.isdigit()]
    months = [MONTHS.get(word[:4]) or MONTHS.get(word[:3], 0) for word in words if word.isalpha()]
    if len(words) != 3 or len(months) > 1:
        return [(0, 0, 0)] * 2, False
    if len(figures[0]) == 4:
        return [(int(figures[0]), months[0] if months else int(figures[1]), int(figures[-1]))] * 2, False
    year, short = int(figures[-1]), len(figures[-1]) == 2
    if short:
        year += 2000 if year < 90 else 1900
    if months:
        return [(year, months[0], int(figures[0]))] * 2, False
    first, second = int(figures[0]), int(figures[1])
    return [(year, second, first), (year, first, second)], short


def _start(year: int, month: int, day: int, offset_minutes: int) -> int | None:
    try:
        days = (date(year, month, day) - date(1970, 1, 1)).days
    except (ValueError, OverflowError):
        return None
    return days * MICROSECONDS_PER_DAY - offset_minutes * 60 * MICROSECONDS_PER_SECOND


def with_clock(dates: pl.Series, clocks: pl.Series) -> pl.Series:
    """Join a column of dates and one of times of day. A spreadsheet gives dates a midnight, and times a day in 1899."""
    days = dates.str.strip_chars().str.replace(r"[ T]00:00(:00)?$", "")
    joined = days + " " + clocks.str.replace(r"^1899-12-3\d ", "").fill_null("")
    return joined.zip_with(~days.str.contains(":").fill_null(False), days)
