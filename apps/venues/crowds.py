"""Where enough people are seen that a cell on a map does not single one of them out."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import h3
import numpy as np

from apps.venues.cells import RESOLUTION
from locpromo.engine.geo import EARTH_KM, distances_km, to_points
from locpromo.engine.network import Network

MIN_PEOPLE_IN_CELL = 20


@dataclass
class _Index:
    by_latitude: np.ndarray  # (venues,) their numbers, from south to north
    latitudes: np.ndarray  # (venues,) in that order
    is_crowded: dict[str, bool] = field(default_factory=dict)  # by cell, as far as asked


_indexes: WeakKeyDictionary[Network, _Index] = WeakKeyDictionary()


def crowded_cell_at(network: Network, lat: float, lon: float) -> str | None:
    """Find the smallest cell around a point in which enough people are seen, if there is one."""
    cells = (h3.latlng_to_cell(lat, lon, resolution) for resolution in range(RESOLUTION, -1, -1))
    return next((cell for cell in cells if is_crowded(network, cell)), None)


def is_crowded(network: Network, cell: str) -> bool:
    """Say whether at least `MIN_PEOPLE_IN_CELL` different people have checked in inside an H3 cell."""
    if network not in _indexes:
        order = np.argsort(network.lat).astype(np.int32)
        _indexes[network] = _Index(order, network.lat[order])
    index = _indexes[network]
    if cell not in index.is_crowded:
        index.is_crowded[cell] = _has_enough_people(network, cell, _venues_around(network, index, cell))
    return index.is_crowded[cell]


def _venues_around(network: Network, index: _Index, cell: str) -> np.ndarray:
    """List the venues in the circle through a cell's furthest corner."""
    lat, lon = h3.cell_to_latlng(cell)
    centre = to_points(lat, lon)
    radius_km = distances_km(to_points(*np.array(h3.cell_to_boundary(cell)).T), centre).max()
    degrees = np.degrees(radius_km / EARTH_KM)
    band = index.by_latitude[slice(*np.searchsorted(index.latitudes, [lat - degrees, lat + degrees]))]
    return band[distances_km(network.points[band], centre) <= radius_km]


def _has_enough_people(network: Network, cell: str, venues: np.ndarray) -> bool:
    starts, resolution = network.visitors.indptr, h3.get_resolution(cell)
    people: set[int] = set()
    for venue in venues[np.argsort(starts[venues] - starts[venues + 1])]:  # the busiest first, to finish soonest
        if h3.latlng_to_cell(network.lat[venue], network.lon[venue], resolution) == cell:
            people.update(network.visitors.indices[starts[venue] : starts[venue + 1]][:MIN_PEOPLE_IN_CELL].tolist())
            if len(people) >= MIN_PEOPLE_IN_CELL:
                return True
    return False
