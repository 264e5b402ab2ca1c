"""Which venues a list may hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from locpromo.engine.geo import EARTH_KM, to_points
from locpromo.engine.kernels import helper
from locpromo.errors import Refusal

ALL_VENUES = -1  # in place of a category's number


@dataclass(frozen=True)
class Filters:
    category: str | None = None
    near: tuple[float, float] | None = None  # (lat, lon)
    within_km: float | None = None  # of `near`, or else of the person's usual place
    box: tuple[float, float, float, float] | None = None  # (west, south, east, north); may cross the antimeridian

    def __post_init__(self) -> None:
        if self.near and not (abs(self.near[0]) <= 90 and abs(self.near[1]) <= 180):
            raise Refusal("A point needs a latitude from -90 to 90, then a longitude from -180 to 180.")
        if self.within_km is not None and not self.within_km > 0:
            raise Refusal("The distance must be more than 0 km.")
        if self.box and not (np.isfinite(self.box).all() and self.box[1] <= self.box[3]):
            raise Refusal("An area is four numbers: west, south, east and north, with south below north.")


class Sieve(NamedTuple):
    """Filters as kernels read them."""

    shown: np.ndarray  # (venues,) bool, those that any list may hold
    wanted: np.ndarray  # (categories,) bool, of which a venue needs one; empty where any venue will do
    group: int  # a category under which the atlas has every match, or ALL_VENUES
    category_start: np.ndarray  # with `categories`, the CSR layout of venues × categories
    categories: np.ndarray
    centre: tuple[float, float, float]
    chord_squared: float  # the radius, as a straight line
    west: float
    width: float  # degrees east of `west`
    south: float
    north: float


def make_sieve(
    categories: sp.csr_array,
    shown: np.ndarray,
    wanted: Sequence[int] = (),
    group: int = ALL_VENUES,
    centre: np.ndarray | None = None,
    within_km: float | None = None,
    box: tuple[float, float, float, float] | None = None,
) -> Sieve:
    west, south, east, north = map(float, box or (-180, -90, 180, 90))
    width = east - west if east >= west else (east - west) % 360
    limited = within_km is not None and within_km < math.pi * EARTH_KM
    chord = 2 * EARTH_KM * math.sin(within_km / (2 * EARTH_KM)) if within_km and limited else math.inf
    x, y, z = map(float, to_points(0, 0) if centre is None else centre)
    is_wanted = np.isin(np.arange(categories.shape[1] if wanted else 0), wanted)
    area = (x, y, z), chord**2, west, width, south, north
    return Sieve(shown, is_wanted, group, categories.indptr, categories.indices, *area)


@helper
def passes(sieve: Sieve, lat: np.ndarray, lon: np.ndarray, points: np.ndarray, venue: int) -> bool:
    if not sieve.shown[venue]:
        return False
    x, y, z = sieve.centre
    inside = (points[venue, 0] - x) ** 2 + (points[venue, 1] - y) ** 2 + (
        points[venue, 2] - z
    ) ** 2 <= sieve.chord_squared
    inside &= sieve.south <= lat[venue] <= sieve.north
    inside &= sieve.width >= 360 or (lon[venue] - sieve.west) % 360 <= sieve.width
    listed = len(sieve.wanted) == 0
    if not listed and venue + 1 < len(sieve.category_start):  # venues added since may have no row
        for at in range(sieve.category_start[venue], sieve.category_start[venue + 1]):
            listed |= sieve.wanted[sieve.categories[at]]
    return inside and listed
