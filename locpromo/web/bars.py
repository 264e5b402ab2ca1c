"""Figures for the bars that pages draw in CSS."""

from collections.abc import Iterable
from typing import NamedTuple


class Bar(NamedTuple):
    """One labelled bar."""

    name: str
    value: float | None  # None is hidden
    size: int  # per cent of the largest value


def bars(named_values: Iterable[tuple[str, float | None]]) -> list[Bar]:
    """Size a bar for each value, against the largest."""
    pairs = list(named_values)
    most = max((value or 0 for _, value in pairs), default=0) or 1
    return [Bar(name, value, round(100 * (value or 0) / most)) for name, value in pairs]
