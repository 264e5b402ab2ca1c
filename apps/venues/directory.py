"""The directory of venues: whose names, categories and positions a user may look through."""

from copy import copy
from dataclasses import dataclass

from django.contrib.gis.geos import Point
from django.db.models import F, Func, Q, QuerySet, TextField
from django.shortcuts import get_object_or_404

from apps.accounts.models import User
from apps.datasets.models import MIN_GROUP_SIZE, Dataset, Venue
from apps.venues import cells
from locpromo.errors import Refusal


@dataclass(frozen=True)
class Directory:
    """A data set's venues, as an owner may see them, or in full as the operator's analysts and commands do."""

    dataset: Dataset
    for_owner: bool

    def findable(self) -> QuerySet[Venue]:
        """Select the venues that can be found by a whole name or id. For an owner, a home is never among them."""
        venues = Venue.objects.filter(dataset=self.dataset)
        return venues.filter(is_private=False) if self.for_owner else venues

    def browsable(self) -> QuerySet[Venue]:
        """Select the venues that can be come across. One with few visitors may be a home, whatever its categories."""
        return self.findable().filter(visitor_count__gte=MIN_GROUP_SIZE) if self.for_owner else self.findable()

    def venue_with_id(self, venue_id: str) -> Venue:
        """Find a venue by its id. One that may not be found is refused just as one that is not there."""
        if venue := self.findable().select_related("dataset").filter(external_id=venue_id).first():
            return venue
        raise Refusal(f"{self.dataset} lists no venue with the id {venue_id}.")

    def as_shown(self, venue: Venue) -> Venue:
        """Put a venue with few visitors at its hexagon's centre, for an owner. The copy is not for saving."""
        if self.for_owner and venue.visitor_count < MIN_GROUP_SIZE:
            venue = copy(venue)
            venue.location = Point(cells.centre(cells.cell_at(venue.lat, venue.lon)), srid=4326)
        return venue

    def category_names(self) -> list[str]:
        """List the categories to choose from: the summary's, and those of venues added or corrected since."""
        dataset = self.dataset
        names = {name for name, _ in dataset.summary.categories}
        if dataset.summary_version != dataset.version:
            added = Q(pk__gte=dataset.key(dataset.summary.venues))
            recent = self.findable().filter(added | Q(corrected_in__gt=dataset.summary_version))
            each_category = Func(F("categories"), function="unnest", output_field=TextField())
            names.update(recent.annotate(category=each_category).values_list("category", flat=True).distinct())
        return sorted(names, key=str.casefold)


def directory_for(user: User, dataset_name: str) -> Directory:
    """Open a data set's directory for any user: owners need it to find their venue, and see nothing else of it."""
    return Directory(get_object_or_404(Dataset, name=dataset_name), for_owner=not user.is_analyst)
