"""Adding clean tables to a data set. Files, live batches, the demo and dropped pins all come this way."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from django.db import transaction

from apps.datasets import partitions, rows, tombstones
from apps.datasets.bulk import array_literal
from apps.datasets.locking import lock_dataset
from apps.datasets.models import CheckIn, Dataset, Friendship, OptOut, Person, Venue
from apps.datasets.venue_columns import are_private, fold_for_search, min_zooms
from locpromo.intake.tables import Tables
from locpromo.progress import Progress, silent, sub_progress

NO_NUMBERS = pl.DataFrame(schema={"number": pl.Int64, "external_id": pl.String})


@dataclass(frozen=True)
class Added:
    """How many rows an import or a batch added, changed or left out."""

    checkins: int
    people: int
    venues: int
    friendships: int
    updated_venues: int
    erased_rows: int  # left out, since they are an erased person's

    @property
    def anything(self) -> bool:
        return bool(self.checkins or self.venues or self.friendships or self.updated_venues)


@transaction.atomic
def store(
    dataset: Dataset,
    offered: Tables,
    progress: Progress = silent,
    venue_lookups: Sequence[pl.DataFrame] = (),
    erased_elsewhere: Sequence[str] = (),
) -> Added:
    """Add tables to a data set, all or nothing, and bring `dataset` up to date.

    Rows that are there already add nothing. Erased people's rows are left out, and so are those of the ids in
    `erased_elsewhere`. `venue_lookups` are earlier answers of `rows.with_ids`. They need no lock, since a venue keeps
    its number.
    """
    lock_dataset(dataset.name, wait=True)
    dataset.refresh_from_db(fields=["version", "counts", "high_water_marks"])
    tables = offered.without_people([*tombstones.erased_among(dataset.name, offered.user_ids()), *erased_elsewhere])

    progress(0, "Matching ids")
    user_ids = tables.user_ids().unique(maintain_order=True)
    people, new_people = _numbered(Person, dataset, user_ids)
    venue_ids = pl.concat([tables.venues["venue_id"], tables.checkins["venue_id"]]).unique(maintain_order=True)
    venues, new_venues = _numbered(Venue, dataset, venue_ids, venue_lookups)
    checkins = tables.checkins.select(
        person_id=_keys(dataset, tables.checkins["user_id"], people),
        venue_id=_keys(dataset, tables.checkins["venue_id"], venues),
        time="time",
    )
    ends = pl.DataFrame({ids.name: _keys(dataset, ids, people) for ids in tables.friendships})
    friendships = pl.DataFrame({"person_id": ends.min_horizontal(), "friend_id": ends.max_horizontal()})

    activity = checkins.group_by(id="person_id").agg(checkin_count=pl.len())
    opted_out = tombstones.requested_among(OptOut, dataset.name, new_people["external_id"])
    person_rows = _with_counts(dataset, new_people, activity).with_columns(
        opted_out=pl.col("external_id").is_in(pl.Series(opted_out, dtype=pl.String).implode())
    )
    visitors = checkins.group_by(id="venue_id").agg(visitor_count=pl.col("person_id").n_unique())
    new_with_details = _with_counts(dataset, new_venues, visitors).join(
        tables.venues, left_on="external_id", right_on="venue_id", maintain_order="left"
    )
    zooms = min_zooms(*new_with_details.select("lat", "lon", "visitor_count").to_numpy().T)
    venue_rows = new_with_details.select("external_id", "visitor_count", min_zoom=pl.Series(zooms), **_venue_columns())

    added = Added(
        updated_venues=_update_venues(dataset, tables.venues),
        people=partitions.append(Person, dataset, person_rows, sub_progress(progress, 0.05, 0.1)),
        venues=partitions.append(Venue, dataset, venue_rows, sub_progress(progress, 0.1, 0.45)),
        friendships=partitions.append(Friendship, dataset, friendships, sub_progress(progress, 0.45, 0.5)),
        checkins=partitions.append(CheckIn, dataset, checkins, sub_progress(progress, 0.5, 1)),
        erased_rows=len(offered.checkins) + len(offered.friendships) - len(checkins) - len(friendships),
    )
    if added.anything or not dataset.version:
        dataset.counts.people += added.people
        dataset.counts.venues += added.venues
        dataset.counts.friendships += added.friendships
        dataset.counts.checkins += added.checkins
        dataset.version += 1
        dataset.save(update_fields=["version", "counts", "high_water_marks"])
    return added


def _numbered(
    model: type[Person | Venue], dataset: Dataset, ids: pl.Series, lookups: Sequence[pl.DataFrame] = ()
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Number each distinct id, and return all of them and those that are new."""

    def not_in(frame: pl.DataFrame) -> pl.Series:
        return ids.filter(~ids.is_in(frame["external_id"].implode()))

    known = pl.concat([NO_NUMBERS, *(frame.select(NO_NUMBERS.columns) for frame in lookups)]).unique()
    known = pl.concat([known, rows.with_ids(model, dataset, not_in(known))])
    unknown = not_in(known).to_frame("external_id")
    new = unknown.select(number=pl.int_range(pl.len()) + dataset.high_water_mark(model), external_id="external_id")
    return pl.concat([known, new]), new


def _keys(dataset: Dataset, ids: pl.Series, numbered: pl.DataFrame) -> pl.Series:
    return dataset.key(rows.look_up(ids, numbered, "external_id", "number"))


def _with_counts(dataset: Dataset, new: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    keyed = new.select("external_id", id=dataset.key(pl.col("number")))
    return keyed.join(counts, on="id", how="left", maintain_order="left").fill_null(0)


def _venue_columns() -> dict[str, pl.Expr]:
    return {
        "name": pl.col("name"),
        "categories": array_literal(pl.col("categories")),
        "is_private": pl.col("categories").map_batches(are_private, return_dtype=pl.Boolean),
        "location": pl.format("SRID=4326;POINT({} {})", "lon", "lat"),
        "search_text": fold_for_search(pl.concat_str("name", "external_id", separator=" ")),
    }


def _update_venues(dataset: Dataset, venues: pl.DataFrame) -> int:
    """Correct the stored venues that a file describes otherwise, and count them. Blanks remove nothing."""
    fields = ("lat", "lon", "name", "categories")
    known = rows.with_ids(Venue, dataset, venues["venue_id"], *fields)
    merged = venues.join(known, left_on="venue_id", right_on="external_id", suffix="_before").with_columns(
        name=pl.when(pl.col("name") != "").then("name").otherwise("name_before"),
        categories=pl.when(pl.col("categories").list.len() > 0).then("categories").otherwise("categories_before"),
        external_id="venue_id",
    )
    changed = merged.filter(pl.any_horizontal(pl.col(name) != pl.col(f"{name}_before") for name in fields))
    changes = changed.select(id=dataset.key(pl.col("number")), corrected_in=dataset.version + 1, **_venue_columns())
    partitions.update(Venue, dataset, changes)
    return len(changed)
