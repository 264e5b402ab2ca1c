"""Each sentence and figure about the venues of a generated city, against plain SQL. An unknown sentence fails."""

import re
import statistics
from calendar import day_name
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from functools import cache, cached_property

import h3
import pytest
from django.db import connection

from apps.datasets.services import add_tables
from apps.insights.profiles import build_profile
from apps.insights.services import prospects_of
from apps.insights.trends import trends_of
from locpromo.demo import generate
from tests.support import PATIENCE
from tests.towns import busiest, tables, trained

pytestmark = pytest.mark.quick

COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"]
PARTS = {
    "N": r"([\d,]+)",
    "SPAN": r"the ((?:\d+ )?(?:week|month|quarter)s? to \d+ \w+ \d{4})",
    "BEFORE": r"the (?:\d+ )?(?:week|month|quarter)s? before",
    "KIND": r"other venues within (\d+) km that share a category with yours",
}
CHECKS = {}


def sentence(pattern):
    def register(check):
        CHECKS[re.compile(pattern.format(**PARTS))] = check
        return check

    return register


def rows(query, *values):
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        return cursor.fetchall()


def to_five(count):
    return 5 * int(count / 5 + 0.5)


def number(text):
    return int(text.replace(",", ""))


@cache
def days_of(span, spans_back=0):
    """The first day of "3 months to 30 June 2014", and the day after its last."""
    count, unit, last = re.fullmatch(r"(\d* ?)(\w+?)s? to (.*)", span).groups()
    length = {"week": "7 days", "month": "1 month", "quarter": "3 months"}[unit]
    until = datetime.strptime(last, "%d %B %Y") + timedelta(days=1)
    steps = (int(count or 1) * back for back in (spans_back + 1, spans_back))
    return [rows("SELECT (%s - %s * %s::interval)::date", until, step, length)[0][0] for step in steps]


@cache
def crowded_cells(dataset_id, zone, until):
    query = f"""SELECT DISTINCT ST_Y(location), ST_X(location), person_id FROM datasets_checkin_{dataset_id}
        JOIN datasets_venue_{dataset_id} AS v ON v.id = venue_id WHERE time AT TIME ZONE %s < %s"""
    seen = {(h3.latlng_to_cell(lat, lon, 8), person) for lat, lon, person in rows(query, zone, until)}
    return {cell for cell, people in Counter(cell for cell, _ in seen).items() if people >= 20}


