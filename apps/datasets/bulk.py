"""Data frames into PostgreSQL and out again, through `COPY`."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from django.db import connection
from django.db.backends.postgresql.psycopg_any import mogrify

from locpromo.progress import Progress, silent

ROWS_AT_ONCE = 100_000


def copy_in(
    table: str, frame: pl.DataFrame, *, freeze: bool = False, progress: Progress = silent, step: str = ""
) -> None:
    """Write a frame's rows into a table's columns of the same names.

    `freeze` suits a table made in this transaction, and saves the first readers from rewriting it.
    """
    statement = f"COPY {table} ({', '.join(frame.columns)}) FROM STDIN (FORMAT csv, FREEZE {freeze})"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        for start in range(0, len(frame), ROWS_AT_ONCE):
            progress(start / len(frame), step)
            rows = io.BytesIO()
            frame.slice(start, ROWS_AT_ONCE).write_csv(rows, include_header=False)
            copy.write(rows.getbuffer())


def copy_out(columns: Mapping[str, tuple[str, Any]], source: str, parameters: Sequence[Any] = ()) -> pl.DataFrame:
    """Read `SELECT columns FROM source` into a frame. `columns` gives each name its SQL and its type."""
    query = f"SELECT {', '.join(sql for sql, _ in columns.values())} FROM {source}"
    schema = {name: dtype for name, (_, dtype) in columns.items()}
    rows = io.BytesIO()
    statement = mogrify(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)", parameters, connection)
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        rows.writelines(copy)
    rows.seek(0)
    return pl.read_csv(rows, has_header=False, skip_rows=1, schema=schema, raise_if_empty=False)


def array_literal(texts: pl.Expr) -> pl.Expr:
    """Spell a list of texts as a PostgreSQL array."""
    quoted = pl.concat_str(pl.lit('"'), pl.element().str.replace_all(r'(["\\])', r"\$1"), pl.lit('"'))
    return pl.concat_str(pl.lit("{"), texts.list.eval(quoted).list.join(","), pl.lit("}"))
