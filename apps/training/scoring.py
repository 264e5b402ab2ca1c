"""The live influence model's opinion of (seed, friend, venue) rows."""

import numpy as np
import polars as pl

from apps.datasets import rows
from apps.datasets.models import CheckIn, Dataset, Person, Venue
from apps.training.serving import load_with_fallback, run_to_serve
from locpromo.engine.catalogue import INFLUENCE
from locpromo.errors import Refusal

COLUMNS = ["seed_id", "friend_id", "venue_id"]


def score(*, dataset: Dataset, table: pl.DataFrame, model: str | None = None, place: str = "Row") -> pl.DataFrame:
    """Add `score` and `probability` to the table's rows, in order. Errors name `place` and the table's `line`."""
    serving = load_with_fallback(run_to_serve(dataset))
    influence, network = serving.model(INFLUENCE, model), serving.network

    def refuse_any(wrong: pl.Series, column: str, fault: str) -> None:
        if wrong.any():
            first = table.filter(wrong).row(0, named=True)
            raise Refusal(f"{place} {first['line']}: {column} {first[column]!r} {fault}.")

    numbers = {}
    for column in COLUMNS:
        kind: type[Person | Venue] = Venue if column == "venue_id" else Person
        numbers[column] = rows.numbers_of(kind, dataset, table[column].fill_null(""))
        refuse_any(numbers[column].is_null(), column, f"is not in {dataset}")
    refuse_any(numbers["venue_id"] >= network.venues, "venue_id", "arrived after training. Train again to score it")

    seeds, friends, venues = (column.to_numpy() for column in numbers.values())
    known = (seeds < network.people) & (friends < network.people)
    scores, chances = np.zeros(len(table)), np.zeros(len(table))
    scores[known], chances[known] = influence.score(seeds[known], friends[known], venues[known])
    if dataset.high_water_mark(CheckIn) > (trained := serving.run.high_water_marks["checkin"]):
        since = CheckIn.objects.filter(dataset=dataset, pk__gte=dataset.key(trained))
        pairs = since.filter(venue__in=dataset.key(np.unique(venues)).tolist()).values_list("person", "venue")
        been = np.array(pairs, np.int64).reshape(-1, 2) - dataset.key(0)
        chances[np.isin(friends << 32 | venues, been[:, 0] << 32 | been[:, 1])] = 0
    return table.select(*COLUMNS, score=pl.Series(scores), probability=pl.Series(chances))
