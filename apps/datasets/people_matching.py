"""Whether two data sets' rows show that an id means the same person in both.

Equal ids show nothing: any two networks may number their people from 1. It takes the same ids making the same
check-ins, or keeping to the same venues, far more often than other people's ids would.
"""

import polars as pl

from apps.datasets import rows
from apps.datasets.models import Dataset, Person, Venue
from locpromo.intake.tables import Tables

SAMPLED_PEOPLE = 200
MIN_SHARED_FRACTION = 0.1  # of the rows that are compared
MIN_TIMES_CHANCE = 5
MIN_SHARED_HABITS = 20  # pairs of a person and a venue
PLACE = ("venue_id", "lat", "lon")


def are_same_people(dataset: Dataset | None, arriving: Tables, other: Dataset) -> bool:
    """Compare `other` with a data set, which may not exist yet, and the rows that are on their way into it."""
    user_ids = [arriving.checkins["user_id"].unique()]
    if dataset:
        user_ids.append(rows.user_ids(dataset))
    shared = rows.with_ids(Person, other, pl.concat(user_ids))["external_id"]
    sample = shared.sort().shuffle(seed=0).head(SAMPLED_PEOPLE)
    ours, theirs = _our_checkins(dataset, arriving, sample), _stored_checkins(other, sample)
    people = ours["user_id"].filter(ours["user_id"].is_in(theirs["user_id"].implode())).unique().sort()
    if people.is_empty():
        return False
    # A corrected position should still match, and another network's venue 17 should not.
    ours, theirs = (
        checkins.filter(pl.col("user_id").is_in(people.implode())).with_columns(pl.col("lat", "lon").round(2))
        for checkins in (ours, theirs)
    )
    return _count_shared(ours, theirs, people, *PLACE, "time") > 0 or (
        _count_shared(ours, theirs, people, *PLACE) >= MIN_SHARED_HABITS
    )


def _count_shared(ours: pl.DataFrame, theirs: pl.DataFrame, people: pl.Series, *columns: str) -> int:
    """Count the distinct rows that both have, or return 0 if they are too few or chance could explain them."""
    ours, theirs = (checkins.select("user_id", *columns).unique() for checkins in (ours, theirs))
    strangers = theirs.with_columns(pl.col("user_id").replace(people, people.shift(1)))
    shared, by_chance = (len(ours.join(each, on=ours.columns, how="semi")) for each in (theirs, strangers))
    needed = max(MIN_SHARED_FRACTION * min(len(ours), len(theirs)), MIN_TIMES_CHANCE * by_chance)
    return shared if shared >= needed else 0


def _our_checkins(dataset: Dataset | None, arriving: Tables, user_ids: pl.Series) -> pl.DataFrame:
    checkins = arriving.checkins.filter(pl.col("user_id").is_in(user_ids.implode()))
    places = arriving.venues.select(PLACE)
    if dataset is None:
        return checkins.join(places, on="venue_id")
    stored = rows.with_ids(Venue, dataset, checkins["venue_id"], "lat", "lon").rename({"external_id": "venue_id"})
    places = pl.concat([places, stored.select(PLACE)])
    return pl.concat([checkins.join(places, on="venue_id"), _stored_checkins(dataset, user_ids)])


def _stored_checkins(dataset: Dataset, user_ids: pl.Series) -> pl.DataFrame:
    people = rows.with_ids(Person, dataset, user_ids)
    checkins = rows.checkins_of(dataset, people["number"], "person", "venue", "microseconds").cast(pl.Int64)
    venues = rows.with_numbers(Venue, dataset, checkins["venue"], "external_id", "lat", "lon")
    return (
        checkins.join(people.select(person="number", user_id="external_id"), on="person")
        .join(venues.select("lat", "lon", venue="number", venue_id="external_id"), on="venue")
        .with_columns(time=pl.col("microseconds").cast(pl.Datetime("us", "UTC")))
        .select("user_id", "venue_id", "time", "lat", "lon")
    )
