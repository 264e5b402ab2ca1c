"""Rows of features with named columns. Kernels write them by name, and models read them as a plain table."""

import numpy as np

Columns = dict[str, np.ndarray]


def record_type(*names: str) -> np.dtype:
    """Make the type of a row that has a float32 column for each name, in this order."""
    return np.dtype([(name, np.float32) for name in names])


def column_names(row_type: np.dtype) -> tuple[str, ...]:
    """List a row's columns in the order of `as_table`. A block of columns within it gives its own names."""
    return tuple(column for name in row_type.names or () for column in column_names(row_type[name]) or (name,))


def as_table(rows: np.ndarray) -> np.ndarray:
    """View (rows,) records as (rows, columns) float32."""
    return rows.view(np.float32).reshape(len(rows), rows.itemsize // np.float32().itemsize)


def as_columns(rows: np.ndarray) -> Columns:
    """View (rows,) records as a (rows,) array for each name."""
    return dict(zip(column_names(rows.dtype), as_table(rows).T, strict=True))


def as_float32(columns: Columns) -> Columns:
    """Convert each column to the type that trees read."""
    return {name: values.astype(np.float32) for name, values in columns.items()}


def take_rows(columns: Columns, rows: np.ndarray) -> Columns:
    """Select the same rows of each column."""
    return {name: values[rows] for name, values in columns.items()}
