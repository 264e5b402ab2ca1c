"""The fixed hexagons, about a kilometre wide, that stand in for any place that belongs to a person."""

from collections import Counter
from typing import Any

import h3
import numpy as np
from django.db.models import F, FloatField, Func

from apps.datasets.models import MIN_GROUP_SIZE
from locpromo.engine.activity import find_homes
from locpromo.engine.influence import Site
from locpromo.engine.network import Network

RESOLUTION = 8
# For `values_list`: a venue's position as two numbers, which are much quicker to read than a geometry.
LAT_LON = [Func(F("location"), function=name, output_field=FloatField()) for name in ("ST_Y", "ST_X")]


def cell_at(lat: float, lon: float) -> str:
    return h3.latlng_to_cell(lat, lon, RESOLUTION)


def centre(cell: str) -> list[float]:
    """[lon, lat]"""
    return [round(degrees, 5) for degrees in reversed(h3.cell_to_latlng(cell))]


def weights_by_cell(network: Network, site: Site, people: np.ndarray, worth: np.ndarray) -> dict[str, float]:
    """The total worth of distinct people in each cell where a crowd of them is usually seen."""
    heads: Counter[str] = Counter()
    weights: dict[str, float] = {}
    places = find_homes(network, people, near=site.points[0])
    for lat, lon, weight in np.column_stack([network.lat[places], network.lon[places], worth]).tolist():
        cell = cell_at(lat, lon)
        heads[cell] += 1
        weights[cell] = weights.get(cell, 0) + weight
    return {cell: weight for cell, weight in weights.items() if heads[cell] >= MIN_GROUP_SIZE}


def shaded_map(weights: dict[str, float]) -> dict[str, Any]:
    """GeoJSON with each cell's `level` from 1 to 4. Exact weights would show one person's coming or going."""
    most = max(weights.values(), default=0) or 1
    features = [feature(cell, level=min(1 + int(4 * weights[cell] / most), 4)) for cell in sorted(weights)]
    return {"type": "FeatureCollection", "features": features}


def feature(cell: str, **properties: Any) -> dict[str, Any]:
    middle = centre(cell)[0]
    # Longitudes stay on the centre's side of the antimeridian.
    ring = [
        [round((lon - middle + 180) % 360 + middle - 180, 5), round(lat, 5)] for lat, lon in h3.cell_to_boundary(cell)
    ]
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    return {"type": "Feature", "geometry": geometry, "properties": {"cell": cell, **properties}}
