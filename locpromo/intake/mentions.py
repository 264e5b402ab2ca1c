"""Finding people's ids in text that has not been split into columns."""

import re
from collections.abc import Callable, Collection

import polars as pl

from locpromo.intake import limits

# Given some values, those that are the ids looked for. They may be known only by their hashes.
IdMatcher = Callable[[pl.Series], list[str]]

# What a value may be in a row: quoted, between separators, a word, or a part of a JSON object or of a list.
_VALUES = (r'"(?:[^"]|"")*"', r"[^,;|\t]+", r"\S+", r"""[^,;|\t"':{}\[\]]+""")


def is_distinctive(user_id: str) -> bool:
    """Say whether an id is unlike a count, a line number or a word, so that it means a person wherever it stands."""
    plain = user_id.isdigit() or user_id.isalpha()
    return len(user_id) >= (8 if plain else 5)


def pattern_of(user_ids: Collection[str]) -> re.Pattern[str]:
    """Match any of some ids, other than as a part of a longer word or number."""
    choices = "|".join(map(re.escape, sorted(user_ids, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])")


def values_in(rows: pl.Series) -> pl.Series:
    """List, for each row of raw text, whatever may be one of its values."""
    candidates = pl.select(
        pl.concat_list(rows.fill_null("").str.extract_all(pattern) for pattern in _VALUES)
    ).to_series()
    return candidates.list.eval(pl.element().str.strip_chars('" ').str.replace_all('""', '"', literal=True))


def phrases_in(text: str) -> set[str]:
    """List every stretch of a short text that `pattern_of` could match."""
    starts = [match.start() for match in re.finditer(r"(?<![^\W_])\S", text)]
    ends = [match.end() for match in re.finditer(r"\S(?![^\W_])", text)]
    return {text[start:end] for start in starts for end in ends if 0 < end - start <= limits.ID_CHARACTERS}
