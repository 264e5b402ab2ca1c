"""Venues as Mapbox vector tiles, made by PostGIS."""

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.fields import BooleanField

from apps.datasets.models import Venue
from apps.datasets.venue_columns import MAX_ZOOM

VENUES_PER_TILE = 20_000


def exists(zoom: int, x: int, y: int) -> bool:
    """Say whether there is a tile at these coordinates."""
    return zoom <= MAX_ZOOM and max(x, y) < 2**zoom


def tile(venues: QuerySet[Venue], zoom: int, x: int, y: int) -> bytes:
    """Encode the venues in a tile as points, each with its venue's key and a `size` from 0 to 3 for how busy it is."""
    within = RawSQL("location && ST_Transform(ST_TileEnvelope(%s, %s, %s), 4326)", [zoom, x, y], BooleanField())
    shown = venues.filter(within, min_zoom__lte=zoom).values_list("id", "visitor_count", RawSQL("location", []))
    source, parameters = shown[:VENUES_PER_TILE].query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT ST_AsMVT(points, 'venues', 4096, 'point', 'id') FROM (
                SELECT id, width_bucket(visitors, ARRAY[5, 25, 125]) AS size,
                    ST_AsMVTGeom(ST_Transform(location, 3857), ST_TileEnvelope(%s, %s, %s)) AS point
                FROM ({source}) AS shown (id, visitors, location)) AS points""",
            [zoom, x, y, *parameters],
        )
        return bytes(cursor.fetchone()[0])
