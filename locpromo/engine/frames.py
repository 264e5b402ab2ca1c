"""A network straight from data frames, for notebooks."""

from typing import NamedTuple

import numpy as np
import polars as pl

from locpromo.engine.network import Network, ZoneFinder


class NamedNetwork(NamedTuple):
    """A network, and the ids that its numbers stand for."""

    network: Network
    user_ids: pl.Series  # by person number
    venue_ids: pl.Series  # by venue number


def network_from_frames(
    checkins: pl.DataFrame, venues: pl.DataFrame, friendships: pl.DataFrame, zone_at: ZoneFinder | None = None
) -> NamedNetwork:
    """Number the people and venues of clean tables.

    checkins: user_id, venue_id, time (a datetime). venues: venue_id, lat, lon, categories (a list of text).
    friendships: user_id, friend_id. `zone_at` is as for `Network.build`.
    """
    user_ids, venue_ids = checkins["user_id"].unique(maintain_order=True), venues["venue_id"]
    friendships = friendships.filter(pl.col("user_id", "friend_id").is_in(user_ids.implode()).pipe(pl.all_horizontal))
    venue_categories, category_names = number_categories(venues["categories"])
    network = Network.build(
        people=len(user_ids),
        person=_positions(checkins["user_id"], user_ids),
        venue=_positions(checkins["venue_id"], venue_ids),
        time=checkins["time"].dt.epoch("s").to_numpy(),
        lat=venues["lat"].to_numpy(),
        lon=venues["lon"].to_numpy(),
        friendships=(_positions(friendships["user_id"], user_ids), _positions(friendships["friend_id"], user_ids)),
        venue_categories=venue_categories,
        category_names=category_names,
        zone_at=zone_at,
    )
    return NamedNetwork(network, user_ids, venue_ids)


def number_categories(categories: pl.Series) -> tuple[tuple[np.ndarray, np.ndarray], list[str]]:
    """Turn each venue's list of category names into (venue, category) pairs of numbers and the names by number."""
    pairs = categories.to_frame("name").with_row_index("venue").explode("name").drop_nulls()
    names = pairs["name"].unique().sort()
    return (pairs["venue"].to_numpy(), _positions(pairs["name"], names)), names.to_list()


def _positions(values: pl.Series, among: pl.Series) -> np.ndarray:
    return values.cast(pl.Enum(among)).to_physical().to_numpy()