class Facts:
    """What the database says of a venue. A sentence leaves here what the next one refers to."""

    def __init__(self, venue, profile):
        self.venue, self.zone = venue, profile.time_zone
        self.until = profile.last_day + timedelta(days=1)
        self.checkins, self.venues = (f"datasets_{table}_{venue.dataset_id}" for table in ("checkin", "venue"))
        self.span = self.peers = self.sizes = None

    def select(self, columns, start, until, rest=""):
        """From the venue's check-ins between two local days."""
        return rows(
            f"""SELECT {columns} FROM (
                SELECT person_id, time AT TIME ZONE %s AS local,
                    time = min(time) OVER (PARTITION BY person_id) AS first
                FROM {self.checkins} WHERE venue_id = %s
            ) AS visits WHERE local >= %s AND local < %s {rest}""",
            *(self.zone, self.venue.pk, start, until),
        )

    def visits(self, start, until):
        """Visits, people and first visits."""
        return self.select("count(*), count(DISTINCT person_id), count(*) FILTER (WHERE first)", start, until)[0]

    def people_by(self, slot, slots):
        counts = dict(self.select(f"{slot}::int, count(DISTINCT person_id)", *days_of(self.span), "GROUP BY 1"))
        return [counts.get(each, 0) for each in range(slots)]

    @cached_property
    def weekdays(self):
        return self.people_by("(extract(isodow FROM local) - 1)", 7)

    @cached_property
    def hours(self):
        return self.people_by("extract(hour FROM local)", 24)

    @cached_property
    def customers(self):
        return [key for (key,) in self.select("DISTINCT person_id", date.min, self.until)]

    @cached_property
    def other_places(self):
        """Names, with how many of the customers have been there."""
        return rows(
            f"""SELECT name, count(DISTINCT person_id) FROM {self.checkins} JOIN {self.venues} AS v ON v.id = venue_id
            WHERE person_id = ANY(%s) AND venue_id <> %s AND time AT TIME ZONE %s < %s GROUP BY v.id, name""",
            *(self.customers, self.venue.pk, self.zone, self.until),
        )

    @cached_property
    def usual_cells(self):
        """The customers in each cell, by the other place where they check in most. Far places count for less."""
        places = rows(
            f"""SELECT DISTINCT ON (person_id) ST_Y(location), ST_X(location)
            FROM {self.checkins} JOIN {self.venues} AS v ON v.id = venue_id
            WHERE person_id = ANY(%s) AND venue_id <> %s AND time AT TIME ZONE %s < %s
            GROUP BY person_id, v.id, location
            ORDER BY person_id, count(*) / (1 + (ST_DistanceSphere(location, %s::geometry) / 10000) ^ 4) DESC, v.id""",
            *(self.customers, self.venue.pk, self.zone, self.until, self.venue.location.ewkt),
        )
        return Counter(h3.latlng_to_cell(*place, 8) for place in places)

    @cached_property
    def shown_cells(self):
        """The same, in the cells where 20 people are seen."""
        crowded = crowded_cells(self.venue.dataset_id, self.zone, self.until)
        return {cell: customers for cell, customers in self.usual_cells.items() if cell in crowded}

    def similar_venues(self, km):
        query = f"""SELECT id FROM {self.venues}
            WHERE id <> %s AND categories && %s::text[] AND ST_DistanceSphere(location, %s::geometry) <= %s"""
        result = rows(query, self.venue.pk, self.venue.categories, self.venue.location.ewkt, 1000 * int(km))
        return [key for (key,) in result]

    def customers_of(self, venues, span):
        """For each venue, its customers and how many of them came back."""
        counted = rows(
            f"""SELECT count(*), count(*) FILTER (WHERE back) FROM (
                SELECT venue_id, max(time) - min(time) >= '12 hours' AS back FROM {self.checkins}
                WHERE venue_id = ANY(%s) AND (time AT TIME ZONE %s)::date <@ daterange(%s, %s)
                GROUP BY venue_id, person_id
            ) AS customers GROUP BY venue_id""",
            *(venues, self.zone, *days_of(span)),
        )
        return counted + [(0, 0)] * (len(venues) - len(counted))


@sentence(r"About {N} visits in {SPAN}\.")
def visits(facts, said, span):
    facts.span = span
    count, people, _ = facts.visits(*days_of(span))
    assert number(said) == to_five(count) and people >= 5


@sentence(r"About {N} visits in {SPAN}, (and|up from|down from) about {N} in {BEFORE}\.")
def visits_beside_earlier(facts, said, span, word, said_before):
    visits(facts, said, span)
    before, people, _ = facts.visits(*days_of(span, spans_back=1))
    assert number(said_before) == to_five(before) and people >= 5
    rise = facts.visits(*days_of(span))[0] - before
    assert {"and": True, "up from": rise > 2 * before**0.5, "down from": -rise > 2 * before**0.5}[word]


@sentence(r"About {N} visits in {SPAN}, as in {BEFORE}\.")
def visits_as_before(facts, said, span):
    visits_beside_earlier(facts, said, span, "and", said)


@sentence(r"The difference could be chance\.")
def no_trend(facts):
    assert facts.visits(*days_of(facts.span))[0] != facts.visits(*days_of(facts.span, spans_back=1))[0]


@sentence(r"About {N} of the {N} were first visits\.")
def first_visits(facts, said, said_in_all):
    count, _, first = facts.visits(*days_of(facts.span))
    assert (number(said), number(said_in_all)) == (to_five(first), to_five(count))
    assert min(first, count - first) >= 5


@sentence(r"Too few customers came in {SPAN}, or in part of that time, to give a total\.")
def no_total(facts, span):
    last_period = re.sub(r"^\d+ ", "", span)
    periods = range(int(re.match(r"\d*", span)[0] or 1))
    assert min(facts.visits(*days_of(last_period, back))[1] for back in periods) < 5


@sentence(r"These are your customers in {SPAN}\.")
def period_of_times(facts, span):
    facts.span = span
    assert days_of(span)[1] == facts.until and max(facts.weekdays) >= 5


@sentence(r"In {SPAN}, no day of the week had five customers or more\.")
def no_times(facts, span):
    facts.span = span
    assert max(facts.weekdays) < 5


