"""Landmarks: venues have no addresses, so a neighbour's name tells apart those that are called the same."""

from collections.abc import Sequence

from django.db import connection

from apps.datasets.models import MIN_GROUP_SIZE, Dataset, Venue

REACH_DEGREES = 0.005  # about 500 m
NEIGHBOURS = 12  # the best known of these is the landmark


def landmarks(dataset: Dataset, venues: Sequence[Venue]) -> list[str | None]:
    """Name a place near each venue, or None. It has at least `MIN_GROUP_SIZE` visitors, and is of no private kind."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT (
                SELECT name FROM (
                    SELECT name, visitor_count FROM {Venue._meta.db_table}
                    WHERE dataset_id = %s AND visitor_count >= %s AND NOT is_private AND name NOT IN ('', own.name)
                        AND location && ST_Expand(ST_Point(own.lon, own.lat, 4326), %s)
                    ORDER BY location <-> ST_Point(own.lon, own.lat, 4326) LIMIT %s
                ) AS nearest ORDER BY visitor_count DESC, name LIMIT 1
            ) FROM unnest(%s::text[], %s::float8[], %s::float8[]) WITH ORDINALITY AS own (name, lon, lat, place)
            ORDER BY place""",
            [
                *(dataset.pk, MIN_GROUP_SIZE, REACH_DEGREES, NEIGHBOURS),
                *([getattr(venue, field) for venue in venues] for field in ("name", "lon", "lat")),
            ],
        )
        return [name for (name,) in cursor.fetchall()]
