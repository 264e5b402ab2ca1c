import math
import re

import h3
import pyogrio
import pytest

from apps.datasets.services import add_tables
from apps.datasets.storing import store
from apps.venues import cells
from tests.towns import busiest, tables

pytestmark = pytest.mark.quick

PLACES = [
    ("1", 39.7, -105.0, "Café Niño", ["Café"]),
    ("2", 39.71, -105.0, "Joe's 100% Juice", ["Café", "Bar"]),
    ("3", -17.0, 179.9, "Quiet flat", []),
]
VISITS = [
    (f"u{n}", venue, f"2024-01-01T0{n}:00Z") for venue, count in (("1", 5), ("2", 6), ("3", 1)) for n in range(count)
]


@pytest.fixture(scope="module")
def places(database):
    return add_tables(name="places", tables=tables(VISITS, PLACES))[0]


def ids_found(client, dataset="places", **query):
    return [venue["venue_id"] for venue in client.get(f"/api/v1/datasets/{dataset}/venues/", query).json()["results"]]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, ["2", "1", "3"]),
        ({"q": "NINO cafe"}, ["1"]),
        ({"q": "joes"}, ["2"]),
        ({"q": "%"}, ["2"]),
        ({"category": "Bar"}, ["2"]),
        ({"category": "CAFE"}, ["2", "1"]),
        ({"category": "Ba"}, []),
        ({"q": "cafe ninno"}, ["1"]),
        ({"q": "joes juce"}, ["2"]),
        ({"q": "joes juce", "box": "179,-20,-179,0"}, []),
        ({"q": "joes", "offset": 1}, []),
        ({"q": "warehouse"}, []),
        ({"box": "-106,39,-104,39.705"}, ["1"]),
        ({"box": "179,-20,-179,0"}, ["3"]),
        ({"limit": 1, "offset": 1}, ["1"]),
    ],
)
def test_search_by_name_category_and_area(api, cast, places, query, ids):
    assert ids_found(api(cast.analyst), **query) == ids


def test_owners_find_a_place_with_few_visitors_only_by_its_whole_name_and_not_where_it_is(api, cast, places):
    assert ids_found(api(cast.owner)) == ["2", "1"]
    assert ids_found(api(cast.owner), q="quiet") == []
    (venue,) = api(cast.owner).get("/api/v1/datasets/places/venues/", {"q": "Quiet Flat"}).json()["results"]
    claim = api(cast.owner).post("/api/v1/claims/", {"dataset": "places", "venue_id": "3"}).json()
    assert (venue["lat"], venue["lon"]) == (claim["lat"], claim["lon"]) != (-17, 179.9)
    assert (venue["lat"], venue["lon"]) == pytest.approx((-17, 179.9), abs=0.01)


@pytest.mark.parametrize("words", ["Ü-7", "quiet flat"])
def test_owners_find_such_a_place_whatever_its_id(api, cast, name, words):
    add_tables(name=name, tables=tables([], [("Ü-7", 10.0, 10.0, "Quiet flat", [])]))
    (venue,) = api(cast.owner).get(f"/api/v1/datasets/{name}/venues/", {"q": words}).json()["results"]
    assert venue["venue_id"] == "Ü-7"


def test_a_near_miss_says_that_it_is_one_and_shows_owners_no_quiet_place(api, visit, cast, places):
    replies = [api(cast.analyst).get("/api/v1/datasets/places/venues/", {"q": q}).json() for q in ("quiet", "quiett")]
    assert [(venue["venue_id"], venue["exact"]) for reply in replies for venue in reply["results"]] == [
        ("3", True),
        ("3", False),
    ]
    assert ids_found(api(cast.owner), q="quiett flat") == []
    pages = [visit(cast.owner).get("/directory/places/", {"q": q}).text for q in ("cafe nino", "cafe ninno")]
    assert [("Café Niño" in page, "the closest" in page) for page in pages] == [(True, False), (True, True)]


def test_namesakes_are_told_apart_by_a_busy_neighbour(visit, cast, name):
    street = [("a", 10, "Chain", 9), ("a2", 10.0001, "Chain", 8), ("b", 20, "Chain", 7), ("c", 30, "Chain", 6)]
    street += [("museum", 10.002, "Museum", 6), ("kiosk", 10.001, "Kiosk", 5), ("pier", 20.001, "Pier", 5)]
    street += [("home", 30.0001, "A flat", 4), ("far", 30.1, "Far away", 9)]
    visits = [(f"u{n}", id, "2024-01-01T10:00Z") for id, _, _, visitors in street for n in range(visitors)]
    add_tables(name=name, tables=tables(visits, [(id, 5.0, float(lon), title, []) for id, lon, title, _ in street]))
    page = visit(cast.owner).get(f"/directory/{name}/", {"q": "chain"}).text
    assert re.findall(r"<p>Near (.*?)</p>", page) == ["Museum", "Museum", "Pier"]


def points_in_tile(client, tmp_path, zoom, lat, lon, dataset="places"):
    x, y = (lon / 360 + 0.5) * 2**zoom, (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) * 2 ** (zoom - 1)
    tile = tmp_path / "tile.mvt"
    tile.write_bytes(client.get(f"/directory/{dataset}/tiles/{zoom}/{int(x)}/{int(y)}.mvt").content)
    return pyogrio.read_info(tile, force_feature_count=True)["features"] if tile.stat().st_size else 0


