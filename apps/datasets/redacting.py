"""Taking erased people out of what imports say and keep: messages, file names, options and quoted rows.

Text costs little to lose, so unless names are given, an id counts here if it was erased from any data set.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from apps.datasets import tombstones
from locpromo.intake.advice import Advice
from locpromo.intake.mentions import is_distinctive, pattern_of, phrases_in, values_in
from locpromo.intake.previewing import FilePreview, Preview

REMOVED = "…"
_QUOTATION = re.compile(r"(?<=\()“.*?”(?=\))|“[^”]*”")
_FILE_NAME = re.compile(r".\.[a-z]\w")


def without_ids(value: Any, user_ids: Collection[str]) -> Any:
    """Copy a text, or JSON that holds texts, without the quotations and words that mention these ids."""
    if isinstance(value, dict):
        return {key: without_ids(inner, user_ids) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_ids(inner, user_ids) for inner in value]
    if not isinstance(value, str) or not (mention := pattern_of(user_ids)).search(value):
        return value

    def word_without(word: re.Match[str]) -> str:
        """In our own words, 17 is a line's number and not a person."""
        return REMOVED if is_distinctive(word[1]) or _FILE_NAME.search(word[0]) else word[0]

    text = _QUOTATION.sub(lambda quoted: f"“{REMOVED}”" if mention.search(quoted[0]) else quoted[0], value)
    text = re.sub(rf"(?<!\S)\S*?({mention.pattern})\S*", word_without, text)
    return Advice(text, *value.options) if isinstance(value, Advice) else text


def without_erased(value: Any) -> Any:
    """Copy a text, or JSON that holds texts, without its mentions of anyone who has been erased."""
    if not tombstones.any_erased():
        return value
    phrases = {phrase for text in _texts(value) for phrase in phrases_in(text)}
    return without_ids(value, tombstones.erased_from(None, pl.Series(list(phrases), dtype=pl.String)))


def blank_rows(names: Collection[str] | None, rows: pl.Series) -> pl.Series:
    """Blank the rows of raw text in which any value is the id of someone erased from these data sets."""
    if not tombstones.any_erased() or rows.is_empty():
        return rows
    values = values_in(rows)
    erased = tombstones.erased_from(names, values.explode().drop_nulls())
    theirs = values.list.eval(pl.element().is_in(erased)).list.any()
    return pl.select(pl.when(theirs).then(pl.lit("")).otherwise(rows)).to_series().alias(rows.name)


def redact_preview(preview: Preview, names: Collection[str] | None) -> Preview:
    """Leave out of a preview the people who were erased from these data sets."""
    user_ids = pl.Series([row["user_id"] for row in preview.checkins], dtype=pl.String)
    erased = tombstones.erased_from(names, user_ids)
    return replace(
        preview,
        files=[_redact_file(file, names) for file in preview.files],
        checkins=[row for row in preview.checkins if row["user_id"] not in erased],
        notes=without_erased(preview.notes),
        problem=without_erased(preview.problem),
    )


def _redact_file(file: FilePreview, names: Collection[str] | None) -> FilePreview:
    people = [file.columns.index(file.mapping[field]) for field in ("user_id", "friend_id") if field in file.mapping]
    if file.role != "venues":
        texts = ["\t".join([row[place] for place in people] or row) for row in file.rows]
        kept = blank_rows(names, pl.Series(texts, dtype=pl.String))
        file = replace(file, rows=[row for row, text, left in zip(file.rows, texts, kept, strict=True) if left == text])
    return replace(file, name=without_erased(file.name))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