@sentence(r"No day or hour stands out clearly enough to rule out chance\.")
def no_pattern(facts):
    average = statistics.mean(facts.weekdays)
    assert max(facts.weekdays) < average + 6 * average**0.5 + 5


@sentence(r"(\w+days(?:(?:,| and) \w+days)*) were (busier|quieter) than your average day\.")
def days(facts, names, word):
    average = statistics.mean(facts.weekdays)
    for name in re.findall(r"(\w+day)s", names):
        excess = facts.weekdays[list(day_name).index(name)] - average
        assert (excess if word == "busier" else -excess) > 2 * average**0.5


@sentence(r"There was a rush (from \d\d:00 to \d\d:00(?:(?:,| and) from \d\d:00 to \d\d:00)*)\.")
def rush(facts, spans):
    ends = [(int(start), int(stop)) for start, stop in re.findall(r"(\d\d):00 to (\d\d)", spans)]
    named = [facts.hours[(start + step) % 24] for start, stop in ends for step in range((stop - start) % 24)]
    ranked = sorted(facts.hours, reverse=True)
    assert min(named) > max(ranked[len(named)], statistics.mean(ranked[:12]))


@sentence(r"There was a lull from (\d\d):00 to \d\d:00\.")
def lull(facts, hour):
    people = facts.hours[int(hour)]
    for side in (-1, 1):
        assert max(facts.hours[(int(hour) + side * step) % 24] for step in range(1, 5)) > people + 3 * people**0.5


# Customers count towards areas and other places five at a time, so up to four of them may be missing from those.
@sentence(r"No area has enough of your customers, and enough people in all, to show\.")
def no_area(facts):
    assert len(facts.customers) < 10 or max(facts.shown_cells.values(), default=0) < 5 + len(facts.customers) % 5


@sentence(r"Where your customers usually check in when they are not with you\.")
def some_area(facts):
    assert max(facts.shown_cells.values()) >= 5


@sentence(r"The area with the most of them is (?:right around the venue|about {N} km to the ([a-z-]+))\.")
def leading_area(facts, said_km, direction):
    (cell, most), (_, second) = facts.usual_cells.most_common(2)
    assert most > second and cell in facts.shown_cells
    lat, lon = h3.cell_to_latlng(cell)
    query = "SELECT ST_Distance(a, b) / 1000, degrees(ST_Azimuth(a, b)) FROM (VALUES (%s::geography, %s::geography))"
    ((km, bearing),) = rows(query + " AS places (a, b)", facts.venue.location.ewkt, f"POINT({lon} {lat})")
    if said_km:
        assert abs(number(said_km) - km) < 0.55
        assert abs((bearing - 45 * COMPASS.index(direction) + 180) % 360 - 180) < 23
    else:
        assert km < 0.76


@sentence(r"At least {N} of your customers have also been to (.+)\.")
def other_place(facts, said, name):
    assert max(people for other, people in facts.other_places if other == name) >= number(said) >= 5


@sentence(r"No other public place has enough of your customers to name\.")
def no_other_place(facts):
    assert len(facts.customers) < 10 or max(n for _, n in facts.other_places) < 5 + len(facts.customers) % 5


@sentence(r"There are {N} {KIND}\.")
def peers(facts, said, km):
    facts.peers = facts.similar_venues(km)
    assert number(said) == len(facts.peers)


@sentence(r"In {SPAN}, too few {KIND} had enough customers to compare with\.")
def no_peers(facts, span, km):
    assert sum(people >= 5 for people, _ in facts.customers_of(facts.similar_venues(km), span)) < 3


@sentence(r"In {SPAN}, you had too few customers to compare\.")
def no_standing(facts, span):
    assert facts.visits(*days_of(span))[1] < 5


@sentence(r"In {SPAN}, ((?:all|[\d,]+) of them had .+)\.")
def compare_with_peers(facts, span, groups):
    said = Counter()
    for group in re.split(", | and ", groups):
        pattern = r"(all|[\d,]+) (?:of them )?had (more|fewer|about as many)(?: customers (?:than|as) you)?"
        count, word = re.fullmatch(pattern, group).groups()
        said[word] = len(facts.peers) if count == "all" else number(count)
    own = to_five(facts.visits(*days_of(span))[1])
    sizes = [to_five(people) if people >= 5 else 0 for people, _ in facts.customers_of(facts.peers, span)]
    assert said == Counter("more" if size > own else "fewer" if size < own else "about as many" for size in sizes)


