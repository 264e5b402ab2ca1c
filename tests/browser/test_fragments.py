"""What the shared scripts do for every fragment."""

from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from apps.accounts.services import add_user
from apps.datasets import uploads


def test_back_from_a_search_result_shows_the_whole_page(open_as, cast, town):
    page = open_as(cast.analyst)
    page.goto(f"/datasets/{town}/people/")
    page.get_by_label("Person id").fill("u1")
    page.wait_for_url("**?q=u1")
    page.locator("#results a").first.click()
    expect(page.get_by_role("heading", name="Latest check-ins")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("navigation", name="Main")).to_be_visible()
    expect(page.get_by_label("Person id")).to_have_value("u1")


def test_a_poll_shows_no_good_news_while_it_fails_and_goes_on_afterwards(open_as, cast, town):
    page = open_as(cast.admin)
    page.clock.install()
    page.goto("/status/")
    good_news, away = page.locator("#status .tag-good:visible"), {"detail": "The database cannot be reached."}
    for fail, words in ((lambda r: r.fulfill(status=503, json=away), "database"), (lambda r: r.abort(), "server")):
        page.route("**/status/", fail)
        page.clock.fast_forward(6000)
        expect(page.get_by_role("alert")).to_contain_text(f"The {words} cannot be reached")
        expect(good_news).to_have_count(0)
    page.unroute("**/status/")
    page.clock.fast_forward(6000)
    expect(good_news.first).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_part_that_loads_by_itself_tries_again(open_as, cast, cafe):
    page = open_as(cast.owner)
    page.route("**/prospects/", lambda route: route.abort(), times=1)
    page.goto(f"/venues/{cafe.pk}/customers/")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("heading", name="Where new customers are likeliest")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_late_reply_keeps_what_was_typed_meanwhile(open_as, cast, name):
    file = SimpleUploadedFile("visits.csv", b"user_id,venue_id,lat,lon,time\na,v,39.7,-105,2024-03-02 08:00\n")
    page, held = open_as(cast.analyst), []
    page.goto(uploads.save_upload(name=name, files=[file]).get_absolute_url())
    page.route("**/upload/*/", lambda route: held.append(route), times=1)
    with page.expect_request("**/upload/*/"):
        page.get_by_label("Time zone").select_option("UTC")
    page.get_by_label("Encoding").press_sequentially("cp12")
    held[0].continue_()
    expect(page.get_by_role("group", name="How it will be read")).to_contain_text("2024-03-02 08:00:00")
    expect(page.get_by_label("Encoding")).to_have_value("cp12")


def test_a_link_waits_for_the_change_that_is_loading(open_as, cast, cafe):
    page, held = open_as(cast.owner, maps=False), []
    page.goto(f"{cafe.get_absolute_url()}?k=12")
    expect(page.locator(".seed")).to_have_count(12)
    page.route("**/plan/*", lambda route: held.append(route), times=1)
    page.locator("#k").fill("5")
    with page.expect_request("**/plan/*"):
        page.get_by_role("link", name="Launch this plan").click()
    held[0].continue_()
    expect(page.get_by_role("heading", name="The 5 people in this plan")).to_be_visible()


def test_what_was_undone_can_be_done_again_after_back(open_as, town, name):
    owner = add_user(username=name, role="owner")
    page = open_as(owner, maps=False)
    page.goto(f"/directory/{town}/")
    page.get_by_role("button", name="This is mine").first.click()
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_text("Start with your venue")).to_be_visible()
    page.go_back()
    page.get_by_role("button", name="This is mine").first.click()
    expect(page.get_by_role("button", name="Withdraw")).to_be_visible()
    assert owner.claims.count() == 1
