"""Positions on the sphere. Points are 3-vectors in km, so nothing special happens at a pole or the antimeridian."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike

from locpromo.engine.kernels import helper, kernel
from locpromo.engine.sparse import Csr

EARTH_KM = 6371.0088


def to_points(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Convert degrees, of any shape, to points of that shape × 3."""
    north, east = np.radians(lat), np.radians(lon)
    return EARTH_KM * np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


@register_jitable
def arc_km(chord: Any) -> Any:
    """Convert km in a straight line, one value or an array, to km along the great circle. Kernels may call it too."""
    return 2 * EARTH_KM * np.arcsin(np.minimum(chord / (2 * EARTH_KM), 1.0))


def distances_km(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Measure great-circle distances between (..., 3) arrays of points, which broadcast."""
    return arc_km(np.linalg.norm(a - b, axis=-1))


def z_order(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Interleave the bits of both coordinates, so that neighbours mostly get close numbers."""
    spaced = sum((np.arange(4096) >> bit & 1) << 2 * bit for bit in range(12))
    code = np.zeros(len(lat), np.int64)
    for shift, degrees in enumerate((lat, lon)):
        cell = ((degrees + 180) / 361 * 2**24).astype(np.int64)
        code |= (np.take(spaced, cell >> 12) << 24 | np.take(spaced, cell & 4095)) << shift
    return code


@helper
def squared_chord(points: np.ndarray, i: int, others: np.ndarray, j: int) -> float:
    """Square the straight line, in km, from row i of some (n, 3) points to row j of others."""
    return (points[i, 0] - others[j, 0]) ** 2 + (points[i, 1] - others[j, 1]) ** 2 + (points[i, 2] - others[j, 2]) ** 2


@kernel
def nearest_chords(rows: Csr, points: np.ndarray, origin: np.ndarray, since: int) -> np.ndarray:
    """Measure the km in a straight line from a (1, 3) origin to the nearest of each row's venues, or else infinity.

    `points` is (venues, 3). A row is read from its end while its values, such as times, are `since` or more.
    """
    squares = np.empty(len(points), np.float32)  # a million of these fit the processor cache, where points do not
    for venue in range(len(points)):
        squares[venue] = squared_chord(points, venue, origin, 0)
    nearest = np.empty(len(rows.indptr) - 1)
    for row in range(len(nearest)):
        least, entry = np.inf, rows.indptr[row + 1] - 1
        while entry >= rows.indptr[row] and rows.data[entry] >= since:
            least = min(least, squares[rows.indices[entry]])
            entry -= 1
        nearest[row] = math.sqrt(least)
    return nearest
