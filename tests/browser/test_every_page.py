"""Every page at phone width, on data whose names are full of markup."""

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import serious_faults
from tests.routes import HOSTILE, all_routes

UNSETTLED = ".map:not([data-ready]), .chart:not(.js-plotly-plot), .spinner-border"
# What can be clicked must be a control that the keyboard reaches, apart from rows whose number is such a control.
UNREACHABLE = """() => [...document.querySelectorAll("main a, main button, main input, main select, main summary")]
    .filter((each) => each.checkVisibility() && !each.disabled && (each.tabIndex < 0 || each.matches("a:not([href])")))
    .map((each) => each.outerHTML)"""
OWNERS_PAGES = (
    "home",
    "venues:search",
    "venues:pin",
    "insights:customers",
    "campaigns:",
    "accounts:account",
)


def pages(client, things, names):
    """The addresses that answer with a whole page."""
    for route in (route for route in all_routes() if names(route.name) and not route.name.startswith("api:")):
        reply = client.get(path := route.path(things))
        if reply.status_code == 200 and not reply.streaming and reply.content.startswith(b"<!doctype html>"):
            yield path


@pytest.mark.parametrize("role", ["owner", "admin", None])
def test_pages_fit_a_phone_and_axe_finds_no_serious_fault(open_as, visit, client, cast, things, role):
    user = role and getattr(cast, role)
    wanted = {"owner": lambda n: n.startswith(OWNERS_PAGES), "admin": lambda n: not n.startswith(OWNERS_PAGES)}
    paths = list(pages(visit(user) if user else client, things, wanted.get(role, bool)))
    page, faults = open_as(user, phone=True), []
    assert len(paths) >= 5
    for path in paths:
        page.goto(path)
        expect(page.locator(UNSETTLED)).to_have_count(0)
        faults += [(path, *fault) for fault in serious_faults(page)]
        faults += [(path, "unreachable", control) for control in page.evaluate(UNREACHABLE)]
        faults += [(path, "too wide")] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
        faults += [(path, "markup")] * page.locator("img[src=x], a[href='//x'], .chart a").count()
    assert faults == []


def test_a_hostile_name_stays_text_in_a_popup_opened_by_keyboard(open_as, cast, things):
    page = open_as(cast.owner)
    page.goto("/directory/hostile/")
    expect(page.locator("button.marker")).to_have_count(20)
    page.locator("button.rank").first.focus()
    page.keyboard.press("Enter")
    expect(page.locator(".maplibregl-popup")).to_contain_text(HOSTILE)


def test_the_api_reference_is_browsable(open_as, cast):
    page = open_as(cast.analyst)
    page.goto("/api/v1/")
    expect(page.get_by_text("/api/v1/venues/{venue}/plan/").first).to_be_visible()
