import re
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import h3
import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from apps.datasets.access import with_id
from apps.datasets.loading import load_network
from apps.datasets.models import CheckIn, Dataset, Person, Tombstone, Venue
from apps.datasets.services import add_tables
from apps.datasets.storing import store
from apps.datasets.tombstones import record_request
from apps.insights import selectors, sentences
from apps.insights.services import profile_of, prospects_of
from apps.insights.trends import Trend, trends_of
from apps.jobs.models import Job
from apps.venues import cells, claims, crowds
from locpromo.engine.audience import BusyTimes, Calendar
from tests.support import PATIENCE, eventually
from tests.towns import busiest, tables

pytestmark = pytest.mark.quick

HOSTILE = "<img src=x onerror=alert(1)>"
PLACES = [
    ("cafe", 35.68, 139.76, "Café", ["Cafe"]),
    ("gym", 35.70, 139.76, HOSTILE, []),
    ("clinic", 35.68, 139.80, "Clinic", []),
]


def tokyo(name, checkins):
    """An untrained data set whose whole weeks run from 1 January to 3 March 2024."""
    ends = [("x", "gym", f"{day}T00:{n:02}Z") for day in ("2024-01-01", "2024-03-06") for n in range(12)]
    return with_id(Venue, add_tables(name=name, tables=tables([*ends, *checkins], PLACES))[0], "cafe")


def at(venue, people, day="2024-02-27"):
    return [(f"p{n}", venue, f"{day}T23:{n:02}Z") for n in people]


def profile(venue, cast):
    return profile_of(venue=venue, user=cast.analyst, patience=PATIENCE)


def bury(person):
    """The tombstone alone must do, with rows, models and stored results all still there."""
    record_request(Tombstone, person.dataset.name, person.external_id, person_key=person.pk, data_version=0)


def cells_in(area):
    return {feature["properties"]["cell"] for feature in area.cells["features"]}


@pytest.fixture
def small(name):
    """Ten customers. Five have been to the gym, among 20 others, and four to the clinic."""
    gym = at("gym", [*range(5), *range(40, 60)], "2024-02-01")
    return tokyo(name, at("cafe", range(10)) + gym + at("clinic", range(5, 9), "2024-02-01"))


def test_only_places_with_a_crowd_are_named_or_mapped(small, cast):
    result = profile(small, cast)
    assert [(other.name, other.customers) for other in result.elsewhere.venues] == [(HOSTILE, 5)]
    assert cells_in(result.trade_area) == {cells.cell_at(35.70, 139.76)}


def test_a_cell_of_five_customers_shows_only_once_twenty_people_are_seen_there(name, cast):
    def trade_area(checkins):
        return profile(tokyo(name, checkins), cast).trade_area

    hidden = trade_area(at("cafe", range(10)) + at("clinic", range(5), "2024-02-01"))
    assert not cells_in(hidden) and hidden.summary.startswith("No area")
    assert trade_area(at("clinic", range(20, 34))) == hidden  # 19 people
    assert trade_area(at("clinic", [35], "2024-03-04")) == hidden  # the week under way does not count
    assert cells_in(trade_area(at("clinic", [34]))) == {cells.cell_at(35.68, 139.80)}
    bury(with_id(Person, Dataset.objects.get(name=name), "p34"))
    assert trade_area([]) == hidden


def test_a_hidden_cell_is_not_named_as_the_leading_area(name, cast):
    gym = at("gym", [*range(20, 25), *range(40, 60)], "2024-02-01")
    area = profile(tokyo(name, at("cafe", range(1, 26)) + at("clinic", range(1, 20), "2024-02-01") + gym), cast)
    assert cells_in(area.trade_area) == {cells.cell_at(35.70, 139.76)}
    assert "the most of them" not in area.trade_area.summary


