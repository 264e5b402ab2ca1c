"""JSON, JSON Lines and GeoJSON, read a block at a time. Nested objects become columns such as "venue.id"."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, islice
from typing import Any

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake import limits
from locpromo.intake.files import File, NoTable, too_long, too_many_members
from locpromo.intake.sheets import SAMPLE_ROWS, Sheet, check_width, count_known_names

BATCH_RECORDS = 20_000
_DECODER = json.JSONDecoder(parse_int=str, strict=False)  # as text, a long id keeps every digit
_LIST_START = re.compile(r'(?:\A\s*+|"([^"]{0,100})"\s*+:\s*+)\[\s*+(?=\{)')
_GAP = re.compile(r"[\s,]*+")


def json_sheets(file: File, start: str, names: Collection[str]) -> list[Sheet]:
    """Open JSON Lines as one sheet, or else each list of objects that begins in the first block, `start`."""
    first, _, rest = start.lstrip().partition("\n")
    record = _parse(first[: limits.LINE_CHARACTERS], file.name)
    is_wrapper = _LIST_START.search(first) and (record is None or count_known_names(list(record), names) < 2)
    if isinstance(record, dict) and (rest.strip() or not is_wrapper) and record.get("type") != "FeatureCollection":
        return [_lines_sheet(file, start)]
    samples: dict[str, list[Any]] = {}
    for key, items in groupby(_items(file.name, iter([start]), whole=False), key=lambda pair: pair[0]):
        if key not in samples:
            samples[key] = [item for _, item in islice(items, SAMPLE_ROWS)]
        if len(samples) > limits.ARCHIVE_MEMBERS:
            raise too_many_members(file.name)
    if not samples:
        list(islice(_items(file.name, file.text()), 1))  # names the fault, if there is one
        raise NoTable(f"{file.name} has no rows. JSON should hold a list of objects, or one object on each line.")

    def batches(key: str, wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
        def items() -> Iterator[Any]:
            for list_key, item in _items(file.name, file.text()):
                if list_key == key:
                    yield item
                elif list_key not in samples and count_known_names(list(_flatten(item, file.name)), names) >= 2:
                    raise Refusal(f"{file.name} holds several large tables. Save “{list_key}” as a file of its own.")

        numbered = enumerate(items(), 1)
        while batch := list(islice(numbered, BATCH_RECORDS)):
            yield record_batch(batch, wanted, file.name)

    return [
        Sheet(
            file,
            file.name if len(samples) == 1 else f"{file.name}/{key}",
            (file.member or file.name) if len(samples) == 1 else key,
            "GeoJSON" if key == "features" else "JSON",
            _sample(items, file.name),
            partial(batches, key),
            unit="record",
        )
        for key, items in samples.items()
    ]


def _items(name: str, blocks: Iterator[str], whole: bool = True) -> Iterator[tuple[str, Any]]:
    """Yield the items of each outermost list of objects, with its key. The text may stop short unless `whole`."""
    text, at, key, count = next(blocks, ""), 0, None, 0
    while True:
        if key is None:
            if opening := _LIST_START.search(text, at):
                key, at, count = opening[1] or "", opening.end(), 0
                continue
            at = max(at, len(text) - 200)
        else:
            at = _GAP.match(text, at).end()  # type: ignore[union-attr]
            if text.startswith("]", at):
                key = None
                continue
            try:
                item, at = _DECODER.raw_decode(text, at)
            except RecursionError:
                raise _too_deep(name) from None
            except ValueError:
                if len(text) - at > limits.LINE_CHARACTERS:
                    raise too_long(name, f"record {count + 1} is not valid JSON, or") from None
            else:
                count += 1
                yield key, item
                continue
        if (block := next(blocks, None)) is None:
            if key is not None and whole:
                raise Refusal(f"{name}, record {count + 1}: the JSON is damaged or incomplete. Save it again.")
            return
        text, at = text[at:] + block, 0


def _lines_sheet(file: File, start: str) -> Sheet:
    first_lines = start.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    records = [record for line in first_lines if (record := _parse(line, file.name))]
    sample = _sample(records, file.name)
    scalars = set(sample.columns) & {key for record in records for key in record}
    scalars -= {key for record in records for key, value in record.items() if isinstance(value, dict | list)}

    def batches(wanted: dict[str, str]) -> Iterator[pl.DataFrame]:
        for lines in file.lines():
            lines = lines.filter(pl.col("row").str.contains(r"\S"))
            batch = _flat_lines(lines, wanted) if scalars.issuperset(wanted.values()) else None
            if batch is None:
                parsed = ((line, _parse(row, file.name)) for line, row in lines.iter_rows())
                batch = record_batch(parsed, wanted, file.name)
            yield batch.with_columns(row=lines["row"])

    return Sheet(file, file.name, file.member or file.name, "JSON Lines", sample, batches)


def _flat_lines(lines: pl.DataFrame, wanted: dict[str, str]) -> pl.DataFrame | None:
    """Read lines with Polars, which is far quicker, or return None unless each is a sound, shallow object."""
    text = lines["row"]
    if wanted and (text.str.starts_with("{") & (text.str.count_matches(r"[\[{]") <= limits.JSON_DEPTH)).all():
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_ndjson(
                text.str.join("\n").item().encode(), schema=dict.fromkeys(wanted.values(), pl.String)
            )
            if len(cells) == len(lines):
                return lines.with_columns(broken=False, **{name: cells[column] for name, column in wanted.items()})
    return None


def _parse(text: str, name: str) -> dict[str, Any] | None:
    try:
        record = _DECODER.decode(text)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def _sample(records: list[Any], name: str) -> pl.DataFrame:
    rows = [_flatten(record, name) for record in records]
    columns = dict.fromkeys(column for row in rows for column in row)
    check_width(name, len(columns))
    return pl.DataFrame([pl.Series(column, [_text(row.get(column)) for row in rows], pl.String) for column in columns])


def record_batch(numbered: Iterable[tuple[int, Any]], wanted: dict[str, str], name: str) -> pl.DataFrame:
    """Turn numbered objects into a batch of a sheet. With no columns wanted, it holds their text."""
    pairs = list(numbered)
    rows = [_flatten(record, name) for _, record in pairs]
    return pl.DataFrame(
        [
            pl.Series("line", [line for line, _ in pairs], pl.UInt32),
            pl.Series("row", [None if wanted else _text(record) for _, record in pairs], pl.String),
            pl.Series("broken", [not isinstance(record, dict) for _, record in pairs], pl.Boolean),
            *(
                pl.Series(field, [_text(row.get(column)) for row in rows], pl.String)
                for field, column in wanted.items()
            ),
        ]
    )


def _flatten(record: Any, name: str, depth: int = 1) -> dict[str, Any]:
    if depth > limits.JSON_DEPTH:
        raise _too_deep(name)
    if isinstance(record, list):
        for item in record:
            _flatten(item, name, depth + 1)  # only to check the depth
    if not isinstance(record, dict):
        return {}
    flat = {}
    for key, value in record.items():
        key = key if key.isascii() else _encodable(key)
        if not isinstance(value, dict | list):
            flat[key] = value
        elif (inner := _flatten(value, name, depth + 1)).get("type") == "Point":
            point = inner.get("coordinates")
            flat[key] = f"POINT ({' '.join(map(str, point))})" if isinstance(point, list) else None
        elif isinstance(value, list):
            flat[key] = value
        else:
            flat |= inner if key == "properties" else {f"{key}.{part}": each for part, each in inner.items()}
    if flat.get("type") == "Feature":
        del flat["type"]
    return flat


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        return value if value.isascii() else _encodable(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, dict | list | bool):
        return _encodable(json.dumps(value, ensure_ascii=False, default=str))
    return None if value is None else str(value)


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _too_deep(name: str) -> Refusal:
    return Refusal(f"{name} nests JSON deeper than the limit of {limits.JSON_DEPTH} levels. Save it as flat records.")
