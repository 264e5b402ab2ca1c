"""From PostGIS to the engine's arrays, and to clean tables."""

import polars as pl

from apps.datasets import rows
from apps.datasets.models import CheckIn, Dataset, Friendship, Person, Venue
from locpromo.engine.frames import number_categories
from locpromo.engine.network import Network
from locpromo.intake.tables import Tables
from locpromo.intake.zones import zone_at


def load_network(dataset: Dataset) -> Network:
    """Read a data set, up to its high-water marks, into the engine's arrays."""
    checkins = rows.read(CheckIn, dataset, "person", "venue", "seconds")
    venues = rows.read(Venue, dataset, "lat", "lon", "categories")
    friendships = rows.read(Friendship, dataset, "person", "friend")
    venue_categories, category_names = number_categories(venues["categories"])
    return Network.build(
        people=dataset.high_water_mark(Person),
        person=checkins["person"].to_numpy(),
        venue=checkins["venue"].to_numpy(),
        time=checkins["seconds"].to_numpy(),
        lat=venues["lat"].to_numpy(),
        lon=venues["lon"].to_numpy(),
        friendships=(friendships["person"].to_numpy(), friendships["friend"].to_numpy()),
        venue_categories=venue_categories,
        category_names=category_names,
        zone_at=zone_at,
    )


def load_tables(dataset: Dataset) -> Tables:
    """Read a data set back into clean tables, under the user's own ids."""
    venues = rows.read(Venue, dataset, "external_id", "lat", "lon", "name", "categories")
    checkins = rows.read(CheckIn, dataset, "person", "venue", "microseconds")
    friendships = rows.read(Friendship, dataset, "person", "friend")
    return Tables(
        checkins=checkins.select(
            user_id=rows.ids_of(Person, dataset, checkins["person"]),
            venue_id=venues["external_id"].gather(checkins["venue"]),
            time=pl.col("microseconds").cast(pl.Datetime("us", "UTC")),
        ).drop_nulls(),  # someone may have been erased meanwhile
        venues=venues.drop("number").rename({"external_id": "venue_id"}),
        friendships=friendships.select(
            user_id=rows.ids_of(Person, dataset, friendships["person"]),
            friend_id=rows.ids_of(Person, dataset, friendships["friend"]),
        ).drop_nulls(),
    )
