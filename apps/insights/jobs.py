"""A venue's figures. Results hold only what its owner may see, and name no person.

Each job's `cache_version` is there to be part of its key: see services.py.
"""

from typing import Any

import numpy as np

from apps.datasets.models import KEY_SPAN, MIN_GROUP_SIZE, Venue
from apps.datasets.tombstones import erased_numbers
from apps.insights import areas, reading, sentences
from apps.insights.portraits import draw_portrait
from apps.jobs.kinds import Outcome, job_kind
from apps.jobs.models import Job, Queue
from apps.training.serving import load_with_fallback, run_to_serve
from locpromo.engine import audience
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.recommend import LiveOverlay, recommend_all
from locpromo.engine.seeding.pools import find_pool, people_mask
from locpromo.progress import Progress

PEOPLE_ASKED = 1500  # of the recommender: those seen closest to the venue
LIST_LENGTH = 50


@job_kind(Queue.QUICK, routine=True)
def portrait(job: Job, progress: Progress, venue: int, cache_version: list[Any]) -> Outcome:
    found = _venue(job, venue)
    return Outcome(f"Described the customers of {found}.", details=draw_portrait(found))


@job_kind(Queue.QUICK, routine=True)
def prospects(job: Job, progress: Progress, venue: int, cache_version: list[Any]) -> Outcome:
    """Lists are as of training, less erased people. With later check-ins, one visitor's leaving a cell would show."""
    found = _venue(job, venue)
    model = load_with_fallback(run_to_serve(found.dataset)).model(RECOMMEND, None)
    network, erased = model.network, erased_numbers(found.dataset)
    visits = reading.read_visits(reading.visits_to(found, reading.calendar_of(found)))
    barred = np.r_[audience.cohort(visits, MIN_GROUP_SIZE) % KEY_SPAN, erased]
    barred = people_mask(network, barred[barred < network.people])
    if found.number < network.venues:
        barred[network.visitors[[found.number]].indices] = True
    pool = find_pool(network, areas.site_of(network, found), "nearby", None, barred)
    people, live = pool.people[:PEOPLE_ASKED], None
    if len(erased):
        live = LiveOverlay(network)
        live.remove_people(erased)
    lists = recommend_all(model, people, LIST_LENGTH, live=live, claimed=[found.number])
    suggested = np.where(lists.filled, -1, lists.venues)

    def area_for(venues: list[Venue]) -> areas.Area:
        weights = audience.interest(suggested, [each.number for each in venues])
        return areas.area_of(network, found, people[weights > 0], weights[weights > 0])

    area = area_for([found])
    if borrowed := not area.has_cells:
        area = area_for(reading.stand_ins_for(found))
    summary = sentences.prospects(found, area.has_cells, area.leading_cell, borrowed)
    details = {"summary": summary, "cells": area.cells, "by_similar_venues": borrowed}
    return Outcome(f"Found new customers for {found}.", details=details)


def _venue(job: Job, key: int) -> Venue:
    return Venue.objects.select_related("dataset").get(dataset=job.dataset, pk=key)
