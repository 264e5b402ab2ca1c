"""Which venues a list may hold."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from locpromo.engine.geo import EARTH_KM
from locpromo.engine.kernels import helper
from locpromo.errors import Refusal

ALL_VENUES = -1  # in place of a category's number


@dataclass(frozen=True)
class Filters:
    """The place and the kind of venue that a query asks for."""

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


class CompiledFilter(NamedTuple):
    """Filters as kernels read them, with the venues' columns that they test."""

    shown: np.ndarray  # (venues,) bool, those that any list may hold
    wanted: np.ndarray  # (categories,) bool, of which a venue needs one; empty where any venue will do
    group: int  # a category under which the popularity index has every match, or ALL_VENUES
    category_start: np.ndarray  # with `categories`, the CSR layout of venues × categories
    categories: np.ndarray
    lat: np.ndarray  # (venues,) degrees
    lon: np.ndarray  # (venues,) degrees
    points: np.ndarray  # (venues, 3) km
    centre: tuple[float, float, float]  # km
    chord_squared: float  # km², the radius around `centre` as a straight line
    west: float
    width: float  # degrees east of `west`
    south: float
    north: float


def squared_radius(km: float | None) -> float:
    """Turn a radius along the ground into a squared straight line, in km². No radius is an infinite one."""
    if km is None or km >= math.pi * EARTH_KM:
        return math.inf
    return (2 * EARTH_KM * math.sin(km / (2 * EARTH_KM))) ** 2


@helper
def passes(venue_filter: CompiledFilter, venue: int) -> bool:
    """Tell whether a venue may be shown, lies in the area and has a wanted category."""
    if not venue_filter.shown[venue]:
        return False
    points, (x, y, z), category_start = venue_filter.points, venue_filter.centre, venue_filter.category_start
    chord_squared = (points[venue, 0] - x) ** 2 + (points[venue, 1] - y) ** 2 + (points[venue, 2] - z) ** 2
    inside = chord_squared <= venue_filter.chord_squared
    inside &= venue_filter.south <= venue_filter.lat[venue] <= venue_filter.north
    inside &= venue_filter.width >= 360 or (venue_filter.lon[venue] - venue_filter.west) % 360 <= venue_filter.width
    wanted = len(venue_filter.wanted) == 0
    if not wanted and venue + 1 < len(category_start):  # venues added since may have no row
        for at in range(category_start[venue], category_start[venue + 1]):
            wanted |= venue_filter.wanted[venue_filter.categories[at]]
    return inside and wanted
