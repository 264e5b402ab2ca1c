"""The fixed hexagons, about a kilometre wide, that stand in for any place that belongs to a person."""

from collections import defaultdict
from typing import Any

import h3
import numpy as np
from django.db.models import F, FloatField, Func

from apps.datasets.models import MIN_GROUP_SIZE
from locpromo.engine.activity import find_homes
from locpromo.engine.influence import Site
from locpromo.engine.network import Network

RESOLUTION = 8  # H3's
SHADES = 4
# For `values_list`: a venue's position as two numbers, which are much quicker to read than a geometry.
LAT_LON = [Func(F("location"), function=name, output_field=FloatField()) for name in ("ST_Y", "ST_X")]


def cell_at(lat: float, lon: float) -> str:
    """Give the H3 id of the cell that holds a point."""
    return h3.latlng_to_cell(lat, lon, RESOLUTION)


def centre(cell: str) -> list[float]:
    """Give a cell's centre as [lon, lat]."""
    return [round(degrees, 5) for degrees in reversed(h3.cell_to_latlng(cell))]


def weights_by_cell(network: Network, site: Site, people: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Sum the `weights` of distinct `people`, both (n,), by the cell in which each is usually seen.

    Cells with fewer than `MIN_GROUP_SIZE` of them are left out. One that an owner sees must also be crowded.
    """
    homes = find_homes(network, people, near=site.points[0])
    by_cell = defaultdict(list)
    for lat, lon, weight in np.column_stack([network.lat[homes], network.lon[homes], weights]).tolist():
        by_cell[cell_at(lat, lon)].append(weight)
    return {cell: sum(theirs) for cell, theirs in by_cell.items() if len(theirs) >= MIN_GROUP_SIZE}


def shaded_map(weights: dict[str, float]) -> dict[str, Any]:
    """Describe cells as GeoJSON, each with a `level` from 1 to 4. Exact weights would show one person come or go."""
    most = max(weights.values(), default=0) or 1
    features = [feature(cell, level=min(1 + int(SHADES * weights[cell] / most), SHADES)) for cell in sorted(weights)]
    return {"type": "FeatureCollection", "features": features}


def feature(cell: str, **properties: Any) -> dict[str, Any]:
    """Describe a cell as a GeoJSON feature."""
    geometry = {"type": "Polygon", "coordinates": [outline(cell)]}
    return {"type": "Feature", "geometry": geometry, "properties": {"cell": cell, **properties}}


def outline(cell: str) -> list[list[float]]:
    """List a cell's corners as a closed ring of [lon, lat], all on the centre's side of the antimeridian."""
    middle, corners = centre(cell)[0], h3.cell_to_boundary(cell)
    ring = [[round((lon - middle + 180) % 360 + middle - 180, 5), round(lat, 5)] for lat, lon in corners]
    return [*ring, ring[0]]
