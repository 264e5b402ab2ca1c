"""Positions on the sphere. Points are 3-vectors in km, so nothing special happens at a pole or the antimeridian."""

import math

import numpy as np
from numpy.typing import ArrayLike

from locpromo.engine.kernels import helper, kernel

EARTH_KM = 6371.0088


def to_points(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Convert degrees, of any shape, to points of that shape × 3."""
    north, east = np.radians(lat), np.radians(lon)
    return EARTH_KM * np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


@kernel
def arc_km(chord: float) -> float:
    """Measure the great-circle distance between two points that are `chord` km apart in a straight line."""
    return 2 * EARTH_KM * math.asin(min(chord / (2 * EARTH_KM), 1.0))


@kernel
def distance_km(a: np.ndarray, b: np.ndarray) -> float:
    """Measure the great-circle distance between two (3,) points."""
    return arc_km(math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2))


def distances_km(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Measure great-circle distances between (..., 3) arrays of points, which broadcast."""
    return 2 * EARTH_KM * np.arcsin(np.minimum(np.linalg.norm(a - b, axis=-1) / (2 * EARTH_KM), 1))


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
def squared_chords(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Square the straight line, in km, from each of (n, 3) points to a (3,) origin.

    As float32 a million of them fit the processor cache, where the points themselves do not.
    """
    squares = np.empty(len(points), np.float32)
    for at in range(len(points)):
        x, y, z = points[at, 0] - origin[0], points[at, 1] - origin[1], points[at, 2] - origin[2]
        squares[at] = x * x + y * y + z * z
    return squares
