"""A program that turns Excel and Parquet into frames of text: `decoder excel|parquet PATH ROWS [COLUMN_NUMBER ...]`.

It runs on its own, because a damaged file can make the libraries ask for terabytes and abort their whole process.
Each frame goes to standard output as a line of JSON, which gives its length, and then as Arrow.
"""

import json
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from locpromo.intake import limits


def main(kind: str, path: str, rows: str, *numbers: str) -> None:
    """Decode a file under a limit on memory, and write its frames to standard output."""
    with suppress(ValueError, OSError):  # the system may have a lower limit already
        resource.setrlimit(resource.RLIMIT_DATA, (limits.DECODER_BYTES, limits.DECODER_BYTES))
    source = sys.stdin.buffer.read() if path == "-" else Path(path)
    for label, frame in _excel(source) if kind == "excel" else _parquet(source, int(rows), list(map(int, numbers))):
        arrow = frame.write_ipc_stream(None).getvalue()
        sys.stdout.buffer.writelines([json.dumps([label, len(arrow)]).encode() + b"\n", arrow])
        sys.stdout.buffer.flush()


def _excel(source: Path | bytes) -> Iterator[tuple[Any, pl.DataFrame]]:
    """Yield each sheet's title and cells."""
    import fastexcel

    book = fastexcel.read_excel(source)
    for title in book.sheet_names:
        yield title, book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()


def _parquet(source: Path | bytes, rows: int, numbers: list[int]) -> Iterator[tuple[Any, pl.DataFrame]]:
    """Yield the file's height with each batch of the columns at `numbers`, or of all."""
    table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    height, schema = table.select(pl.len()).collect().item(), table.collect_schema()
    texts = dict(text for place, name in enumerate(schema) for text in _texts(pl.nth(place), name, schema[name]))
    columns = [text.alias(name) for name, text in texts.items()]
    table = table.select([columns[number] for number in numbers] or columns)
    for start in range(0, max(height, 1), rows):
        yield height, table.slice(start, rows).collect()


def _texts(column: pl.Expr, name: str, kind: Any) -> Iterator[tuple[str, pl.Expr]]:
    """Yield the names and expressions that turn a typed column into columns of text."""
    if isinstance(kind, pl.BaseExtension):
        yield from _texts(column.ext.storage(), name, kind.ext_storage())
    elif isinstance(kind, pl.Struct):
        for part in kind.fields:
            yield from _texts(column.struct.field(part.name), f"{name}.{part.name}", part.dtype)
    elif kind.is_nested():
        yield name, pl.struct(column.alias("v")).struct.json_encode().str.slice(5).str.head(-1).replace("null", None)
    elif kind.is_float():
        # An id column with a gap in it is saved as floats. Past 2**53 these have lost digits, and keep their exponent.
        whole = (column == column.round()) & (column.abs() < 2**53)
        number = pl.when(whole).then(column.cast(pl.Int64, strict=False).cast(pl.String))
        yield name, number.otherwise(column.fill_nan(None).cast(pl.String))
    elif isinstance(kind, pl.Datetime):
        moment = column.to_physical().cast(pl.Datetime(kind.time_unit)).dt.cast_time_unit("us")
        zone = "Z" if kind.time_zone else ""
        in_calendar = moment.to_physical().abs() < 2**58
        yield name, pl.when(in_calendar).then(moment).dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{zone}")
    elif kind == pl.Binary:
        yield name, column.bin.encode("hex")
    else:
        yield name, (column.to_physical() if kind == pl.Duration else column).cast(pl.String)


if __name__ == "__main__":
    main(*sys.argv[1:])
