"""Recognising files in which an apostrophe was put before text like +33612345678, to keep a spreadsheet calm.

Other programs do that, and so did this one's first release. An id may also truly begin with an apostrophe, so they
come off only where what follows one is known here already.
"""

import polars as pl
from django.db.models import Q

from apps.datasets import tombstones
from apps.datasets.models import Dataset, Person, Venue
from locpromo.intake.tables import Tables
from locpromo.spreadsheets import FORMULA_START

ESCAPED = f"^'({FORMULA_START})"
MAX_LOOKUPS = 1000
NOTE = "The apostrophe before text that begins with =, +, - or @ was removed, since that text is known without it."


def unescaped(tables: Tables, dataset: Dataset | None) -> Tables | None:
    """Return the tables without such apostrophes, or None if they have none or may mean them."""
    venues = tables.venues
    texts = {
        "people": tables.user_ids(),
        "venues": pl.concat([tables.checkins["venue_id"], venues["venue_id"]]),
        "words": pl.concat([venues["name"], venues["categories"].explode()]),
    }
    escaped = {kind: text.filter(text.str.starts_with("'")).unique().sort() for kind, text in texts.items()}
    escaped = {kind: text.filter(text.str.contains(ESCAPED)).head(MAX_LOOKUPS) for kind, text in escaped.items()}
    if not any(map(len, escaped.values())) or any(t.str.contains(f"^{FORMULA_START}").any() for t in texts.values()):
        return None
    bare = {kind: text.str.slice(1) for kind, text in escaped.items()}
    # A new data set may be a copy of any other.
    datasets = [dataset.pk] if dataset else list(Dataset.objects.values_list("pk", flat=True))
    names = [dataset.name] if dataset else None
    if _count_known(datasets, names, **bare) <= (_count_known(datasets, names, **escaped) if dataset else 0):
        return None
    text = pl.col(pl.String).str.replace(ESCAPED, "$1")
    categories = pl.col("categories").list.eval(pl.element().str.replace(ESCAPED, "$1"))
    return Tables(
        tables.checkins.with_columns(text), venues.with_columns(text, categories), tables.friendships.with_columns(text)
    )


def _count_known(
    datasets: list[int], names: list[str] | None, people: pl.Series, venues: pl.Series, words: pl.Series
) -> int:
    """Count the texts that are a stored or erased person's id, or a venue's id, name or category."""
    alike = Q(external_id__in=venues.to_list())
    if len(words):
        alike |= Q(name__in=words.to_list()) | Q(categories__overlap=words.to_list())
    return (
        Person.objects.filter(dataset__in=datasets, external_id__in=people.to_list()).count()
        + Venue.objects.filter(alike, dataset__in=datasets).count()
        + len(tombstones.erased_from(names, people))
    )