def test_prospects_cells_need_twenty_people_too(town, cast):
    venue = busiest(town)[0]
    assert cells_in(prospects_of(venue=venue, user=cast.analyst, patience=PATIENCE))
    visitors = CheckIn.objects.filter(dataset=town, venue=venue).values("person")
    kept = Person.objects.filter(dataset=town).exclude(pk__in=visitors).values_list("pk", flat=True)[:19]
    CheckIn.objects.filter(dataset=town).exclude(person__in=list(kept)).delete()  # the trained model keeps them
    Job.objects.filter(dataset=town).update(key=None)
    assert not cells_in(prospects_of(venue=venue, user=cast.analyst, patience=PATIENCE))


def test_the_database_and_the_network_agree_on_which_cells_are_crowded(town):
    network, always = load_network(town), Calendar(date(2000, 1, 3), date(2200, 1, 6), ZoneInfo("UTC"))
    every_cell = set(map(cells.cell_at, network.lat, network.lon))
    crowded = {cell for cell in every_cell if crowds.is_crowded(network, cell)}
    assert set() < crowded < every_cell
    assert selectors.crowded_cells(town, every_cell, always) == crowded


def test_times_are_local(small, cast):
    result = profile(small, cast)
    assert (result.time_zone, result.times.hours[8], result.times.weekdays[2]) == ("Asia/Tokyo", 10, 10)


def test_one_more_customer_gives_nothing_of_theirs_away(small, cast):
    before = profile(small, cast)
    assert profile(tokyo(small.dataset.name, at("cafe", [20], "2024-02-28") + at("clinic", [20])), cast) == before


def test_new_crowds_show_after_an_import(small, cast):
    profile(small, cast)
    grown = tokyo(small.dataset.name, at("cafe", range(20, 25), "2024-02-28") + at("clinic", [20]))
    assert {other.name for other in profile(grown, cast).elsewhere.venues} == {HOSTILE, "Clinic"}


def test_the_week_under_way_does_not_show(small, cast):
    before = profile(small, cast)
    assert profile(tokyo(small.dataset.name, at("cafe", range(20, 40), "2024-03-04")), cast) == before


def test_erased_people_leave_stored_results_and_trends_at_once(small, cast):
    assert profile(small, cast).elsewhere.venues
    for number in range(6):
        bury(with_id(Person, small.dataset, f"p{number}"))
    result = profile(small, cast)
    assert not (result.elsewhere.venues or cells_in(result.trade_area) or any(result.times.hours))
    assert not any(trends_of([small])[small.pk].visits)


def test_an_untrained_page_shows_the_rest_with_names_as_text(small, cast, visit):
    profile(small, cast)
    client = visit(cast.analyst)
    page = client.get(reverse("insights:customers", args=[small.pk])).text
    assert "&lt;img src=x" in page and HOSTILE not in page
    assert "once the models are trained" in client.get(reverse("insights:prospects", args=[small.pk])).text


def test_a_data_set_with_no_check_ins_has_an_empty_profile(name, cast):
    venue = with_id(Venue, add_tables(name=name, tables=tables(venues=PLACES))[0], "cafe")
    assert profile(venue, cast).visits.periods == []
    assert trends_of([venue])[venue.pk].path == ""


def test_a_period_holds_its_own_check_ins(town, cast):
    venue = busiest(town)[0]
    result = profile(venue, cast)
    *_, before, last = result.visits.periods
    checkins = CheckIn.objects.filter(dataset=town, venue=venue).values_list("time", flat=True)
    days = [time.astimezone(ZoneInfo(result.time_zone)).date() for time in checkins]
    assert abs(before.visits - sum(before.start <= day < last.start for day in days)) <= 2


def test_an_owner_gets_both_parts_from_the_api_and_a_rival_neither(cafe, cast, api):
    owner, rival = api(cast.owner), api(cast.rival)
    replies = {}
    for part in ("customers", "prospects"):
        url = reverse(f"api:venue-{part}", args=[cafe.pk])
        eventually(lambda url=url: owner.get(url).status_code != 202)
        replies[part] = owner.get(url).json()
        assert rival.get(url).status_code == 404
    assert replies["customers"]["peers"]["standing"]["venues"] >= 3
    assert date.fromisoformat(replies["customers"]["last_day"]).weekday() == 6
    for area in (replies["customers"]["trade_area"], replies["prospects"]):
        assert {h3.get_resolution(cell["properties"]["cell"]) for cell in area["cells"]["features"]} == {8}


