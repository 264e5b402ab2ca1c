from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from rest_framework import serializers

from apps.datasets import rows
from apps.datasets.models import KEY_SPAN, Dataset, Person, Venue
from apps.training.models import Run
from apps.training.serving import load_with_fallback
from apps.venues.models import Claim
from locpromo.engine.catalogue import RECOMMEND
from locpromo.engine.recommend import MAX_K, Filters, Lists, Query, recommend_for
from locpromo.errors import Refusal
from locpromo.web.inputs import Box, Number

LEFT_OUT = "Homes are left out, and so are venues with under five visitors and neither a public category nor an owner."


class ListSerializer(serializers.Serializer):
    k = serializers.IntegerField(min_value=1, max_value=MAX_K, default=10, label="How many")
    model = serializers.CharField(required=False, help_text="Without it, the live default.")
    unfiltered = serializers.BooleanField(
        default=False, label="Private places too", help_text="Rank every venue, homes too, as the papers do."
    )


class FilteredListSerializer(ListSerializer):
    category = serializers.CharField(required=False, help_text="Capitals and accents may differ.")
    lat = Number(
        min_value=-90,
        max_value=90,
        required=False,
        label="Latitude",
        help_text="With lon, the point to recommend near.",
    )
    lon = Number(min_value=-180, max_value=180, required=False, label="Longitude")
    within_km = Number(
        min_value=0.001, required=False, label="Distance", help_text="Of that point, or of the person's usual place."
    )
    box = Box(required=False, label="Area", help_text="west,south,east,north")


@dataclass(frozen=True)
class Suggestion:
    """One entry of a list, with its venue and reason as pages show them."""

    rank: int
    venue: Venue
    score: float
    filled: bool
    reason: str


def suggest(
    *,
    dataset: Dataset,
    run: Run,
    person: Person | None,
    k: int,
    model: str | None = None,
    unfiltered: bool = False,
    lat: float | None = None,
    lon: float | None = None,
    **filters: Any,
) -> list[Suggestion]:
    """List new venues for one person, as of their newest check-in, or for a newcomer if `person` is None."""
    if (lat is None) != (lon is None):
        raise Refusal("A point needs both a latitude and a longitude.")
    serving = load_with_fallback(run)
    wanted = Filters(near=None if lat is None or lon is None else (lat, lon), **filters)
    query = Query(person.number if person else None, k, wanted, claimed=claimed_venues(dataset), unfiltered=unfiltered)
    entries = recommend_for(serving.model(RECOMMEND, model), query, serving.live(dataset))
    numbers = {number for entry in entries for number in (entry.venue, entry.because_of) if number is not None}
    venues = {v.number: v for v in Venue.objects.filter(dataset=dataset, pk__in=map(dataset.key, numbers))}
    suggestions = []
    for rank, entry in enumerate(entries, 1):
        reason = entry.reason
        if entry.because_of is not None:
            reason = reason.replace("{venue}", str(venues[entry.because_of]))
        suggestions.append(Suggestion(rank, venues[entry.venue], entry.score, entry.filled, reason))
    return suggestions


def claimed_venues(dataset: Dataset) -> np.ndarray:
    """List the numbers of the venues that have an approved owner."""
    claims = Claim.objects.approved().filter(dataset=dataset)
    return np.array(claims.order_by().values_list("venue", flat=True), np.int64) % KEY_SPAN


def as_table(person: Person | None, suggestions: list[Suggestion]) -> pl.DataFrame:
    """Lay out one list as the command prints it."""
    user_id = person.external_id if person else None
    listed = [(user_id, s.rank, s.venue.external_id, s.score, s.filled, s.venue.name, s.reason) for s in suggestions]
    return pl.DataFrame(listed, ["user_id", "rank", "venue_id", "score", "filled", "name", "reason"], orient="row")


def named_lists(dataset: Dataset, people: np.ndarray, lists: Lists) -> pl.DataFrame:
    """Lay out lists under the data's own ids, without anyone who was erased while they were made."""
    person, place = np.nonzero(lists.venues >= 0)
    return pl.DataFrame(
        {
            "user_id": rows.ids_of(Person, dataset, people).gather(person),
            "rank": place + 1,
            "venue_id": rows.ids_of(Venue, dataset, lists.venues[person, place]),
            "score": lists.scores[person, place],
            "filled": lists.filled[person, place],
        }
    ).drop_nulls("user_id")
