"""What a data set has gained, corrected or lost since a version of it, on its way to the engine."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from django.db.models import Q

from apps.datasets import rows
from apps.datasets.models import CheckIn, Dataset, Friendship, PartitionedRow, Venue
from apps.datasets.tombstones import erased_numbers
from locpromo.engine.network import Network
from locpromo.engine.recommend import LiveOverlay
from locpromo.engine.store import stored


@stored("delta")
class Delta:
    """Each field holds the columns that one method of `LiveOverlay` takes, in its order."""

    new_venues: list[np.ndarray]  # lat, lon
    moved_venues: list[np.ndarray]  # venue, lat, lon
    categories: tuple[np.ndarray, np.ndarray, list[str]]  # the venues described, then their (venue, name) pairs
    friendships: list[np.ndarray]  # person, friend
    checkins: list[np.ndarray]  # person, venue, seconds
    erased_people: np.ndarray

    def apply_to(self, live: LiveOverlay) -> LiveOverlay:
        """Feed an overlay with these changes, and return it."""
        with live.lock:
            live.add_venues(*self.new_venues)
            live.move_venues(*self.moved_venues)
            live.categorise(*self.categories)
            live.add_friendships(*self.friendships)
            live.add_checkins(*self.checkins)
            live.remove_people(self.erased_people)
        return live


def read_delta(dataset: Dataset, network: Network, version: int, high_water_marks: Mapping[str, int]) -> Delta:
    """Read what came after a version with these high-water marks, and who was erased."""

    def columns(model: type[PartitionedRow], *names: str) -> list[np.ndarray]:
        return _arrays(rows.read(model, dataset, *names, since=high_water_marks), *names)

    checkins = columns(CheckIn, "person", "venue", "seconds")
    # Training left out the friendships of people with no check-in, and some of them now have one.
    people = np.unique(checkins[0][checkins[0] < network.people]).astype(np.int64)
    woken = dataset.key(people[~network.active[people]]).tolist()
    dormant = Friendship.objects.filter(Q(person__in=woken) | Q(friend__in=woken), dataset=dataset)
    pairs = np.array(dormant.values_list("person", "friend"), np.int64).reshape(-1, 2) - dataset.key(0)
    new = rows.read(Venue, dataset, "lat", "lon", "categories", since=high_water_marks)
    corrected = rows.corrected_venues(dataset, "lat", "lon", "categories", since=version)
    described = pl.concat([new, corrected]).unique("number", keep="last")
    kinds = described.explode("categories").drop_nulls("categories")
    return Delta(
        new_venues=_arrays(new, "lat", "lon"),
        moved_venues=_arrays(corrected, "number", "lat", "lon"),
        categories=(described["number"].to_numpy(), kinds["number"].to_numpy(), kinds["categories"].to_list()),
        friendships=list(np.hstack([columns(Friendship, "person", "friend"), pairs.T])),
        checkins=checkins,
        erased_people=erased_numbers(dataset),
    )


def _arrays(frame: pl.DataFrame, *names: str) -> list[np.ndarray]:
    return [frame[name].to_numpy() for name in names]
