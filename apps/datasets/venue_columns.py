"""Columns that are worked out from a venue's own, so that search and the map stay fast."""

import numpy as np
import polars as pl

from locpromo.engine.private_places import PlaceKind, place_kind

MAX_ZOOM = 15  # from here in, the map shows every venue
CELL_BITS = 7  # a tile shows at most one venue in each of 128 × 128 cells


def fold_for_search(text: pl.Expr) -> pl.Expr:
    """Put a venue's name or id in lower case with no accents, so that `cafe` finds `Café`."""
    return text.str.normalize("NFKD").str.replace_all(r"[\p{Mn}'’]", "").str.to_lowercase()


def are_private(categories: pl.Series) -> pl.Series:
    """Tell for each venue's list of categories whether it is a home's."""
    distinct = categories.unique()
    private = pl.Series([place_kind(names) == PlaceKind.PRIVATE for names in distinct.to_list()], dtype=pl.Boolean)
    verdicts = pl.DataFrame({"categories": distinct, "private": private})
    return categories.to_frame("categories").join(verdicts, on="categories", maintain_order="left")["private"]


def min_zooms(lat: np.ndarray, lon: np.ndarray, visitors: np.ndarray) -> np.ndarray:
    """Compute the zoom from which each venue is the busiest in its cell of the web map.

    The arguments and the result have shape (venues,). Positions are in degrees.
    """
    side = 2 ** (MAX_ZOOM + CELL_BITS)
    north = np.arcsinh(np.tan(np.radians(np.clip(lat, -85, 85)))) / np.pi
    column, row = ((np.clip(share, 0, 1) * (side - 1)).astype(np.int64) for share in (lon / 360 + 0.5, (1 - north) / 2))
    zooms = np.full(len(lat), MAX_ZOOM)
    shown = np.argsort(-visitors, kind="stable")
    for zoom in reversed(range(MAX_ZOOM)):
        shift = MAX_ZOOM - zoom
        cells = pl.Series((column[shown] >> shift) * side + (row[shown] >> shift))
        shown = shown[cells.is_first_distinct().to_numpy()]
        zooms[shown] = zoom
    return zooms
