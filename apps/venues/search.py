"""Searching the directory by name, category and area."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.contrib.gis.geos import MultiPolygon, Polygon
from django.contrib.postgres.search import TrigramWordSimilarity
from django.db import connection, transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.expressions import RawSQL
from rest_framework import serializers

from apps.datasets.models import MIN_GROUP_SIZE, Dataset, Venue
from apps.datasets.venue_columns import fold_for_search
from apps.venues import cells
from apps.venues.directory import Directory
from locpromo.engine.categories import spellings_of
from locpromo.web.inputs import Box

MAX_WORDS = 8
SHORTEST_TYPO, LONGEST_TYPO = 4, 30  # characters; less is like too many names, and more is slow
# Shares of trigrams in common. The strict ones come first, since they are faster and weak matches would crowd them out.
SIMILARITY_THRESHOLDS = (0.65, 0.5, 0.4)
MAX_NEAR_MISSES = 500
INITIALS = re.compile("[a-z]{1,2}")  # inside a word they mean nothing, and no index finds them there
BUSIEST_FIRST = ("-visitor_count", "id")
# `search_text` is indexed, and holds the folded name and then the id. This is it without the id. An ASCII id loses
# only its apostrophes in folding, so it is cut off by its length, which is faster. Any other keeps its number of words.
FOLDED_NAME = RawSQL(
    """CASE WHEN octet_length(external_id) = length(external_id)
        THEN left(search_text, -1 - length(replace(external_id, chr(39), '')))
        ELSE array_to_string(trim_array(
            string_to_array(search_text, ' '), cardinality(string_to_array(normalize(external_id, NFKD), ' '))
        ), ' ')
    END""",
    [],
    TextField(),
)

Bounds = tuple[float, float, float, float]  # west, south, east, north


class SearchSerializer(serializers.Serializer):
    """What a search takes, on its page and by API."""

    q = serializers.CharField(
        label="Name", required=False, max_length=200, help_text="Words of the name in any order, or the whole id."
    )
    category = serializers.CharField(required=False, max_length=200, help_text="Capitals and accents do not matter.")
    box = Box(label="The map's area", required=False, help_text="west,south,east,north")
    venue_id = serializers.CharField(required=False, max_length=200)


@dataclass(frozen=True)
class Matches:
    """Venues in tiers, from the best matches to the worst, and in each tier the busiest first.

    A slice reads only the head of each tier. One ordering over them all would sort every match.
    """

    dataset: Dataset
    tiers: list[QuerySet[Venue]]

    def __getitem__(self, span: slice) -> list[Venue]:
        keys = self._keys(span.stop)[span]
        venues = Venue.objects.filter(dataset=self.dataset).in_bulk(keys)
        return [venues[key] for key in keys]

    def count(self, limit: int) -> int:
        """Count the venues, up to `limit`."""
        first, *others = (tier.values("pk")[:limit] for tier in self.tiers)
        return min(first.union(*others).count(), limit)

    def _keys(self, limit: int) -> list[int]:
        """List the keys of the first `limit` venues. One that is in several tiers stands in the first of them."""
        keys: dict[int, None] = {}
        for tier in self.tiers:
            if len(keys) < limit:
                keys |= dict.fromkeys(tier.order_by(*BUSIEST_FIRST).values_list("pk", flat=True)[:limit])
        return list(keys)[:limit]


def search(directory: Directory, *, q: str = "", box: Bounds | None = None, **filters: Any) -> Matches:
    """Find venues by their whole name or id, then by whole words, by the beginnings of words, and by any part.

    Parts of ids count only for analysts, and only where no name matches.
    """
    words = _fold(q).split()
    venues = _filtered(directory.browsable(), directory.dataset, box=box, **filters)
    if not (words or filters.get("venue_id")):
        return Matches(directory.dataset, [venues])
    named = _filtered(directory.findable(), directory.dataset, **filters)
    if words:
        named = named.filter(Q(external_id=q) | _with_whole_name(words))
    tiers = [_as_shown_in(box, named, directory.for_owner) if box else named]
    if words := words[:MAX_WORDS]:
        in_text = venues.filter(*(Q(search_text__contains=word) for word in words))
        in_name = in_text.filter(*(Q(folded_name__contains=word) for word in words))
        tiers.append(in_name.filter(*(_with_word_beginning(f"{word} ") for word in words)))  # whole words
        tiers.append(in_name.filter(*map(_with_word_beginning, words)))
        if not all(map(INITIALS.fullmatch, words)):
            tiers.append(in_name if directory.for_owner or in_name.exists() else in_text)
    return Matches(directory.dataset, tiers)


def near_misses(directory: Directory, *, q: str = "", **filters: Any) -> list[Venue]:
    """List the names that are most like a search that found nothing, among the venues that can be browsed."""
    venues = _filtered(directory.browsable(), directory.dataset, **filters)
    text = " ".join(_fold(q).split())[:LONGEST_TYPO]
    if len(text) < SHORTEST_TYPO or "venue_id" in filters:
        return []
    alike = venues.filter(Q(search_text__trigram_word_similar=text), Q(folded_name__trigram_word_similar=text))
    with transaction.atomic(), connection.cursor() as cursor:
        # A plain scan would compare every name, and the trigram index takes its threshold only as a setting.
        cursor.execute("SET LOCAL enable_seqscan = off")
        for threshold in SIMILARITY_THRESHOLDS:
            cursor.execute(f"SET LOCAL pg_trgm.word_similarity_threshold = {threshold}")
            if keys := list(alike.values_list("pk", flat=True)[:MAX_NEAR_MISSES]):
                break
    similarity = TrigramWordSimilarity(text, FOLDED_NAME)
    return list(venues.filter(pk__in=keys).order_by(similarity.desc(), *BUSIEST_FIRST))


def _filtered(
    venues: QuerySet[Venue], dataset: Dataset, category: str = "", box: Bounds | None = None, venue_id: str = ""
) -> QuerySet[Venue]:
    if venue_id:
        venues = venues.filter(external_id=venue_id)
    if category:
        venues = venues.filter(categories__overlap=_spellings(dataset, category))
    if box:
        venues = venues.filter(location__intersects=_polygons(*box))
    return venues.alias(folded_name=FOLDED_NAME)


def _with_whole_name(words: list[str]) -> Q:
    """Match a name of exactly these words, however it is spaced. The words alone let the index narrow it down."""
    pattern = "^" + " +".join(map(re.escape, words)) + " *$"
    later_words = (Q(search_text__contains=f" {word} ") for word in words[1:MAX_WORDS])
    return Q(*later_words, search_text__startswith=f"{words[0]} ", folded_name__regex=pattern)


def _with_word_beginning(text: str) -> Q:
    """Match a word that begins with the text. The space also gives the index a trigram, where the text is short."""
    return Q(search_text__startswith=text) | Q(search_text__contains=" " + text)


def _as_shown_in(box: Bounds, venues: QuerySet[Venue], for_owner: bool) -> QuerySet[Venue]:
    """Keep the venues in the box. Where an owner may know only a venue's hexagon, the box must reach into that."""
    area = _polygons(*box)
    if not for_owner:
        return venues.filter(location__intersects=area)
    small = venues.filter(visitor_count__lt=MIN_GROUP_SIZE).values_list("pk", *cells.LAT_LON)
    cell_of = {key: cells.cell_at(*position) for key, *position in small}
    reached = {cell for cell in set(cell_of.values()) if area.intersects(Polygon(cells.outline(cell)))}
    keys = [key for key, cell in cell_of.items() if cell in reached]
    return venues.filter(Q(pk__in=keys) | Q(visitor_count__gte=MIN_GROUP_SIZE, location__intersects=area))


def _fold(text: str) -> str:
    return pl.select(fold_for_search(pl.lit(text))).item()


def _spellings(dataset: Dataset, category: str) -> list[str]:
    """List the spellings that the index may hold for a category. The list of names lacks the rarest, so guess too."""
    alike = spellings_of(category, Directory(dataset, for_owner=False).category_names())
    return list({*alike, category, category.lower(), category.capitalize(), category.title()})


def _polygons(west: float, south: float, east: float, north: float) -> MultiPolygon:
    spans = [(west, east)] if west <= east else [(west, 180.0), (-180.0, east)]
    return MultiPolygon([Polygon.from_bbox((left, south, right, north)) for left, right in spans], srid=4326)
