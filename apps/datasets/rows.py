"""A data set's rows as data frames, with people and venues by number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from apps.datasets import partitions
from apps.datasets.bulk import copy_out
from apps.datasets.models import KEY_SPAN, CheckIn, Dataset, PartitionedRow, Person, Venue

# Past this many ids, reading the whole table beats looking each one up.
LOOKUP_LIMIT = 50_000

COLUMNS: dict[str, tuple[str, Any]] = {
    "number": (f"mod(id, {KEY_SPAN})", pl.Int64),
    "person": (f"mod(person_id, {KEY_SPAN})", pl.Int32),
    "friend": (f"mod(friend_id, {KEY_SPAN})", pl.Int32),
    "venue": (f"mod(venue_id, {KEY_SPAN})", pl.Int32),
    "microseconds": ("(extract(epoch FROM time) * 1000000)::bigint", pl.Int64),
    "seconds": ("floor(date_part('epoch', time))::bigint", pl.Int64),
    "external_id": ("external_id", pl.String),
    "name": ("name", pl.String),
    "categories": ("array_to_json(categories)", pl.String),
    "lat": ("ST_Y(location)", pl.Float64),
    "lon": ("ST_X(location)", pl.Float64),
    "checkin_count": ("checkin_count", pl.Int64),
    "visitor_count": ("visitor_count", pl.Int64),
    "min_zoom": ("min_zoom", pl.Int64),
}


def read(
    model: type[PartitionedRow], dataset: Dataset, *names: str, since: Mapping[str, int] | None = None
) -> pl.DataFrame:
    """Read `number` and the named COLUMNS, in order, from the high-water marks `since` up to the data set's own.

    Rows are only ever appended, so frames read up to the same marks agree, whatever arrives meanwhile.
    """
    start = (since or {}).get(str(model._meta.model_name), 0)
    span = [dataset.key(start), dataset.key(dataset.high_water_mark(model))]
    return _select(model, dataset, names, "id >= %s AND id < %s", span).sort("number")


def user_ids(dataset: Dataset) -> pl.Series:
    """Read the id of every stored person."""
    return read(Person, dataset, "external_id")["external_id"]


def corrected_venues(dataset: Dataset, *names: str, since: int) -> pl.DataFrame:
    """Read the venues that were corrected after a version of the data set, as they now stand."""
    end = dataset.key(dataset.high_water_mark(Venue))
    return _select(Venue, dataset, names, "corrected_in > %s AND id < %s", [since, end])


def with_ids(model: type[PartitionedRow], dataset: Dataset, ids: pl.Series, *names: str) -> pl.DataFrame:
    """Read the people or venues that have these ids of the user's."""
    names = ("external_id", *names)
    if not dataset.version or ids.is_empty():
        return _decoded(pl.DataFrame(schema={name: COLUMNS[name][1] for name in ("number", *names)}))
    ids = ids.filter(~ids.str.contains("\0", literal=True)).unique()
    if len(ids) > LOOKUP_LIMIT:
        return read(model, dataset, *names).filter(pl.col("external_id").is_in(ids.implode()))
    return _select(model, dataset, names, "dataset_id = %s AND external_id = ANY(%s)", [dataset.pk, ids.to_list()])


def numbers_of(model: type[PartitionedRow], dataset: Dataset, ids: pl.Series) -> pl.Series:
    """Look up the number of each id, or null for one that the data set does not have."""
    return look_up(ids, with_ids(model, dataset, ids), "external_id", "number")


def ids_of(model: type[PartitionedRow], dataset: Dataset, numbers: np.ndarray | pl.Series) -> pl.Series:
    """Look up the user's id for each number, or null for a person who was erased."""
    wanted = pl.Series(numbers, dtype=pl.Int64)
    return look_up(wanted, with_numbers(model, dataset, wanted, "external_id"), "number", "external_id")


def with_numbers(model: type[PartitionedRow], dataset: Dataset, numbers: pl.Series, *names: str) -> pl.DataFrame:
    """Read the rows that have these numbers, or all rows where that is quicker."""
    distinct = numbers.unique()
    if len(distinct) > LOOKUP_LIMIT:
        return read(model, dataset, *names)
    return _select(model, dataset, names, "id = ANY(%s)", [dataset.key(distinct).to_list()])


def checkins_of(dataset: Dataset, people: pl.Series, *names: str) -> pl.DataFrame:
    """Read the check-ins of the people with these numbers."""
    return _select(CheckIn, dataset, names, "person_id = ANY(%s)", [dataset.key(people).to_list()])


def look_up(values: pl.Series, table: pl.DataFrame, by: str, column: str) -> pl.Series:
    """Find each value in a table's column `by`, and return that row's `column`, in order, or null."""
    return values.to_frame(by).join(table.select(by, column), on=by, how="left", maintain_order="left")[column]


def _select(
    model: type[PartitionedRow], dataset: Dataset, names: tuple[str, ...], where: str, values: list[Any]
) -> pl.DataFrame:
    columns = {name: COLUMNS[name] for name in ("number", *names)}
    return _decoded(copy_out(columns, f"{partitions.name_of(model, dataset)} WHERE {where}", values))


def _decoded(frame: pl.DataFrame) -> pl.DataFrame:
    if "categories" not in frame.columns:
        return frame
    return frame.with_columns(pl.col("categories").str.json_decode(pl.List(pl.String)))
