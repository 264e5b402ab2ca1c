"""One row for each venue, from a venues table and from details that ride on check-ins."""

from collections.abc import Callable

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake import limits
from locpromo.intake.advice import Advice, column_option
from locpromo.intake.options import Options
from locpromo.intake.rows import USABLE, TableSheets
from locpromo.intake.tables import VENUES
from locpromo.intake.values import parse_categories, tidy_words
from locpromo.intake.zones import share_at_sea

PLACE = pl.Schema({name: VENUES[name] for name in ("venue_id", "lat", "lon")})
_LAT, _LON = pl.col("lat"), pl.col("lon")
_GIVEN = (_LAT != 0) | (_LON != 0)
PLACED = ((_LAT.abs() <= 90) & (_LON.abs() <= 180) & _GIVEN).fill_null(False)


def gather_venues(
    tables: list[tuple[pl.DataFrame, TableSheets]], known: Callable[[pl.Series], pl.DataFrame]
) -> pl.DataFrame:
    """Merge what the tables say of each venue into one row of VENUES, with nulls for no position.

    The first position and name given stand, and categories are pooled.
    """
    described = [
        _described(rows.filter(USABLE), table)
        for rows, table in tables
        if {"lat", "name", "categories"} & {*rows.columns}
    ]
    venues = pl.concat([VENUES.to_frame(), *described])
    repeated = venues["venue_id"].is_duplicated()
    if repeated.any():
        merged = (
            venues.filter(repeated)
            .group_by("venue_id")
            .agg(
                pl.col("lat", "lon").first(ignore_nulls=True),
                pl.col("name").replace("", None).first(ignore_nulls=True).fill_null(""),
                pl.col("categories").explode().drop_nulls().unique(maintain_order=True).head(limits.CATEGORIES),
            )
        )
        venues = venues.unique("venue_id", keep="first", maintain_order=True).update(merged, on="venue_id")
    # A position on a check-in may be the phone's, so only a venues table moves a venue that is already stored.
    listed = [rows.filter(USABLE, PLACED)["venue_id"] for rows, table in tables if table.sheets[0].role == "venues"]
    stored = known(venues.filter(~pl.col("venue_id").is_in(listed[0].implode()) if listed else True)["venue_id"])
    return venues.update(stored, on="venue_id") if len(stored) else venues


def _described(rows: pl.DataFrame, table: TableSheets) -> pl.DataFrame:
    """Return rows of VENUES, where a venue stands once for each way in which it is described."""
    words = [name for name in ("name", "categories") if name in rows]
    if "lat" not in rows:
        rows = rows.with_columns(lat=pl.lit(None, pl.Float64), lon=pl.lit(None, pl.Float64))
    rows = rows.select("sheet", "venue_id", *words, pl.when(PLACED).then(pl.col("lat", "lon")))
    if table.sheets[0].role == "checkins":
        rows = rows.filter(pl.struct("venue_id", *words, _LAT.is_null()).is_first_distinct())
    rows = rows.with_columns(pl.lit("").alias(name) for name in ("name", "categories") if name not in words)
    frames = [VENUES.to_frame()]
    for (sheet,), own in rows.partition_by("sheet", as_dict=True).items():
        categories = parse_categories(own["categories"], table.sheets[sheet].list_separator)
        frames.append(own.select(*PLACE, tidy_words(pl.col("name")).fill_null(""), categories))
    return pl.concat(frames)


def check_positions(rows: pl.DataFrame, table: TableSheets, options: Options) -> list[str]:
    """Refuse positions that are wrong as a whole, and give notes on those that may be."""
    if "lat" not in rows:
        return []
    given = rows.select("sheet", "line", "reason", "venue_id", "lat", "lon").filter(
        USABLE, _GIVEN, _LAT.is_finite(), _LON.is_finite()
    )
    if given.is_empty():
        return []
    mapped = table.sheets[0]
    swap = Advice("Write each position as POINT (longitude latitude).")
    if "lat" in mapped.columns and "lon" in mapped.columns:
        swap = Advice(
            f"Swap the columns: choose “{mapped.columns['lon']}” as the latitude, and “{mapped.columns['lat']}” as "
            "the longitude.",
            *(column_option(mapped.role, field) for field in ("lat", "lon")),
        )
    outside = given.filter((_LAT.abs() > 180) | (_LON.abs() > 360))
    if len(outside) > len(given) / 2:
        raise Refusal(
            f"{table.quote(outside)}: positions are not in degrees, and look projected. "
            "Convert them to WGS 84 latitude and longitude."
        )
    # In a worldwide file only some swapped positions are impossible, but then no longitude is beyond 90.
    swapped = given.filter(_LAT.abs().is_between(90, 180, closed="right"), _LON.abs() <= 90)
    if len(swapped) > len(given) / 2 or (len(swapped) > max(len(given) / 20, 2) and (given["lon"].abs() <= 90).all()):
        raise Refusal(f"{table.quote(swapped)}: latitude and longitude seem swapped. {swap}", options=swap.options)
    polar = given.filter(_LAT.is_between(-90, -60), _LON.abs() < 60)
    if len(polar) >= max(0.9 * len(given), 5) and "lat" not in options.columns.get(mapped.role, {}):
        raise Refusal(
            f"{table.quote(polar)}: the venues lie in Antarctica, so latitude and longitude seem swapped. {swap} "
            "If they are right, choose the columns as they are.",
            options=swap.options,
        )
    placed = given.gather_every(len(given) // 100 + 1).filter(PLACED)
    if len(placed) and share_at_sea(placed) > 0.5:
        doubt = f"Most positions in {mapped.sheet.name} are at sea. Are latitude and longitude swapped?"
        return [Advice(f"{doubt} If so: {swap}", *swap.options)]
    return []