def test_tiles_thin_out_with_distance_and_hide_quiet_places_from_owners(visit, cast, places, tmp_path):
    analyst, owner = visit(cast.analyst), visit(cast.owner)
    assert points_in_tile(analyst, tmp_path, 0, 39.7, -104.99) == 2
    assert points_in_tile(analyst, tmp_path, 8, 39.7, -104.99) == 2
    assert [points_in_tile(client, tmp_path, 15, -17, 179.9) for client in (analyst, owner)] == [1, 0]
    assert analyst.get("/directory/places/tiles/1/2/0.mvt").status_code == 404


def directory_of(name, places):
    """From (id, name, categories, visitors), all in one street."""
    venues = [(id, 5.0, 10 + at / 10_000, title, kinds) for at, (id, title, kinds, _) in enumerate(places)]
    visits = [(f"u{n}", id, "2024-01-01T10:00Z") for id, *_, visitors in places for n in range(visitors)]
    return add_tables(name=name, tables=tables(visits, venues))[0]


def test_words_match_names_and_the_best_matches_come_first(api, cast, name):
    places = [("4ace9", "LaGuardia Airport", 12), ("p", "Palace", 11), ("t", "Acer Tea", 10), ("h", "Ace Hotel", 9)]
    places += [("s", "The Ace", 8), ("w", "ACE", 6), ("Zoë's ace ﬁle", "Deli", 7), ("o'k ace", "Inn", 5)]
    directory_of(name, [(id, title, [], visitors) for id, title, visitors in places])
    owner, analyst = api(cast.owner), api(cast.analyst)
    for client in (owner, analyst):
        assert ids_found(client, name, q="ace") == ["w", "h", "s", "t", "p"]
        assert ids_found(client, name, q="ace", offset=2, limit=2) == ["s", "t"]
        assert client.get(f"/api/v1/datasets/{name}/venues/", {"q": "ace"}).json()["count"] == 5
        assert ids_found(client, name, q="4ace9") == ["4ace9"]
        assert ids_found(client, name, q="deli") == ["Zoë's ace ﬁle"]
        assert ids_found(client, name, q="inn") == ["o'k ace"]
    assert (ids_found(owner, name, q="ce9"), ids_found(analyst, name, q="ce9")) == ([], ["4ace9"])
    assert ids_found(owner, name, q="4ace8") == []


def test_the_hint_about_small_venues_stands_beside_other_results(visit, cast, places):
    for words in ("cafe ninno", "cafe", "nothing like it"):
        assert "found by its whole name" in visit(cast.owner).get("/directory/places/", {"q": words}).text


def test_a_box_finds_a_small_venue_anywhere_in_its_hexagon_and_no_more_exactly(api, cast, places):
    owner, cell = api(cast.owner), cells.cell_at(-17, 179.9)

    def found_around(lat, lon):
        return ids_found(owner, q="quiet flat", box=f"{lon - 1e-4},{lat - 1e-4},{lon + 1e-4},{lat + 1e-4}")

    for lat, lon in [(-17, 179.9), h3.cell_to_latlng(cell), *h3.cell_to_boundary(cell)]:
        assert found_around(lat, lon) == ["3"]
    for neighbour in h3.grid_ring(cell, 1):
        assert found_around(*h3.cell_to_latlng(neighbour)) == []


def test_a_category_from_a_live_batch_can_be_chosen_at_once(api, visit, cast, name):
    dataset = directory_of(name, [("a", "Old", [], 5), ("b", "Older", [], 5)])
    store(dataset, tables(venues=[("new", 5.0, 10.0, "New", ["BBQ Jöint"]), ("a", 5.0, 10.0, "", ["Tea Room"])]))
    page = visit(cast.analyst).get(f"/directory/{name}/").text
    assert re.findall(r'<option value="([^"]+)"', page) == ["BBQ Jöint", "Tea Room"]
    assert ids_found(api(cast.analyst), name, category="bbq joint") == ["new"]


def test_an_owner_is_never_shown_a_home_however_many_visit(api, visit, cast, name, tmp_path):
    dataset = directory_of(name, [("home", "Annas Loft", ["Home (private)"], 30), ("shop", "Lamps", ["Shop"], 5)])
    owner, pages, home = api(cast.owner), visit(cast.owner), busiest(dataset)[0]
    assert ids_found(owner, name) == ["shop"]
    for query in ({"q": "annas loft"}, {"q": "annas lofft"}, {"q": "home"}, {"venue_id": "home"}):
        assert ids_found(owner, name, **query) == []
        assert ids_found(api(cast.analyst), name, **query) == ["home"]
    assert "Annas" not in pages.get(f"/directory/{name}/").text  # as a landmark
    assert pages.get(f"/directory/{name}/{home.pk}/").status_code == 404
    assert points_in_tile(pages, tmp_path, 15, 5, 10, name) == 1
    replies = [owner.post("/api/v1/claims/", {"dataset": name, "venue_id": id}) for id in ("home", "none")]
    assert replies[0].text.replace("home", "none") == replies[1].text
    store(dataset, tables(venues=[("shop", 5.0, 10.0, "", ["Residential Building"])]))
    assert ids_found(owner, name) == []
