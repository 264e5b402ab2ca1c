"""The street map, with a stand-in for its server at the product's own address."""

import re

import pytest
from playwright.sync_api import expect

from apps.accounts.services import add_user


def style(address):
    roads = {"type": "vector", "tiles": [address + "/streets/{z}/{x}/{y}.pbf"], "attribution": "The surveyors"}
    paper = {"id": "paper", "type": "background"}  # a name that we use too
    lanes = {"id": "lanes", "type": "line", "source": "roads", "source-layer": "lanes"}
    extras = {"glyphs": address + "/streets/{fontstack}/{range}.pbf", "sprite": address + "/streets/sprite"}
    return {"version": 8, "sources": {"roads": roads}, "layers": [paper, lanes], **extras}


def with_streets(page, answer):
    page.route("**/streets/**", answer)
    page.add_init_script(
        "addEventListener('DOMContentLoaded', () => document.documentElement.dataset.basemap = '/streets/style')"
    )
    return page


def street_server(address, tiles_asked):
    def answer(route):
        if route.request.url.endswith("/style"):
            route.fulfill(json=style(address))
        else:
            tiles_asked.extend(re.findall(r"/\d+/\d+/\d+\.pbf$", route.request.url))
            route.fulfill(body=b"")

    return answer


def test_streets_are_drawn_with_their_credit(open_as, cast, cafe, site):
    page = with_streets(open_as(cast.owner), street_server(site.url, []))
    page.goto(cafe.get_absolute_url())
    expect(page.locator(".maplibregl-ctrl-attrib")).to_contain_text("The surveyors")
    expect(page.locator("button.marker")).to_have_count(10)


def test_the_map_works_while_the_tile_server_is_down(open_as, cast, cafe):
    page = with_streets(open_as(cast.owner), lambda route: route.abort())
    with page.expect_console_message(lambda message: "No street map" in message.text):
        page.goto(cafe.get_absolute_url())
    expect(page.locator(".map[data-ready] button.marker")).to_have_count(10)


def test_an_owner_drops_a_pin_on_the_street_map(open_as, town, site):
    owner, tiles_asked = add_user(username="pin-dropper", role="owner"), []
    page = with_streets(open_as(owner), street_server(site.url, tiles_asked))
    page.goto(f"/directory/{town.name}/pin/")
    expect(page.locator(".maplibregl-ctrl-attrib")).to_contain_text("The surveyors")
    page.locator(".map[data-ready] canvas").click()  # in its middle
    west, south, east, north = town.summary.bounds
    lat, lon = (float(page.get_by_label(label).input_value()) for label in ("Latitude", "Longitude"))
    assert (lat, lon) == pytest.approx(((south + north) / 2, (west + east) / 2), abs=0.005)
    assert tiles_asked

    page.get_by_label("Name").fill("  ")
    page.get_by_label("Category 2").select_option("Bar")
    page.get_by_role("button", name="Ask for approval").click()
    expect(page.get_by_label("Name")).to_have_accessible_description("Give the venue's name.")
    expect(page.get_by_role("img", name="The venue")).to_be_visible()

    page.get_by_label("Name").fill("Soon")
    page.get_by_role("button", name="Ask for approval").dblclick()
    expect(page.get_by_text("is waiting for an admin's approval")).to_have_count(1)
    pin = owner.claims.get()
    assert (pin.location.coords, pin.categories) == ((lon, lat), ["Bar"])
    pin.delete()
