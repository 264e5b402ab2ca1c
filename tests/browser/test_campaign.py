import re

from playwright.sync_api import expect

from apps.campaigns.invitations import export
from apps.campaigns.models import Campaign
from apps.datasets.models import Venue
from apps.venues.ownership import owned_by
from tests.browser.accessibility import serious_faults
from tests.campaigns import HOSTILE


def check(page):
    """The hostile text is there as text, the page fits the phone, and axe finds no serious fault."""
    expect(page.locator("main")).to_contain_text(HOSTILE)
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert serious_faults(page) == []


def test_an_owner_on_a_phone_goes_from_a_plan_to_a_redeemed_code_and_its_result(open_as, cast, village):
    venue = owned_by(cast.owner).get(dataset=village)
    Venue.objects.filter(pk=venue.pk).update(name=HOSTILE)
    owner = open_as(cast.owner, phone=True)
    owner.goto(f"{venue.get_absolute_url()}?k=20")
    owner.get_by_role("link", name="Launch this plan").click()
    owner.get_by_label("What do people get?").fill(HOSTILE)
    owner.get_by_label("Hold some people back").check()
    owner.get_by_label("Last day").fill("2001-01-01")
    expect(owner.get_by_role("alert")).to_contain_text("cannot be before the first")
    owner.get_by_label("Last day").fill(owner.get_by_label("First day").input_value())
    expect(owner.get_by_role("alert")).to_have_count(0)
    check(owner)
    owner.get_by_role("button", name="Launch").dblclick()
    expect(owner.locator("#counts")).to_contain_text("held back")
    expect(owner.locator("#counts")).not_to_contain_text("Nobody")
    campaign = Campaign.objects.get(venue=venue)
    owner.get_by_role("link", name="Cards to print").click()
    check(owner)
    code = owner.locator(".voucher .code").first.inner_text()

    seed = open_as(phone=True)
    seed.goto(next(sent.offer_url for sent in export(campaign=campaign, user=cast.analyst) if sent.code == code))
    check(seed)
    friend = open_as(phone=True)
    friend.goto(seed.get_by_label("Send them this link").input_value())
    check(friend)
    friend.get_by_role("button", name="Get my code").click()
    expect(friend.get_by_text("Show this at the till")).to_be_visible()
    seed.get_by_text("Stop these offers").click()
    seed.get_by_role("button", name="Never choose me again").click()
    expect(seed.get_by_text("You have opted out")).to_be_visible()

    owner.get_by_role("link", name="Redeem", exact=True).click()
    owner.get_by_role("textbox").fill("wrong")
    owner.keyboard.press("Enter")
    expect(owner.get_by_role("textbox")).to_have_accessible_description(re.compile("not one of your codes"))
    owner.get_by_role("textbox").fill(code.lower().replace("-", " "))
    owner.keyboard.press("Enter")
    expect(owner.get_by_role("heading", name="Redeemed", exact=True)).to_be_visible()
    check(owner)
    owner.goto(friend.url)  # as the camera would
    owner.get_by_role("button", name="Redeem it").click()
    owner.get_by_role("link", name="See results").click()
    expect(owner.locator("#redeemed")).to_have_text("1")
    expect(owner.locator("#friends")).to_have_text("1")
    expect(owner.locator("#lift")).to_contain_text("Too early to tell")
    check(owner)
    owner.get_by_role("link", name="Campaigns").click()
    expect(owner.locator(".tile")).to_have_count(1)
    check(owner)
