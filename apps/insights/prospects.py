"""Where a venue's likeliest new customers are, by the live recommender."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from apps.datasets.models import KEY_SPAN, MIN_GROUP_SIZE, Venue
from apps.datasets.tombstones import erased_numbers
from apps.insights import maps, selectors, sentences
from apps.training.serving import load_with_fallback, run_to_serve
from locpromo.engine import audience
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.influence import Site
from locpromo.engine.network import Network
from locpromo.engine.recommend import LiveOverlay, Query, recommend_all
from locpromo.engine.seeding.pools import find_pool, people_mask

MAX_CANDIDATES = 1500  # the people for whom lists are made: those seen closest to the venue
LIST_LENGTH = 50


@dataclass(frozen=True)
class Prospects:
    """The card "Where new customers are likeliest"."""

    summary: sentences.Summary
    cells: maps.Cells
    by_similar_venues: Annotated[bool, "Similar venues nearby stood in for this one."]


def find_prospects(venue: Venue) -> Prospects:
    """Map the people nearby to whom the recommender would suggest the venue, or failing that, venues like it.

    Lists are as of training, less erased people. With later check-ins, one visitor's leaving a cell would show.
    """
    model = load_with_fallback(run_to_serve(venue.dataset)).model(RECOMMEND, None)
    network, erased = model.network, erased_numbers(venue.dataset)
    people, live = _candidates(network, venue, erased), None
    if len(erased):
        live = LiveOverlay(network)
        live.remove_people(erased)
    lists = recommend_all(model, people, Query(k=LIST_LENGTH, claimed=[venue.number]), live)
    suggested = np.where(lists.filled, -1, lists.venues)
    cell_map = maps.map_people(network, venue, people, audience.rank_weights(suggested, [venue.number]))
    if by_similar_venues := cell_map.is_empty:
        similar = [peer.number for peer in selectors.most_similar_peers(venue)]
        cell_map = maps.map_people(network, venue, people, audience.rank_weights(suggested, similar))
    return Prospects(sentences.prospects(venue, cell_map, by_similar_venues), cell_map.cells, by_similar_venues)


def _candidates(network: Network, venue: Venue, erased: np.ndarray) -> np.ndarray:
    """List the numbers of the people seen closest to the venue who are not its customers."""
    visits = selectors.read_visits(selectors.visits_to(venue, selectors.calendar_of(venue)))
    barred = np.r_[audience.cohort(visits, MIN_GROUP_SIZE) % KEY_SPAN, erased]
    barred = people_mask(network, barred[barred < network.people])
    if venue.number < network.venues:
        barred[network.visitors[[venue.number]].indices] = True
    site = Site.at(network, venue.lat, venue.lon, [])
    return find_pool(network, site, "nearby", None, barred).people[:MAX_CANDIDATES]
