"""When two spellings name the same category. Filters, search and models all ask here."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


@lru_cache(maxsize=10_000)
def plain_spelling(category: str) -> str:
    """Drop the capitals, accents and punctuation in which spellings of one category differ."""
    letters = unicodedata.normalize("NFKD", re.sub("['’]", "", category.casefold()))
    return " ".join(re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter))))


def spellings_of(category: str, names: Iterable[str]) -> list[str]:
    """List the names that are `category`, or differ from it only in spelling: `cafe` finds `Café` and `CAFE`."""
    plain = plain_spelling(category)
    return [name for name in names if name == category or (plain and plain_spelling(name) == plain)]


def categories_named(names: Sequence[str], category: str) -> list[int]:
    """Find the position in `names` of exactly this category, or else those of its other spellings."""
    return [names.index(name) for name in ([category] if category in names else spellings_of(category, names))]
