from zoneinfo import ZoneInfo

from apps.datasets.models import Venue
from locpromo.intake.zones import zone_at


def zone_of(venue: Venue) -> ZoneInfo:
    """Find a venue's time zone: the same one by which an import reads its local times."""
    return ZoneInfo(zone_at(venue.lat, venue.lon))
