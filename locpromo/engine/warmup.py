"""Proving that fitted models can serve."""

from typing import Any

import numpy as np

from locpromo.engine import catalogue
from locpromo.engine.influence import Site
from locpromo.engine.recommend import LiveOverlay, Query, recommend_all, recommend_for, recommend_one
from locpromo.engine.seeding import forecast, plan_seeds


def warm_up(models: dict[str, Any]) -> None:
    """Answer one request with each model. That proves it can serve, and leaves its kernels compiled and cached."""
    for key, model in models.items():
        network = model.network
        person = int(np.diff(network.friends.indptr).argmax() if network.friends.nnz else network.person[0])
        if catalogue.task_of(key) == catalogue.INFLUENCE:
            site = Site.of(network, int(network.venue[network.trail(person)][0]))
            forecast(model, site, [seed.person for seed in plan_seeds(model, site, 2).seeds], take_up=0.5)
        else:
            recommend_one(model, person, 10)
            recommend_all(model, np.array([person]), Query(k=10))
            live = LiveOverlay(network)
            live.add_friendships([person], [network.people])
            live.add_checkins([person], network.venue[:1], [network.now + 1])
            live.remove_people([network.people])
            recommend_for(model, Query(person, k=10), live)
