"""The features of the learned model, for a seed, a friend and a site."""

from typing import NamedTuple

import numpy as np

from locpromo.engine.activity import recency
from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.influence.activity_features import ActivityFeatures, measure_activity
from locpromo.engine.influence.edge_statistics import MEMORY_SECONDS, EdgeStatistics, measure_edges
from locpromo.engine.influence.location import PopulationDensity, fit_population, own_bandwidths, own_density
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import PersonSitePairs
from locpromo.engine.influence.topics import CategoryAffinity, fit_category_affinity
from locpromo.engine.network import Network
from locpromo.engine.records import Columns, as_float32, take_rows
from locpromo.engine.store import stored


class FeatureGroup(NamedTuple):
    """Features that the trees treat alike."""

    driver: Driver | None  # what their contributions are put down to
    direction: int  # 1 if more may only raise the chance, -1 if it may only lower it, and 0 if it may do either
    names: str


GROUPS = (
    FeatureGroup(Driver.NEARBY, 1, "own_density within_300m within_3km nearby_newcomers"),
    FeatureGroup(Driver.NEARBY, -1, "nearest_km nearest_lately_km last_km home_km"),
    FeatureGroup(Driver.TASTE, 1, "taste"),
    FeatureGroup(Driver.COVISITATION, 1, "covisitation covisitation_per_visitor"),
    FeatureGroup(Driver.WORD_OF_MOUTH, 1, "friends_been friends_been_lately friends_been_share"),
    FeatureGroup(Driver.ACTIVE, 1, "new_places_7d new_places_30d days_out"),
    FeatureGroup(Driver.ACTIVE, -1, "idle_days"),
    FeatureGroup(Driver.FOLLOWS, 1, "correlation follow_share same_days"),
    FeatureGroup(Driver.TOGETHER, 1, "together together_share together_friends_share together_lately"),
    FeatureGroup(Driver.CLOSE, 1, "mutual_share shared_share rare_share rare_cosine closeness friends_closeness"),
    FeatureGroup(None, 0, "friends places tenure_days trend new_share together_rate popularity_ratio activity_ratio"),
    FeatureGroup(None, 0, "friend_product travel_share follows_anyone apart_km"),
    FeatureGroup(None, 0, "seed_friends seed_leads seed_new_places_30d seed_idle_days seed_travel_share"),
    FeatureGroup(None, 0, "seed_nearest_km seed_within_3km seed_share_30km seed_last_km seed_home_km"),
    FeatureGroup(None, 1, "visitors newcomers_7d newcomers_30d newcomers_120d checkins_30d"),
    FeatureGroup(None, 1, "venue_follows category_follows"),
    FeatureGroup(None, 0, "density loyalty venue_days tourist_share group_share category_newcomers"),
)
FEATURES = {name: group for group in GROUPS for name in group.names.split()}

# Smoothing: imagined counts, added to both sides of a ratio or to its denominator, so that thin evidence says little.
PRIOR_FRIENDS = PRIOR_VISITORS = PRIOR_RECENT_PLACES = 2
PRIOR_PLACES, PRIOR_FRIENDS_PLACES = 5, 10
PRIOR_NEW_PLACES_7D, PRIOR_NEW_PLACES_120D = 2, 3
PRIOR_FIRST_VISITS_30D = 0.3
PRIOR_VENUE_FOLLOWS, PRIOR_CATEGORY_FOLLOWS = 1, 3
RARE_VENUE_STRENGTH, BASE_STRENGTH = 0.2, 0.02  # of a tie, beside 1 for each venue visited together


@stored("influence.features", inputs=FEATURES)
class InfluenceFeatures:
    """Everything that the features are made from, as of one moment."""

    activity: ActivityFeatures
    bandwidths: np.ndarray  # with `population`, `category_affinity` and the ties' "correlation", LoCaTe's terms
    population: PopulationDensity
    category_affinity: CategoryAffinity
    seeds: np.ndarray  # (edges,)
    ties: Columns  # each (edges,)
    people: Columns  # each (people,)
    venues: Columns  # each (venues,)
    categories: Columns  # each (categories,)

    def table(self, edges: np.ndarray, pairs: PersonSitePairs) -> np.ndarray:
        """Make the (rows, FEATURES) float32 table for edges and their friends paired with sites."""
        sites = pairs.sites
        of_site = {name: sites.look_up(values) for name, values in self.venues.items()}
        shares = sites.category_shares()
        of_site |= {name: shares @ values for name, values in self.categories.items()}
        of_site["density"] = self.population.at(sites.points)
        friends, friend_row = pairs.distinct()
        seeds, seed_row = PersonSitePairs(self.seeds[edges].astype(np.int64), pairs.site, sites).distinct()
        of_seed = self.activity.proximity(seeds) | self.activity.distances(seeds) | take_rows(self.people, seeds.people)
        sources = (
            (of_site, pairs.site),
            (self._of_friends(friends, take_rows(of_site, friends.site)), friend_row),
            ({f"seed_{name}": values for name, values in of_seed.items()}, seed_row),
            (self.ties, edges),
        )
        by_name = {name: (values, rows) for columns, rows in sources for name, values in columns.items()}
        table = np.empty((len(FEATURES), len(edges)), np.float32)
        for column, name in zip(table, FEATURES, strict=True):
            values, rows = by_name[name]
            column[:] = values[rows]
        return table.T

    def _of_friends(self, pairs: PersonSitePairs, site: Columns) -> Columns:
        activity = self.activity
        own = activity.proximity(pairs) | activity.links_to_visitors(pairs) | take_rows(self.people, pairs.people)
        own |= activity.distances(pairs)
        return own | {
            "own_density": own_density(activity.network, self.bandwidths, pairs),
            "taste": self.category_affinity.score(pairs),
            "friends_been_share": own["friends_been_lately"] / (own["friends"] + PRIOR_FRIENDS),
            "covisitation_per_visitor": own["covisitation"] / (site["visitors"] + 1),
            "nearby_newcomers": own["within_3km"] * (site["newcomers_30d"] + PRIOR_FIRST_VISITS_30D),
            "popularity_ratio": (site["visitors"] + 1) / own["usual_popularity"],
        }


