"""Pointing at the option that mends something, with no word of how an interface spells it.

A refusal or a note lists its options by name: a field of `Options`, or `columns.TABLE.FIELD` for one column. The
command then shows flags, the API returns the names, and the page marks its fields.
"""

from collections.abc import Iterable
from typing import Self


class Advice(str):
    """A message that knows the options it speaks of."""

    options: list[str]

    def __new__(cls, text: str, *options: str) -> Self:
        advice = super().__new__(cls, text)
        advice.options = list(options)
        return advice


def column_option(role: str, field: str) -> str:
    """Name the option that chooses a field's column."""
    return f"columns.{role}.{field}"


def options_in(notes: Iterable[str]) -> list[str]:
    """List the options that some notes speak of, each once."""
    return list(dict.fromkeys(option for note in notes if isinstance(note, Advice) for option in note.options))
