"""The planner and the launch form, where replies come late or fail."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from apps.campaigns.models import Campaign
from apps.campaigns.planner import plan_for_user
from apps.jobs import broker
from apps.jobs.waiting import StillWorking
from apps.planning.options import PlanOptions
from apps.venues.ownership import owned_by


def open_planner(page, venue, query=""):
    page.goto(f"{venue.get_absolute_url()}?pool=nearby{query}")
    expect(page.locator("button.marker")).to_have_count(page.locator(".seed").count() or 10)
    return page.locator(".seed strong").all_inner_texts()


@pytest.mark.parametrize("fault", ["no cost", "offline"])
def test_a_change_that_fails_is_an_error_and_no_change(open_as, cast, cafe, fault):
    page = open_as(cast.owner)
    names = open_planner(page, cafe)
    if fault == "offline":
        page.context.set_offline(True)
    else:
        page.get_by_text("Budget, distance and take-up").click()
        page.get_by_label("Cost per offer").fill("0")
        page.get_by_text("Budget, distance and take-up").click()
        expect(page.get_by_role("alert")).to_have_text("It must be at least 0.01.")
    leave_out = page.get_by_label(f"Leave {names[0]} out")
    leave_out.click()
    expect(leave_out).not_to_be_checked()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator(".seed strong")).to_have_text(names)

    page.context.set_offline(False)
    if fault == "no cost":
        page.get_by_label("Cost per offer").fill("3")
        page.keyboard.press("Enter")
        expect(page.locator("#forecast")).to_contain_text("$30 for 10 offers")
    leave_out.click()
    expect(page.get_by_role("group", name="Left out")).to_contain_text(names[0])
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_page_whose_worker_is_busy_gets_its_plan_by_itself(open_as, cast, cafe, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StillWorking):  # the page joins this job, which no worker has
        patch.setattr(broker, "send", lambda *message: None)
        plan_for_user(venue=cafe, options=PlanOptions(k=13, take_up=35), user=cast.owner, patience=0)
    job = cafe.dataset.jobs.unfinished().filter(created_by=cast.owner).latest("pk")
    cafe.dataset.jobs.filter(pk=job.pk).update(foreground=True)  # or it would be taken for lost, and sent again
    page = open_as(cast.owner)
    with page.expect_request(lambda request: "x-waiting" in request.headers):
        page.goto(f"/venues/{cafe.pk}/plan/?k=13&take_up=35")
    expect(page.get_by_role("heading", name="Choosing whom to invite")).to_be_visible()
    broker.send(job.pk, job.queue)
    expect(page.locator(".seed")).to_have_count(13)
    expect(page.get_by_role("heading", name="Choosing whom to invite")).to_have_count(0)


def test_the_plan_is_there_after_a_look_at_customers(open_as, cast, cafe):
    page = open_as(cast.owner)
    names = open_planner(page, cafe, "&budget=14")
    page.get_by_label(f"Leave {names[0]} out").click()
    expect(page.get_by_role("group", name="Left out")).to_be_visible()
    left = page.locator(".seed strong").all_inner_texts()
    page.get_by_role("link", name="Customers").click()
    page.get_by_role("link", name="Plan", exact=True).click()
    expect(page.locator(".seed strong")).to_have_text(left)
    page.wait_for_url("**budget=14*")


@pytest.mark.parametrize("phone", [True, False])
def test_a_tap_in_the_list_does_something_that_can_be_seen(open_as, cast, cafe, phone):
    page = open_as(cast.owner, phone=phone)
    names = open_planner(page, cafe, "&k=20")
    page.get_by_label(f"Show {names[9]} on the map").click()
    expect(page.locator(".maplibregl-popup")).to_be_in_viewport(ratio=0.9)
    pin = page.get_by_label(f"Keep {names[6]} in the plan")
    pin.click()
    expect(page.locator(".seed strong").first).to_have_text(names[6])
    expect(pin).to_be_focused()
    expect(pin).to_be_in_viewport()
    leaving = page.locator(".seed strong").nth(14).inner_text()
    page.get_by_label(f"Leave {leaving} out").click()
    expect(page.get_by_role("group", name="Left out")).to_contain_text(leaving)
    successor = page.locator(".seed").nth(14).locator("[name=exclude]")
    expect(successor).to_be_focused()
    expect(successor).to_be_in_viewport()


def test_many_exclusions_leave_room_for_the_list(open_as, cast, cafe):
    many = plan_for_user(venue=cafe, options=PlanOptions(k=40), user=cast.owner).seeds
    page = open_as(cast.owner)
    page.goto(f"/venues/{cafe.pk}/plan/?{urlencode([('exclude', seed.name) for seed in many])}")
    expect(page.get_by_role("group", name="Left out")).to_contain_text("Left out (40)")
    assert page.locator("ol.ranked").bounding_box()["height"] > page.locator(".seed").first.bounding_box()["height"]


def test_the_offer_is_kept_while_the_plan_is_changed(open_as, cast, cafe):
    page = open_as(cast.owner)
    page.goto(f"/venues/{cafe.pk}/launch/?k=20")
    page.get_by_label("What do people get?").fill("A bun")
    page.get_by_label("Hold some people back").check()
    page.get_by_label("Last day").fill(day := page.get_by_label("First day").input_value())
    page.get_by_role("button", name="Change the plan").click()
    expect(page.locator(".seed")).to_have_count(20)
    page.get_by_label("How many people to invite", exact=True).fill("12")
    page.keyboard.press("Enter")
    expect(page.locator(".seed")).to_have_count(12)
    page.get_by_role("link", name="Launch this plan").click()
    expect(page.get_by_label("What do people get?")).to_have_value("A bun")
    expect(page.get_by_label("Hold some people back")).to_be_checked()
    expect(page.get_by_label("Last day")).to_have_value(day)
    expect(page.get_by_label("Most redemptions")).to_have_value("36")  # left alone, so it follows the plan


def test_a_late_reply_does_not_take_the_control_group_away(open_as, cast, village):
    venue, page, held = owned_by(cast.owner).get(dataset=village), open_as(cast.owner), []
    page.goto(f"/venues/{venue.pk}/launch/?k=20")
    page.get_by_label("What do people get?").fill("A bun")
    page.route("**/launch/*", lambda route: held.append(route), times=1)
    page.get_by_label("Most redemptions").fill("40")
    with page.expect_request("**/launch/*"):
        page.get_by_label("Hold some people back").check()
    expect(page.locator("#control.htmx-request")).to_have_count(1)
    held[0].continue_()
    expect(page.locator("#control.htmx-request")).to_have_count(0)
    page.get_by_role("button", name="Launch").click()
    expect(page.locator("#counts")).to_be_visible()
    campaign = Campaign.objects.get(venue=venue)
    assert (campaign.cap, campaign.held_back > 0) == (40, True)
