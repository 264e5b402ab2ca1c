"""The places that a model is asked about, whether or not the network has them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from locpromo.engine.categories import categories_named
from locpromo.engine.geo import to_points
from locpromo.engine.network import Network

UNKNOWN = -1  # the venue number of a place that the network does not have


@dataclass(frozen=True, eq=False)
class Sites:
    """Places, each a venue of the network or any point on the map."""

    venues: np.ndarray  # (sites,) int64
    points: np.ndarray  # (sites, 3) km
    categories: sp.csr_array  # sites × categories

    @classmethod
    def among(cls, network: Network, venues: np.ndarray) -> Self:
        """Take some of the network's venues."""
        return cls(np.asarray(venues, np.int64), network.points[venues], network.categories[venues])

    def __len__(self) -> int:
        return len(self.venues)

    def look_up(self, by_venue: np.ndarray) -> np.ndarray:
        """Read each site's value in a (venues,) array, and 0 for a site that the network does not have."""
        return np.where(self.venues == UNKNOWN, 0, by_venue[self.venues])

    def category_shares(self) -> sp.csr_array:
        """Make the sites × categories array whose product with another takes the mean over each site's categories."""
        return sp.diags_array(1 / np.maximum(np.diff(self.categories.indptr), 1)) @ self.categories


class Site(Sites):
    """The one place to promote."""

    @classmethod
    def of(cls, network: Network, venue: int) -> Self:
        """Take one of the network's venues."""
        return cls.among(network, np.array([venue]))

    @classmethod
    def at(
        cls, network: Network, lat: float, lon: float, category_names: Iterable[str] = (), venue: int = UNKNOWN
    ) -> Self:
        """Make a place with the history of `venue`, or with none. Categories that the network lacks are ignored."""
        categories = np.zeros((1, len(network.category_names)), np.float32)
        for name in category_names:
            categories[0, categories_named(network.category_names, name)] = 1
        return cls(
            np.array([venue if venue < network.venues else UNKNOWN]), to_points([lat], [lon]), sp.csr_array(categories)
        )

    def visitors(self, network: Network) -> np.ndarray:
        """Count each person's check-ins here, as (people,)."""
        if self.venues[0] == UNKNOWN:
            return np.zeros(network.people, np.float32)
        return network.visitors[self.venues].toarray()[0]


class PairArrays(NamedTuple):
    """`PersonSitePairs` as kernels take them."""

    people: np.ndarray  # (pairs,)
    site: np.ndarray  # (pairs,)
    site_points: np.ndarray  # (sites, 3) km
    site_venues: np.ndarray  # (sites,)


@dataclass(frozen=True, eq=False)
class PersonSitePairs:
    """People, each paired with one of some sites."""

    people: np.ndarray  # (pairs,) int64
    site: np.ndarray  # (pairs,) int64, positions in `sites`
    sites: Sites

    @classmethod
    def to_site(cls, site: Site, people: np.ndarray) -> Self:
        """Pair each person with the same site."""
        return cls(np.asarray(people, np.int64), np.zeros(len(people), np.int64), site)

    @classmethod
    def to_venues(cls, network: Network, people: np.ndarray, venues: np.ndarray) -> Self:
        """Pair each person with the venue at the same position."""
        distinct, site = np.unique(venues, return_inverse=True)
        return cls(np.asarray(people, np.int64), site, Sites.among(network, distinct))

    def __len__(self) -> int:
        return len(self.people)

    @property
    def venues(self) -> np.ndarray:
        """List each pair's venue, or UNKNOWN."""
        return self.sites.venues[self.site]

    @property
    def points(self) -> np.ndarray:
        """List where each pair's site is, as (pairs, 3) km."""
        return self.sites.points[self.site]

    def arrays(self, start: int, stop: int) -> PairArrays:
        """View a range of the pairs for a kernel."""
        return PairArrays(self.people[start:stop], self.site[start:stop], self.sites.points, self.sites.venues)

    def distinct(self) -> tuple["PersonSitePairs", np.ndarray]:
        """List each different pair once, in order of person, and where each of ours is among them."""
        count = max(len(self.sites), 1)
        keys, inverse = np.unique(self.people * count + self.site, return_inverse=True)
        return PersonSitePairs(keys // count, keys % count, self.sites), inverse
