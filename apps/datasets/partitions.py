"""Each data set has its own partition of the four big tables.

A first import fills plain tables and indexes them afterwards, which is many times faster than the other way round.
Deleting a data set drops them.
"""

from contextlib import suppress

import polars as pl
from django.db import OperationalError, connection, transaction

from apps.datasets.bulk import copy_in
from apps.datasets.models import CheckIn, Dataset, Friendship, PartitionedRow, Person, Venue
from locpromo.progress import Progress, sub_progress

MODELS = (Person, Venue, Friendship, CheckIn)


def name_of(model: type[PartitionedRow], dataset: Dataset) -> str:
    """Name the table that holds a data set's rows of a model."""
    return f"{model._meta.db_table}_{dataset.pk:d}"


def append(model: type[PartitionedRow], dataset: Dataset, rows: pl.DataFrame, progress: Progress) -> int:
    """Number the rows on from the high-water mark, store those that are new, and say how many were."""
    first = dataset.high_water_mark(model)
    keys = pl.int_range(dataset.key(first), dataset.key(first + len(rows)), eager=True)
    rows = rows.with_columns(id=keys, dataset_id=dataset.pk)
    added = _insert(model, dataset, rows, progress) if dataset.version else _create(model, dataset, rows, progress)
    dataset.high_water_marks[model._meta.model_name] = first + (len(rows) if added else 0)
    return added


def update(model: type[PartitionedRow], dataset: Dataset, rows: pl.DataFrame) -> None:
    """Set the frame's columns on the rows with its `id`s."""
    if rows.is_empty():
        return
    table = name_of(model, dataset)
    changes = ", ".join(f"{column} = staged.{column}" for column in rows.columns if column != "id")
    _through_staging(table, rows, f"UPDATE {table} SET {changes} FROM staged WHERE {table}.id = staged.id")


def drop_abandoned() -> None:
    """Drop the partitions of deleted data sets. Those that are busy wait for the next call."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = ANY(%s::regclass[])"
            " AND substring(inhrelid::regclass::text FROM '\\d+$')::bigint NOT IN (SELECT id FROM datasets_dataset)",
            [[model._meta.db_table for model in MODELS]],
        )
        for (table,) in cursor.fetchall():
            with suppress(OperationalError), transaction.atomic():
                cursor.execute("SET LOCAL lock_timeout = '500ms'")  # every reader would queue behind a longer wait
                cursor.execute(f"DROP TABLE IF EXISTS {table}")


def _create(model: type[PartitionedRow], dataset: Dataset, rows: pl.DataFrame, progress: Progress) -> int:
    table, parent, plural = name_of(model, dataset), model._meta.db_table, model._meta.verbose_name_plural
    with connection.cursor() as cursor:
        # The check spares `ATTACH` a pass over the rows.
        cursor.execute(
            f"CREATE TABLE {table} (LIKE {parent} INCLUDING DEFAULTS INCLUDING CONSTRAINTS,"
            f" CHECK (dataset_id = {dataset.pk:d}))"
        )
        copy_in(table, rows, freeze=True, progress=sub_progress(progress, 0, 0.5), step=f"Storing {plural}")
        progress(0.5, f"Indexing {plural}")
        cursor.execute(f"ALTER TABLE {parent} ATTACH PARTITION {table} FOR VALUES IN ({dataset.pk:d})")
        cursor.execute(f"ANALYZE {table}")
    return len(rows)


def _insert(model: type[PartitionedRow], dataset: Dataset, rows: pl.DataFrame, progress: Progress) -> int:
    table, columns = name_of(model, dataset), ", ".join(rows.columns)
    statement = f"INSERT INTO {table} ({columns}) SELECT {columns} FROM staged ON CONFLICT DO NOTHING"
    added, step = 0, 200_000
    for start in range(0, len(rows), step):
        progress(start / len(rows), f"Storing {model._meta.verbose_name_plural}")
        added += _through_staging(table, rows.slice(start, step), statement)
    return added


def _through_staging(table: str, rows: pl.DataFrame, statement: str) -> int:
    """Copy rows into a temporary table called `staged`, run a statement, and count the rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE staged AS SELECT {', '.join(rows.columns)} FROM {table} WITH NO DATA")
        copy_in("staged", rows)
        cursor.execute(statement)
        changed = cursor.rowcount
        cursor.execute("DROP TABLE staged")
    return changed
