"""Ids, positions, names and categories, from text. Tidying a tidy value changes nothing, so exports read back."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

import polars as pl

from locpromo.intake import limits

CATEGORY_MARKS = "|;"
_NUMBER = r"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?"
_POINT = rf"(?i)^\s*(?:srid=\d+;\s*)?point\s*z?m?\s*\(\s*(?<lon>{_NUMBER})[\s,]+(?<lat>{_NUMBER})[^()]*\)\s*$"
_PAIR = rf"^\s*\(?(?<lat>{_NUMBER})\s*,\s*(?<lon>{_NUMBER})\)?\s*$"


def tidy_ids(text: pl.Series) -> pl.Series:
    """Strip ids of surrounding space, and make empty ones null."""
    if text.str.contains(r"[\x00\r]").any():  # from formats other than text, whose reading does the same
        text = text.str.replace_all(r"\x00", "").str.replace_all(r"\r\n?", "\n")
    text = text.str.strip_chars()
    return text.replace("", None) if (text == "").any() else text


def tidy_words(text: pl.Expr) -> pl.Expr:
    """Normalise a name's spaces and accents, and cut it to the longest that is kept."""
    text = text.str.replace_all(r"\x00", "").str.replace_all(r"[\s\p{Cc}]{2,}|[[\s\p{Cc}]&&[^ ]]", " ")
    return text.str.normalize("NFC").str.strip_chars().str.head(limits.NAME_CHARACTERS).str.strip_chars()


def parse_positions(batch: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Parse degrees from `lat` and `lon`, or else `position`. They are not yet checked for range."""
    lat = lon = pl.repeat(None, len(batch), dtype=pl.Float64, eager=True)
    if "lat" in batch and "lon" in batch:
        lat, lon = _degrees(batch["lat"]), _degrees(batch["lon"])
    if "position" in batch and batch["position"].is_not_null().any():
        for shape in (_POINT, _PAIR):
            point = _as_wkt(batch["position"]).str.extract_groups(shape).struct.unnest()
            lat, lon = lat.fill_null(_degrees(point["lat"])), lon.fill_null(_degrees(point["lon"]))
    return lat.alias("lat"), lon.alias("lon")


def _as_wkt(text: pl.Series) -> pl.Series:
    """Spell out points in hexadecimal WKB, as PostGIS and GeoParquet keep them."""
    binary = text.str.contains(r"^0[01]([0-9a-fA-F]{8}){5,10}$").arg_true()
    if binary.is_empty():
        return text
    import shapely

    with warnings.catch_warnings(action="ignore"):
        points = shapely.from_wkb(text.gather(binary).to_numpy(), on_invalid="ignore")
    return text.clone().scatter(
        binary, pl.Series(shapely.to_wkt(points, rounding_precision=-1).tolist(), dtype=pl.String)
    )


def _degrees(text: pl.Series) -> pl.Series:
    degrees = text.cast(pl.Float64, strict=False)
    if degrees.null_count() > text.null_count():
        text = (
            text.str.normalize("NFKC").str.replace_all(r"[\s°]", "").str.replace_many([",", "−", "–"], [".", "-", "-"])
        )
        text = text.str.replace(r"^([0-9.]+)[SW-]$", "-$1").str.replace(r"^([0-9.]+)[NE]$", "$1")
        degrees = text.cast(pl.Float64, strict=False)
    return degrees.fill_nan(None)


def parse_lists(text: pl.Series, marks: str) -> pl.Series:
    """Parse lists written with one of `marks` between items, or as JSON or Python writes them."""
    text = text.str.strip_chars().fill_null("")
    lists = text.str.replace_many(list(marks), [marks[0]] * len(marks)).str.split(marks[0])
    written = text.filter(text.str.starts_with("[")).unique()
    if written.is_empty():
        return lists
    items = pl.Series([_items(literal, marks) for literal in written], dtype=pl.List(pl.String))
    parsed = pl.DataFrame({"text": written, "items": items})
    joined = text.to_frame("text").join(parsed, on="text", how="left", maintain_order="left")
    return joined.select(pl.coalesce("items", lists)).to_series()


def _items(literal: str, marks: str) -> list[str]:
    value: Any = None
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                value = parse(literal)
            break
    if not isinstance(value, list):
        return re.split(f"[{re.escape(marks)}]", literal)
    items = (item.get("name", item.get("title")) if isinstance(item, dict) else item for item in value)
    return [str(item).encode(errors="replace").decode() for item in items if isinstance(item, str | int)]


def parse_categories(text: pl.Series, separator: str | None) -> pl.Series:
    """Parse each venue's categories into a list of distinct, tidy names."""
    # Many venues share few lists, so each distinct one is read once.
    distinct = text.fill_null("").unique()
    names = parse_lists(distinct, CATEGORY_MARKS + (separator or "")).list.eval(tidy_words(pl.element()))
    names = names.list.filter(pl.element() != "").list.unique(maintain_order=True).list.head(limits.CATEGORIES)
    return names.gather(text.fill_null("").cast(pl.Enum(distinct)).to_physical()).alias("categories")