def measure_features(training: Training, neighbours: int, topics: np.ndarray) -> InfluenceFeatures:
    """Work out all that does not depend on a site. `neighbours` is LoCaTe's k, and `topics` is from `fit_topics`."""
    network = training.network
    activity, edges = training.once(measure_activity), training.once(measure_edges)
    seeds, friends = network.friends.tocoo(copy=False).coords
    lately = activity.people["places_lately"] + PRIOR_RECENT_PLACES
    friends_places = network.friends @ lately + PRIOR_FRIENDS_PLACES
    sociability = {
        "leads": np.bincount(seeds, edges.follows, network.people) / (lately * (activity.people["friends"] + 1)),
        "follows_anyone": np.bincount(friends, edges.follows, network.people) / friends_places,
        "together_rate": np.bincount(seeds, edges.together, network.people) / lately,
    }
    followed, expected = _venue_follows(network, edges)
    in_groups = np.bincount(network.visits.indices, edges.came_along > 0, network.venues)
    venues = {
        "venue_follows": np.log((followed + PRIOR_VENUE_FOLLOWS) / (expected + PRIOR_VENUE_FOLLOWS)),
        "group_share": in_groups / (activity.venues["visitors"] + PRIOR_VISITORS),
    }
    followed, expected, newcomers, visited = (
        network.categories.T @ by_venue
        for by_venue in (followed, expected, activity.venues["newcomers_120d"], activity.venues["visitors"] > 0)
    )
    categories = {
        "category_follows": np.log((followed + PRIOR_CATEGORY_FOLLOWS) / (expected + PRIOR_CATEGORY_FOLLOWS)),
        "category_newcomers": newcomers / (visited + 1),
    }
    return InfluenceFeatures(
        activity,
        training.once(own_bandwidths, neighbours=neighbours),
        training.once(fit_population, neighbours=neighbours),
        fit_category_affinity(network, topics),
        seeds,
        as_float32(_ties(activity, edges, seeds)),
        activity.people | as_float32(sociability),
        activity.venues | as_float32(venues),
        as_float32(categories),
    )


def _ties(activity: ActivityFeatures, edges: EdgeStatistics, seeds: np.ndarray) -> Columns:
    """Describe each edge, mostly by shares: a friend who came to 5 of 10 says more than one who came to 5 of 500."""
    friends = activity.network.friends.indices
    seed, friend = take_rows(activity.people, seeds), take_rows(activity.people, friends)
    exploring = activity.people["new_places_30d"] + PRIOR_FIRST_VISITS_30D
    strength = edges.together + RARE_VENUE_STRENGTH * edges.rare_shared + BASE_STRENGTH
    return {
        "correlation": edges.temporal_correlation(),
        "follow_share": edges.follows / (seed["places_lately"] + PRIOR_RECENT_PLACES),
        "same_days": edges.same_days / (seed["new_places_120d"] + PRIOR_NEW_PLACES_120D),
        "together": edges.together,
        "together_share": edges.together / (seed["places_lately"] + PRIOR_RECENT_PLACES),
        "together_friends_share": edges.together / (friend["places_lately"] + PRIOR_RECENT_PLACES),
        "together_lately": edges.together_lately / (seed["new_places_7d"] + PRIOR_NEW_PLACES_7D),
        "mutual_share": edges.mutual / (seed["friends"] + friend["friends"] - edges.mutual),
        "shared_share": edges.shared / (seed["places"] + PRIOR_PLACES),
        "rare_share": edges.rare_shared / (seed["places"] + PRIOR_PLACES),
        "rare_cosine": edges.rare_shared / np.sqrt(seed["places"] * friend["places"]),
        "closeness": strength / np.bincount(seeds, strength)[seeds],
        "friends_closeness": strength / np.bincount(friends, strength)[friends],
        "activity_ratio": exploring[friends] / exploring[seeds],
        "apart_km": distances_km(activity.last_point[seeds], activity.last_point[friends]),
        "friend_product": seed["friends"] * friend["friends"],
    }


def _venue_follows(network: Network, edges: EdgeStatistics) -> tuple[np.ndarray, np.ndarray]:
    """Count by venue how often friends have followed a first visit, and how often they would at the usual rate."""
    weight = recency(network.age(network.time[network.first_checkins]), 2 * MEMORY_SECONDS)
    person, venue = network.visits.tocoo(copy=False).coords
    could_follow = np.diff(network.friends.indptr)[person] - edges.came_sooner
    followed = np.bincount(venue, weight * edges.came_later, network.venues)
    chances = np.bincount(venue, weight * could_follow, network.venues)
    return followed, chances * followed.sum() / max(chances.sum(), 1e-9)
