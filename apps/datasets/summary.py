"""What the data set's page shows, worked out after each import so that the page only reads it."""

import time
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import polars as pl
from django.db import transaction

from apps.datasets import partitions, rows
from apps.datasets.loading import load_network
from apps.datasets.locking import lock_dataset
from apps.datasets.models import Dataset, PartitionedRow, Person, Summary, Venue
from apps.datasets.venue_columns import min_zooms
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.report import Chart, Series
from locpromo.engine.ties import lacks_friend_list

CATEGORIES_LISTED = 1000
WAIT_SECONDS_PER_MILLION_CHECKINS = 600


def is_due(dataset: Dataset) -> bool:
    """Say whether a summary is out of date, and old enough to be made again.

    Reading everything again for a trickle of rows is cheap only for a small data set, so a big one waits for longer.
    """
    wait = dataset.counts.checkins / 1_000_000 * WAIT_SECONDS_PER_MILLION_CHECKINS
    return dataset.summary_version != dataset.version and time.time() - dataset.summary.made >= wait


def refresh(dataset: Dataset) -> None:
    """Store a new summary, and correct each venue's visitor count and zoom and each person's check-in count."""
    network = load_network(dataset)
    visitors = np.diff(network.visitors.indptr)
    zooms = min_zooms(network.lat, network.lon, visitors)
    venues = _stale_rows(Venue, dataset, visitor_count=visitors, min_zoom=zooms)
    people = _stale_rows(Person, dataset, checkin_count=np.diff(network.trail_start))
    dataset.summary, dataset.summary_version = summarise(network), dataset.version
    with transaction.atomic():
        lock_dataset(dataset.name, wait=True)
        partitions.update(Venue, dataset, venues)
        partitions.update(Person, dataset, people)
        dataset.save(update_fields=["summary", "summary_version"])


def _stale_rows(model: type[PartitionedRow], dataset: Dataset, **expected: np.ndarray) -> pl.DataFrame:
    """Return `id` and the expected values for the rows that differ from them. Arrays are indexed by number."""
    stored = rows.read(model, dataset, *expected)
    number = stored["number"].to_numpy()
    stale = number[np.any([stored[name].to_numpy() != values[number] for name, values in expected.items()], axis=0)]
    return pl.DataFrame({"id": dataset.key(stale)} | {name: values[stale] for name, values in expected.items()})


def summarise(network: Network) -> Summary:
    """Work out the figures, charts and warnings that a data set's page shows."""
    by_category = np.bincount(network.categories.indices, minlength=len(network.category_names))
    commonest = np.argsort(-by_category, kind="stable")[:CATEGORIES_LISTED]
    categories = [(network.category_names[index], int(by_category[index])) for index in commonest]
    summary = Summary(time.time(), network.venues, categories, _bounds(network), weaknesses(network))
    if len(network.time):
        first, last = (datetime.fromtimestamp(second, UTC).date() for second in (network.start, network.now))
        summary.period = first, last
        summary.timeline = asdict(_timeline(network.without_strays()))
        summary.friends = asdict(_friend_counts(network))
    return summary


def _bounds(network: Network) -> list[float] | None:
    """Find the box around nearly all check-ins. One stray venue should not zoom the map out to the world."""
    if not network.venues:
        return None
    places = network.venue[:: len(network.venue) // 100_000 + 1] if len(network.venue) else slice(None)
    (west, east), (south, north) = (np.percentile(axis[places], [1, 99]) for axis in (network.lon, network.lat))
    return [float(degrees) for degrees in (west, south, east, north)]


def _timeline(network: Network) -> Chart:
    day = network.time // SECONDS_PER_DAY
    first, span = day.min(), np.ptp(day)
    unit, days = ("day", 1) if span < 120 else ("week", 7) if span < 1800 else ("30 days", 30)
    first -= -(span + 1) % days  # so that the latest bar is a whole one
    counts = np.bincount((day - first) // days)
    starts = (first + np.arange(len(counts)) * days).astype("datetime64[D]").astype(str)
    series = Series("Check-ins", starts.tolist(), counts.tolist())
    return Chart("timeline", "Check-ins over time", "", "", f"Check-ins per {unit}", [series], kind="bar")


def _friend_counts(network: Network) -> Chart:
    edges = np.array([0, 1, 2, 3, 6, 11, 21, 51, 101, 501])
    friends = np.diff(network.friends.indptr)[network.active]
    counts = np.bincount(np.searchsorted(edges, friends, side="right") - 1)
    names = ["None", "One", "Two", "3–5", "6–10", "11–20", "21–50", "51–100", "101–500", "Over 500"]
    series = Series("People", names[: len(counts)], counts.tolist())
    return Chart("friends", "Friends per person", "", "Friends who have checked in", "People", [series], kind="bar")


def weaknesses(network: Network) -> list[str]:
    """List what would weaken the models, in plain words."""
    if not len(network.time):
        return ["There are no check-ins yet, so there is nothing to learn from."]
    checkins = np.diff(network.trail_start)[network.active]
    friendless = np.mean(np.diff(network.friends.indptr)[network.active] == 0)
    uncategorised = np.mean(np.diff(network.categories.indptr)[network.venue] == 0)
    days = (network.now - network.start) // SECONDS_PER_DAY + 1
    times_of_day = np.count_nonzero(np.bincount(network.time % SECONDS_PER_DAY))
    rarely_seen = np.mean(checkins < 5)
    notes = []
    if len(network.time) < 10_000:
        notes.append(
            f"There are only {len(network.time):,} check-ins. Under about 10,000, models fall back to simple rules."
        )
    if days < 90:
        notes.append(f"The check-ins span only {days} days. Following is measured over 30, so chances will be rough.")
    if lacks_friend_list(network):
        notes.append(
            "There is no friend list. Training infers ties from repeated visits together, which finds only"
            " some friends."
        )
    elif friendless > 0.3:
        notes.append(
            f"{friendless:.0%} of people have no friend who checks in. They can neither bring nor follow anyone."
        )
    if rarely_seen > 0.4:
        notes.append(f"{rarely_seen:.0%} of people have fewer than five check-ins, which says little of their habits.")
    if uncategorised == 1:
        notes.append("Venues have no categories, so models cannot learn tastes, and search cannot filter by kind.")
    elif uncategorised > 0.3:
        notes.append(f"{uncategorised:.0%} of check-ins are at venues with no category, which hides people's tastes.")
    if times_of_day <= 4 and len(network.time) > 50:
        notes.append("Check-ins have dates but no time of day, so their order within a day is the file's.")
    return notes
