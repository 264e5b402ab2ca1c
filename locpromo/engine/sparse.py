"""Look-ups in CSR arrays."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from locpromo.engine.kernels import kernel


class Csr(NamedTuple):
    """A CSR array as kernels take it. Row r has the entries from `indptr[r]` up to `indptr[r + 1]`."""

    indptr: np.ndarray  # (rows + 1,)
    indices: np.ndarray  # (entries,) the column of each
    data: np.ndarray  # (entries,)

    @classmethod
    def of(cls, matrix: sp.csr_array) -> Self:
        """View a scipy array, without a copy."""
        return cls(matrix.indptr, matrix.indices, matrix.data)


def positions(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Find where each (row, column) is stored in `matrix.data`, or -1."""
    return _positions(Csr.of(matrix), np.asarray(rows, np.int64), np.asarray(columns, np.int64))


def values_at(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Read what each (row, column) holds. A column that does not exist holds 0."""
    return np.r_[matrix.data, 0][positions(matrix, rows, columns)]


def entries(matrix: sp.csr_array | Csr, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List every stored entry of `rows`, in order: which of the rows it is in, and its position in `matrix.data`."""
    starts = matrix.indptr[rows]
    sizes = matrix.indptr[rows + 1] - starts
    owner = np.repeat(np.arange(len(rows)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Make an array with the same entries, holding other values."""
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


@kernel
def _positions(matrix: Csr, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Bisect each of (pairs,) rows for its column. Return (pairs,) positions, or -1."""
    stored_at = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        start, end = matrix.indptr[rows[i]], matrix.indptr[rows[i] + 1]
        at = start + np.searchsorted(matrix.indices[start:end], columns[i])
        stored_at[i] = at if at < end and matrix.indices[at] == columns[i] else -1
    return stored_at
