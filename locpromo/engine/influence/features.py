"""The inputs of the learned model, for a seed, a friend and a site."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from locpromo.engine.activity import recency
from locpromo.engine.fitting import Training
from locpromo.engine.geo import distances_km
from locpromo.engine.influence.habits import Columns, Habits, compact, measure_habits, pick
from locpromo.engine.influence.lags import MEMORY, Lags, measure_lags, temporal_correlation
from locpromo.engine.influence.location import PopulationDensity, fit_population, own_bandwidths, own_density
from locpromo.engine.influence.model import Driver
from locpromo.engine.influence.sites import Outings
from locpromo.engine.influence.topics import Tastes, fit_tastes
from locpromo.engine.sparse import row_numbers
from locpromo.engine.store import stored


class Group(NamedTuple):
    driver: Driver | None  # what their contributions are put down to
    direction: int  # 1 if more may only raise the chance, -1 if it may only lower it, and 0 if it may do either
    names: str


GROUPS = (
    Group(Driver.NEARBY, 1, "own_density within_300m within_3km pull"),
    Group(Driver.NEARBY, -1, "nearest_km nearest_lately_km last_km home_km"),
    Group(Driver.TASTE, 1, "taste"),
    Group(Driver.HAUNTS, 1, "same_haunts haunts_per_visitor"),
    Group(Driver.WORD_OF_MOUTH, 1, "friends_been friends_been_lately friends_been_share"),
    Group(Driver.ACTIVE, 1, "new_places_7d new_places_30d days_out"),
    Group(Driver.ACTIVE, -1, "idle_days"),
    Group(Driver.FOLLOWS, 1, "correlation follow_share same_days"),
    Group(Driver.TOGETHER, 1, "together together_share together_friends_share together_lately"),
    Group(Driver.CLOSE, 1, "mutual_share shared_share rare_share rare_cosine closeness friends_closeness"),
    Group(None, 0, "friends places tenure_days trend new_share company crowd_gap activity_ratio friend_product"),
    Group(None, 0, "travel_share follows_anyone apart_km"),
    Group(None, 0, "seed_friends seed_leads seed_new_places_30d seed_idle_days seed_travel_share"),
    Group(None, 0, "seed_nearest_km seed_within_3km seed_share_30km seed_last_km seed_home_km"),
    Group(None, 1, "visitors newcomers_7d newcomers_30d newcomers_120d checkins_30d venue_follows kind_follows"),
    Group(None, 0, "density loyalty venue_days tourist_share group_share kind_newcomers"),
)
INPUTS = {name: group for group in GROUPS for name in group.names.split()}


@stored("influence.features", inputs=INPUTS)
@dataclass(frozen=True, eq=False)
class Features:
    """Everything that the inputs are made from, as of one moment."""

    habits: Habits
    bandwidths: np.ndarray  # with `population`, `tastes` and the ties' "correlation", LoCaTe's terms
    population: PopulationDensity
    tastes: Tastes
    seeds: np.ndarray  # (edges,)
    ties: Columns  # each (edges,)
    people: Columns  # each (people,)
    venues: Columns  # each (venues,)
    kinds: Columns  # each (categories,)

    def table(self, edges: np.ndarray, outings: Outings) -> np.ndarray:
        """(rows, INPUTS) for each edge and its friend's outing."""
        sites = outings.sites
        of_site = {name: sites.look_up(values) for name, values in self.venues.items()}
        shares = sites.category_shares()
        of_site |= {name: shares @ values for name, values in self.kinds.items()}
        of_site["density"] = self.population.at(sites.points)
        friends, friend_row = outings.distinct()
        seeds, seed_row = Outings(self.seeds[edges].astype(np.int64), outings.site, sites).distinct()
        of_seed = self.habits.ranges(seeds) | self.habits.distances(seeds) | pick(self.people, seeds.people)
        sources = (
            (of_site, outings.site),
            (self._of_friends(friends, pick(of_site, friends.site)), friend_row),
            ({f"seed_{name}": values for name, values in of_seed.items()}, seed_row),
            (self.ties, edges),
        )
        found = {name: (values, rows) for columns, rows in sources for name, values in columns.items()}
        table = np.empty((len(INPUTS), len(edges)), np.float32)
        for column, name in zip(table, INPUTS, strict=True):
            values, rows = found[name]
            column[:] = values[rows]
        return table.T

    def _of_friends(self, outings: Outings, site: Columns) -> Columns:
        habits = self.habits
        own = habits.ranges(outings) | habits.circles(outings) | pick(self.people, outings.people)
        own |= habits.distances(outings)
        return own | {
            "own_density": own_density(habits.network, self.bandwidths, outings),
            "taste": self.tastes.lift(outings),
            "friends_been_share": own["friends_been_lately"] / (own["friends"] + 2),
            "haunts_per_visitor": own["same_haunts"] / (site["visitors"] + 1),
            "pull": own["within_3km"] * (site["newcomers_30d"] + 0.3),
            "crowd_gap": (site["visitors"] + 1) / own["usual_crowd"],
        }