def check_words(text, facts):
    """The checks that the text's sentences passed."""
    passed = []
    for said in re.split(r"(?<=\.) (?=[A-Z])", text):
        known = [(check, match) for pattern, check in CHECKS.items() if (match := pattern.fullmatch(said))]
        assert len(known) == 1, f"no check for: {said}"
        check, match = known[0]
        check(facts, *match.groups())
        passed.append(check)
    return passed


def check_figures(profile, facts):
    periods, unit = profile.visits.periods, profile.visits.unit
    columns = f"date_trunc('{unit}', local)::date, count(*), count(DISTINCT person_id), sum(first::int)"
    by_start = {start: counts for start, *counts in facts.select(columns, date.min, facts.until, "GROUP BY 1")}
    for period in periods:
        count, people, first = by_start.get(period.start, (0, 0, 0))
        assert period.visits == (to_five(count) if people >= 5 else None)
        assert period.new is None or abs(period.new - first) < 5
    for name in ("weekdays", "hours"):
        shown = getattr(profile.times, name)
        assert shown == [to_five(people) if people >= 5 else None for people in getattr(facts, name)][: len(shown)]
    for other in profile.elsewhere.venues:
        other_place(facts, str(other.customers), other.name)
    for cell in profile.trade_area.cells["features"]:
        assert facts.shown_cells[cell["properties"]["cell"]] >= 5
    if figures := profile.peers.standing:
        own, theirs = (facts.customers_of(venues, facts.span) for venues in ([facts.venue.pk], facts.peers))
        median = statistics.median(people for people, _ in theirs)
        assert figures.typical_customers == (to_five(median) if median >= 5 else None)
        assert figures.customers == (to_five(own[0][0]) if own[0][0] >= 5 else None)
        for share, counts in ((figures.came_back, own), (figures.typical_came_back, theirs)):
            people, back = map(sum, zip(*counts, strict=True))
            assert share is None or abs(share - back / people) <= 0.05


@pytest.fixture(scope="module")
def city(database):
    city = generate(people=300, end=datetime(2014, 7, 16, tzinfo=UTC))
    add_tables(name="worded", tables=city, generated=True)
    one_of_its_kind = ("zoo", city.venues["lat"][0], city.venues["lon"][0], "The Zoo", ["Zoo"])
    return trained(add_tables(name="worded", tables=tables(venues=[one_of_its_kind]))[0])


def test_every_sentence_is_true_of_the_database(city):
    """Of a sample of venues of every size, and then of as many more as it takes for every sentence to be said."""
    by_size, used = list(busiest(city)), set()
    sample = [*by_size[:10], *by_size[10:-1:8], by_size[-1]]
    for venue in dict.fromkeys(sample + by_size):
        if venue not in sample and len(used) == len(CHECKS):
            break
        profile = build_profile(venue)
        facts = Facts(venue, profile)
        assert profile.visits.summary.startswith(trends_of([venue])[venue.pk].sentence)
        for part in ("visits", "times", "trade_area", "elsewhere", "peers"):
            used.update(check_words(getattr(profile, part).summary, facts))
        check_figures(profile, facts)
    assert {check.__name__ for check in CHECKS.values() if check not in used} == set()


def test_the_area_named_for_new_customers_is_the_darkest_on_its_map(city, cast):
    pattern = (
        r"No area has enough likely new customers, and enough people in all, to show\."
        r"|People nearby who had not been when the recommender was"
        r" trained, and to whom it would suggest (?:your venue|(places like yours nearby), since it suggests yours to"
        r" too few)\.(?: The area with the most of them is (right around the venue|about \d+ km to the [a-z-]+)\.)?"
    )
    for venue in busiest(city)[:200:40]:
        result = prospects_of(venue=venue, user=cast.analyst, patience=PATIENCE)
        borrowed, where = re.fullmatch(pattern, result.summary).groups()
        cells = [feature["properties"] for feature in result.cells["features"]]
        assert result.summary.startswith("No area") == (not cells)
        assert not cells or bool(borrowed) == result.by_similar_venues
        if where:
            darkest = [h3.cell_to_latlng(cell["cell"]) for cell in cells if cell["level"] == 4]
            away = [h3.great_circle_distance((venue.lat, venue.lon), centre) for centre in darkest]
            assert min(abs(km - int(re.sub(r"\D", "", where) or 0)) for km in away) < 0.76