def test_a_dropped_pin_borrows_prospects_from_similar_venues_and_the_erased_are_none(town, cast):
    near = busiest(town)[0]
    pin = claims.drop_pin(owner=cast.rival, dataset=town, name="Soon", lat=near.lat, lon=near.lon, categories=[])
    claims.decide(claim=pin, approve=True)
    result = prospects_of(venue=pin.venue, user=cast.rival, patience=PATIENCE)
    assert result.by_similar_venues and cells_in(result)
    assert profile(pin.venue, cast).customers is None
    for person in Person.objects.filter(dataset=town)[4:]:
        bury(person)
    assert not cells_in(prospects_of(venue=pin.venue, user=cast.rival, patience=PATIENCE))


def test_trends_repeat_the_pages_figures_in_two_queries(town, cast):
    venues = list(busiest(town)[:120:40])
    with CaptureQueriesContext(connection) as queries:
        trends = trends_of(venues)
    assert len(queries) == 2
    for venue in venues:
        assert trends[venue.pk].visits == [period.visits for period in profile(venue, cast).visits.periods]


def test_a_sparkline_breaks_at_a_hidden_period():
    drawn = render_to_string("insights/_trend.html", {"trend": Trend([5, 10, None, 10], 0, "Steady.")})
    assert 'd="M0.0,16.0 40.0,0.0h0 M120.0,0.0h0"' in drawn


def test_hours_are_joined_into_spans_across_midnight():
    calendar = Calendar(date(2024, 1, 3), date(2024, 3, 4), ZoneInfo("UTC"))
    assert sentences.times(BusyTimes([5] * 24, [5] * 7, [4, 5], [0], [0, 12, 22, 23], 15), calendar) == (
        "These are your customers in the 8 weeks to 3 March 2024. Fridays and Saturdays were busier than your average"
        " day. Mondays were quieter than your average day. There was a rush from 12:00 to 13:00 and from 22:00 to"
        " 01:00. There was a lull from 15:00 to 16:00."
    )


def test_pages_name_the_period_of_old_data(small, cast, visit):
    profile(small, cast)
    page = visit(cast.analyst).get(reverse("insights:customers", args=[small.pk])).text
    assert "About 10 visits in the 4 weeks to 3 March 2024." in page
    assert not re.search("lately|last year|the last", page, re.IGNORECASE)


def test_one_stray_check_in_today_changes_nothing(small, cast):
    before = profile(small, cast)
    today = [("late", "cafe", (timezone.now() - timedelta(hours=1)).isoformat())]
    assert profile(tokyo(small.dataset.name, today), cast) == before


def test_a_home_is_neither_another_place_nor_a_peer_however_many_visit(name, cast):
    places = [(f"v{n}", 35.68, 139.761, f"Café {n}", ["Cafe"]) for n in range(3)]
    places.append(("home", 35.68, 139.761, "Aiko's", ["Cafe", "Home (private)"]))
    add_tables(name=name, tables=tables(venues=places))
    checkins = [row for day, place in enumerate(places, 1) for row in at(place[0], range(10), f"2024-02-0{day}")]
    result = profile(tokyo(name, checkins + at("cafe", range(10))), cast)
    assert [other.name for other in result.elsewhere.venues] == ["Café 0", "Café 1", "Café 2"]
    assert result.peers.standing.venues == 3


def test_a_place_that_a_live_batch_shows_to_be_a_home_leaves_stored_results_at_once(small, cast):
    assert profile(small, cast).elsewhere.venues
    store(small.dataset, tables(venues=[("gym", 35.70, 139.76, "", ["Home (private)"])]))
    assert not profile(small, cast).elsewhere.venues