def measure_features(training: Training, neighbours: int, topics: np.ndarray) -> Features:
    network = training.network
    habits, lags = training.once(measure_habits), training.once(measure_lags)
    seeds, friends = row_numbers(network.friends), network.friends.indices
    lately = habits.people["places_lately"] + 2
    sociability = {
        "leads": np.bincount(seeds, lags.follows, network.people) / (lately * (habits.people["friends"] + 1)),
        "follows_anyone": np.bincount(friends, lags.follows, network.people) / (network.friends @ lately + 10),
        "company": np.bincount(seeds, lags.together, network.people) / lately,
    }
    followed, expected = _venue_follows(training, lags)
    in_groups = np.bincount(network.visits.indices, lags.came_along > 0, network.venues)
    venues = {
        "venue_follows": np.log((followed + 1) / (expected + 1)),
        "group_share": in_groups / (habits.venues["visitors"] + 2),
    }
    by_kind = network.categories.T
    kinds = {
        "kind_follows": np.log((by_kind @ followed + 3) / (by_kind @ expected + 3)),
        "kind_newcomers": by_kind @ habits.venues["newcomers_120d"] / (by_kind @ (habits.venues["visitors"] > 0) + 1),
    }
    return Features(
        habits,
        training.once(own_bandwidths, neighbours=neighbours),
        training.once(fit_population, neighbours=neighbours),
        fit_tastes(network, topics),
        seeds,
        compact(_ties(habits, lags, seeds)),
        habits.people | compact(sociability),
        habits.venues | compact(venues),
        compact(kinds),
    )


def _ties(habits: Habits, lags: Lags, seeds: np.ndarray) -> Columns:
    """Mostly shares of the seed's own outings: a friend who came to 5 of 10 says more than one who came to 5 of 500."""
    friends = habits.network.friends.indices
    seed, friend = pick(habits.people, seeds), pick(habits.people, friends)
    strength = lags.together + 0.2 * lags.rare_shared + 0.02
    return {
        "correlation": temporal_correlation(lags, 0),
        "follow_share": lags.follows / (seed["places_lately"] + 2),
        "same_days": lags.same_days / (seed["new_places_120d"] + 3),
        "together": lags.together,
        "together_share": lags.together / (seed["places_lately"] + 2),
        "together_friends_share": lags.together / (friend["places_lately"] + 2),
        "together_lately": lags.together_lately / (seed["new_places_7d"] + 2),
        "mutual_share": lags.mutual / (seed["friends"] + friend["friends"] - lags.mutual),
        "shared_share": lags.shared / (seed["places"] + 5),
        "rare_share": lags.rare_shared / (seed["places"] + 5),
        "rare_cosine": lags.rare_shared / np.sqrt(seed["places"] * friend["places"]),
        "closeness": strength / np.bincount(seeds, strength)[seeds],
        "friends_closeness": strength / np.bincount(friends, strength)[friends],
        "activity_ratio": (friend["new_places_30d"] + 0.3) / (seed["new_places_30d"] + 0.3),
        "apart_km": distances_km(habits.last_point[seeds], habits.last_point[friends]),
        "friend_product": seed["friends"] * friend["friends"],
    }


def _venue_follows(training: Training, lags: Lags) -> tuple[np.ndarray, np.ndarray]:
    """(venues,) How often friends have followed a first visit, and how often they would have at the usual rate."""
    network = training.network
    weight = recency(network.age(network.time[network.first_checkins]), 2 * MEMORY)
    could_follow = np.diff(network.friends.indptr)[row_numbers(network.visits)] - lags.came_sooner
    followed, chances = (
        np.bincount(network.visits.indices, weight * count, network.venues) for count in (lags.came_later, could_follow)
    )
    return followed, chances * followed.sum() / max(chances.sum(), 1e-9)
