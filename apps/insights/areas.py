"""Where people are usually seen, as a map of cells that each hold a crowd."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.insights import reading
from apps.venues import cells
from locpromo.engine.audience import ERROR_RATE
from locpromo.engine.influence import Site
from locpromo.engine.network import Network
from locpromo.engine.significance import clear_leader


@dataclass(frozen=True)
class Area:
    cells: dict[str, Any]  # GeoJSON
    leading_cell: str | None  # the darkest, if it also has the most people by more than chance

    @property
    def has_cells(self) -> bool:
        return bool(self.cells["features"])


def site_of(network: Network, venue: Venue) -> Site:
    return Site.at(network, venue.lat, venue.lon, [])


def area_of(network: Network, venue: Venue, people: np.ndarray, weights: np.ndarray) -> Area:
    """Map distinct people, and shade each cell by the sum of their weights.

    A cell needs `MIN_GROUP_SIZE` of them, and must be crowded, or an owner could tell who those few are.
    """
    site, calendar = site_of(network, venue), reading.calendar_of(venue)
    heads, worth = (cells.weights_by_cell(network, site, people, each) for each in (np.ones(len(people)), weights))
    shown = {cell: weight for cell, weight in worth.items() if reading.is_crowded(venue.dataset, cell, calendar)}
    leader = clear_leader(heads, MIN_GROUP_SIZE - 1, ERROR_RATE)  # a cell that is not counted may hold that many
    return Area(cells.shaded_map(shown), leader if leader in shown and shown[leader] == max(shown.values()) else None)
