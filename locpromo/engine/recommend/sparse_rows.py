"""Sparse rows that kernels read in the same way before and after live edits."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from locpromo.engine.kernels import helper, kernel

BEGIN, LENGTH, ROOM = range(3)  # the columns of `spans`


class SparseRows(NamedTuple):
    """A CSR layout that never changes, and the edited copies that stand in for some of its rows."""

    start: np.ndarray  # (rows + 1,)
    keys: np.ndarray
    values: np.ndarray
    spans: np.ndarray  # (any number of rows, 3) where each copy is; a row with no room has no copy
    edited_keys: np.ndarray
    edited_values: np.ndarray

    @classmethod
    def of(cls, start: np.ndarray, keys: np.ndarray, values: np.ndarray) -> Self:
        """View (rows + 1,) starts and (entries,) keys and values, with no row edited."""
        return cls(start, keys, values, np.zeros((0, 3), np.int64), keys[:0], values[:0])

    @classmethod
    def of_matrix(cls, matrix: sp.csr_array) -> Self:
        """View a CSR array, whose column numbers become the keys."""
        return cls.of(matrix.indptr, matrix.indices, matrix.data)


@helper
def _locate(rows: SparseRows, number: int) -> tuple[bool, int, int]:
    """Tell whether a row has been edited, and where its entries begin and end. Rows past the end are empty."""
    if number < len(rows.spans) and rows.spans[number, ROOM]:
        return True, rows.spans[number, BEGIN], rows.spans[number, BEGIN] + rows.spans[number, LENGTH]
    last = len(rows.start) - 1
    return False, rows.start[min(number, last)], rows.start[min(number + 1, last)]


@kernel
def row(rows: SparseRows, number: int) -> tuple[np.ndarray, np.ndarray]:
    """Read a row's (entries,) keys and values."""
    edited, begin, end = _locate(rows, number)
    if edited:
        return rows.edited_keys[begin:end], rows.edited_values[begin:end]
    return rows.keys[begin:end], rows.values[begin:end]


@kernel
def keys_of(rows: SparseRows, number: int) -> np.ndarray:
    """Read a row's (entries,) keys alone."""
    edited, begin, end = _locate(rows, number)
    return rows.edited_keys[begin:end] if edited else rows.keys[begin:end]


def grown(array: np.ndarray, length: int) -> np.ndarray:
    """Pad an array with zeros to at least `length`, if it is shorter. Doubling keeps the cost per element low."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class RowEditor:
    """Copies rows on their first edit, and finds them more room as they grow."""

    def __init__(self, rows: SparseRows) -> None:
        self.rows = rows
        self._used = 0

    def reserve(self, numbers: np.ndarray) -> None:
        """Make rows editable, with room for one more entry for each time that they are named."""
        numbers, extra = np.unique(numbers.astype(np.int64), return_counts=True)
        rows = self.rows._replace(spans=grown(self.rows.spans, numbers.max(initial=-1) + 1))
        last = len(rows.start) - 1
        original = rows.start[np.minimum(numbers + 1, last)] - rows.start[np.minimum(numbers, last)]
        _, length, room = rows.spans[numbers].T
        needed = np.where(room > 0, length, original) + extra
        numbers, room = numbers[needed > room], needed[needed > room] * 3 // 2 + 2
        used = self._used + int(room.sum())
        self.rows = rows._replace(
            edited_keys=grown(rows.edited_keys, used), edited_values=grown(rows.edited_values, used)
        )
        _relocate(self.rows, numbers, room, self._used)
        self._used = used

    def count(self, numbers: np.ndarray, keys: np.ndarray, changes: np.ndarray) -> None:
        """Add to the counts in rows that are sorted by key. An entry that falls to zero goes."""
        self.reserve(numbers)
        _count(self.rows, numbers.astype(np.int64), keys.astype(np.int64), changes.astype(np.int64))


@helper
def insert(rows: SparseRows, number: int, position: int, key: int, value: float) -> None:
    """Put an entry into a reserved row."""
    begin = rows.spans[number, BEGIN]
    for at in range(begin + rows.spans[number, LENGTH], begin + position, -1):
        rows.edited_keys[at], rows.edited_values[at] = rows.edited_keys[at - 1], rows.edited_values[at - 1]
    rows.edited_keys[begin + position], rows.edited_values[begin + position] = key, value
    rows.spans[number, LENGTH] += 1


@kernel
def _relocate(rows: SparseRows, numbers: np.ndarray, room: np.ndarray, begin: int) -> None:
    """Copy (rows,) rows into the edited arrays from `begin` on, each with its `room` in entries."""
    for index, number in enumerate(numbers):
        keys, values = row(rows, number)
        for at in range(len(keys)):
            rows.edited_keys[begin + at], rows.edited_values[begin + at] = keys[at], values[at]
        rows.spans[number, BEGIN], rows.spans[number, LENGTH], rows.spans[number, ROOM] = begin, len(keys), room[index]
        begin += room[index]


@kernel
def _count(rows: SparseRows, numbers: np.ndarray, keys: np.ndarray, changes: np.ndarray) -> None:
    """Add (edits,) changes to the counts at their keys, in rows that have been reserved."""
    for index, number in enumerate(numbers):
        present, counts = row(rows, number)
        position = np.searchsorted(present, keys[index])
        if position == len(present) or present[position] != keys[index]:
            insert(rows, number, position, keys[index], changes[index])
            continue
        counts[position] += changes[index]
        if counts[position] == 0:
            for at in range(position + 1, len(present)):
                present[at - 1], counts[at - 1] = present[at], counts[at]
            rows.spans[number, LENGTH] -= 1
