"""Maps of where people are usually seen, as hexagons that single nobody out."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.insights import selectors
from apps.venues import cells
from locpromo.engine.audience import ERROR_RATE
from locpromo.engine.geo import distances_km, to_points
from locpromo.engine.influence import Site
from locpromo.engine.network import Network
from locpromo.engine.significance import clear_leader

Cells = Annotated[dict[str, Any], "GeoJSON cells of five or more people among 20 seen, with a `level` from 1 to 4."]


@dataclass(frozen=True)
class CellMap:
    """Shaded hexagons, and the one that a sentence may name."""

    cells: Cells
    leading_cell: str | None  # the darkest, if it also has the most people by more than chance

    @property
    def is_empty(self) -> bool:
        return not self.cells["features"]


def km_from(venue: Venue, lat: float, lon: float) -> float:
    """Measure the distance from a venue to a point."""
    return float(distances_km(to_points(venue.lat, venue.lon), to_points(lat, lon)))


def map_people(network: Network, venue: Venue, people: np.ndarray, weights: np.ndarray) -> CellMap:
    """Map those of some distinct people whose weights are above 0, and shade each cell by their sum.

    A cell needs `MIN_GROUP_SIZE` of them, and must be crowded, or an owner could tell who those few are.
    """
    site, calendar = Site.at(network, venue.lat, venue.lon, []), selectors.calendar_of(venue)
    people, weights = people[weights > 0], weights[weights > 0]
    counts = cells.weights_by_cell(network, site, people, np.ones(len(people)))
    sums = cells.weights_by_cell(network, site, people, weights)
    shown = {cell: sums[cell] for cell in selectors.crowded_cells(venue.dataset, set(sums), calendar)}
    leader = clear_leader(counts, MIN_GROUP_SIZE - 1, ERROR_RATE)  # a cell that is not counted may hold that many
    is_darkest = leader in shown and shown[leader] == max(shown.values())
    return CellMap(cells.shaded_map(shown), leader if is_darkest else None)
