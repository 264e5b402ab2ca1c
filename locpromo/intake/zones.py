"""From what a column of times says to instants: the order of day and month, and the clocks that were meant."""

from collections.abc import Callable

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake.advice import Advice
from locpromo.intake.times import LOCAL, MICROSECONDS_PER_DAY

ORDERS = {"dmy": "day first", "mdy": "month first"}


def settle_date_order(
    rows: pl.DataFrame, order: str | None, quote: Callable[[pl.DataFrame], str], whole: bool
) -> tuple[pl.Series, list[str]]:
    """Choose day first or month first for a whole column, and return each row's time, with notes.

    `quote` cites the first of some rows. Unless `whole`, more rows follow.
    """
    day_first, month_first = pl.col("time"), pl.col("month_first")
    differing = rows.filter(day_first.ne_missing(month_first))
    if differing.is_empty():
        return rows["time"], []
    why = "as chosen"
    if order is None:
        proofs = {"dmy": differing.filter(month_first.is_null()), "mdy": differing.filter(day_first.is_null())}
        proven = [name for name, proof in proofs.items() if len(proof)]
        if len(proven) == 2:
            raise _unsettled(f"{quote(proofs['dmy'])} has the day first, but {quote(proofs['mdy'])} the month.")
        if not proven and whole:
            raise _unsettled(f"{quote(differing)}: every date reads both as day/month and as month/day.")
        short = differing.filter("short_year")["time"].cast(pl.Datetime("us"))
        if whole and proven == ["dmy"] and short.dt.year().n_unique() > short.dt.day().n_unique() + 1:
            raise _unsettled(f"{quote(differing)}: the year may come first. Write it with four digits, or else:")
        order = proven[0] if proven else "dmy"
        why = "the only way that fits the whole column" if proven else "for now: the rest of the file has to settle it"
    return rows["time" if order == "dmy" else "month_first"], [f"Dates were read {ORDERS[order]}, {why}."]


def _unsettled(cause: str) -> Refusal:
    return Refusal(f"{cause} Choose the date order.", options=["date_order"])


def to_utc(rows: pl.DataFrame, places: pl.DataFrame, timezone: str | None) -> tuple[pl.Series, list[str]]:
    """Turn rows of venue_id, time and zone into microseconds since 1970 in UTC, with notes.

    `places` has venue_id, lat and lon. An instant is null where an abbreviation is not the venue's own.
    """
    zoned = rows.select("venue_id", "time", "zone").with_row_index().drop_nulls(["zone", "time"])
    if zoned.is_empty():
        return rows["time"], ["Times give their own offset from UTC."] if len(rows) else []
    if timezone:
        zoned = zoned.with_columns(clocks=pl.lit(timezone, pl.Categorical))
    else:
        zoned = zoned.join(_zones(places.join(zoned, on="venue_id", how="semi")), on="venue_id")
    instants, notes, changes, local_zones = rows["time"].clone(), [], 0, set()
    for (zone, clocks), group in zoned.drop("venue_id").partition_by("zone", "clocks", as_dict=True).items():
        clocks = zone if "/" in zone else clocks
        wall = group["time"].clip(0, 200 * 365 * MICROSECONDS_PER_DAY).cast(pl.Datetime("us"))
        instant = wall.dt.replace_time_zone(clocks, ambiguous="null", non_existent="null")
        changes += instant.null_count()
        if instant.has_nulls():
            # In the hour that a change of the clocks skips or repeats, take the offset from before the change.
            before = wall.dt.offset_by("-1d").dt.replace_time_zone(clocks, ambiguous="earliest", non_existent="null")
            instant = instant.fill_null(before.dt.offset_by("24h"))
        utc = instant.to_physical()
        if zone == LOCAL:
            local_zones.add(clocks)
        elif "/" not in zone:
            now, soon = (instant.dt.offset_by(shift).dt.to_string("%Z") == zone for shift in ("0h", "1h"))
            utc = pl.select(pl.when(now).then(utc).when(soon).then(utc + MICROSECONDS_PER_DAY // 24)).to_series()
        instants.scatter(group["index"], utc)
    if local_zones and timezone:
        notes.append(f"Times with no zone were read as {timezone}, as chosen.")
    elif local_zones:
        named = ", ".join(sorted(local_zones)) if len(local_zones) <= 3 else f"{len(local_zones)} time zones"
        notes.append(
            Advice(
                f"Times with no zone were read as local time at the venue ({named}). "
                "If they are not, choose their time zone.",
                "timezone",
            )
        )
    if changes:
        notes.append(f"Times in an hour that the clocks skipped or repeated ({changes:,}) keep the earlier offset.")
    if local_zones and (zoned["time"] % MICROSECONDS_PER_DAY == 0).all():
        notes.append("Dates have no time of day, so each is stored as its midnight, and a day's visits count once.")
    return instants, notes


def zone_at(lat: float, lon: float) -> str:
    """Name the time zone at a position in degrees. At sea, it is the nautical one."""
    from tzfpy import get_tz

    return get_tz(lon, lat) or f"Etc/GMT{-round(lon / 15):+d}"


def _zones(places: pl.DataFrame) -> pl.DataFrame:
    zones = [zone_at(lat, lon) for lat, lon in places.select("lat", "lon").iter_rows()]
    return places.select("venue_id", clocks=pl.Series(zones, dtype=pl.Categorical))


def share_at_sea(places: pl.DataFrame) -> float:
    """Compute the share of positions that lie in a nautical time zone."""
    zones = _zones(places)["clocks"]
    return sum(zone.startswith("Etc/") for zone in zones) / len(zones)
