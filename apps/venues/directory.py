"""The directory of venues: whose names, categories and positions a user may look through."""

from copy import copy

from django.contrib.gis.geos import Point
from django.db.models import F, Func, Q, QuerySet, TextField
from django.shortcuts import get_object_or_404

from apps.accounts.models import User
from apps.datasets.models import MIN_GROUP_SIZE, Dataset, Venue
from apps.venues import cells
from locpromo.errors import Refusal


def dataset_named(name: str) -> Dataset:
    """Find a data set for anyone: owners need its directory to find their venue, and see nothing else of it."""
    return get_object_or_404(Dataset, name=name)


def sees_every_venue(user: User | None) -> bool:
    """No user is a command."""
    return user is None or user.is_analyst


def findable(user: User | None, dataset: Dataset) -> QuerySet[Venue]:
    """The venues that the user can find by a whole name or id. For an owner, a home is never among them."""
    venues = Venue.objects.filter(dataset=dataset)
    return venues if sees_every_venue(user) else venues.filter(is_private=False)


def browsable(user: User | None, dataset: Dataset) -> QuerySet[Venue]:
    """The venues that the user can come across. One with few visitors may be a home, whatever its categories say."""
    venues = findable(user, dataset)
    return venues if sees_every_venue(user) else venues.filter(visitor_count__gte=MIN_GROUP_SIZE)


def venue_with_id(user: User, dataset: Dataset, venue_id: str) -> Venue:
    """Find a venue by its id. One that the user may not find is refused just as one that is not there."""
    if venue := findable(user, dataset).select_related("dataset").filter(external_id=venue_id).first():
        return venue
    raise Refusal(f"{dataset} lists no venue with the id {venue_id}.")


def as_seen_by(user: User, venue: Venue) -> Venue:
    """Put a venue with few visitors at its hexagon's centre, for an owner. The copy is not for saving."""
    if not sees_every_venue(user) and venue.visitor_count < MIN_GROUP_SIZE:
        venue = copy(venue)
        venue.location = Point(cells.centre(cells.cell_at(venue.lat, venue.lon)), srid=4326)
    return venue


def category_names(user: User | None, dataset: Dataset) -> list[str]:
    """List the categories to choose from: the summary's, and those of venues added or corrected since."""
    names = {name for name, _ in dataset.summary.categories}
    if dataset.summary_version != dataset.version:
        added = Q(pk__gte=dataset.key(dataset.summary.venues))
        recent = findable(user, dataset).filter(added | Q(corrected_in__gt=dataset.summary_version))
        each_category = Func(F("categories"), function="unnest", output_field=TextField())
        names.update(recent.annotate(category=each_category).values_list("category", flat=True).distinct())
    return sorted(names, key=str.casefold)
