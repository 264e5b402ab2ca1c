"""Every action with the server failing, done twice, after Back, and from a stale page."""

import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from apps.accounts.models import User
from apps.datasets.models import Dataset
from apps.venues.ownership import owned_by
from tests.browser.actions import ACTIONS
from tests.routes import all_routes
from tests.towns import make_town

PROBLEM = "[role=alert]:visible"
FORM_TARGETS = re.compile(r'<form[^>]*method="post"[^>]*>|formaction="[^"]*"')


@pytest.fixture(scope="module")
def arena(cast):
    return make_town("arena", cast, people=150)


@pytest.fixture
def world(arena, cast, name):
    venue = owned_by(cast.owner).get(dataset=arena)
    yield SimpleNamespace(dataset=arena, venue=venue, owner=cast.owner, admin=cast.admin, name=name)
    User.objects.filter(username=f"0-{name}").delete()
    Dataset.objects.filter(name=name, schedule__isnull=False).delete()


def pass_on(route):
    route.continue_()


class Tab:
    """A tab on an action's page, with its form filled in."""

    def __init__(self, page, action):
        self.page, self.action = page, action
        self.button = page.locator(action.button)
        self.answer, self.posted = pass_on, []
        page.route("**/*", self.on_request)
        page.goto(action.page)
        self.fill()

    def field(self, name):
        return self.button.locator("xpath=ancestor::form").locator(f"[name={name}]")

    def fill(self):
        self.button.evaluate("button => button.closest('details')?.setAttribute('open', '')")
        for name, value in self.action.typed.items():
            field = self.field(name)
            (field.select_option if field.evaluate("field => field.matches('select')") else field.fill)(value)
        if self.action.files:
            self.field("files").set_input_files(self.action.files)

    def on_request(self, route):
        if route.request.headers.get("hx-request"):
            return  # unanswered, since a poll would bring the stale tab up to date
        if route.request.method == "POST":
            self.posted.append(resolve(urlsplit(route.request.url).path).view_name)
            self.answer(route)
        else:
            pass_on(route)

    def press(self, times=1, answer=pass_on):
        """Press the button, and wait for what comes of it. Returns the routes that were posted to."""
        self.answer, self.posted = answer, []
        self.button.evaluate("(button, times) => { while (times--) button.click() }", times)
        expect(self.page.locator("body:not([data-sending]):not(:has(progress:not([hidden])))")).to_be_attached()
        self.page.wait_for_load_state()
        return self.posted

    def expect_words(self, pattern):
        expect(self.page.locator("body")).to_contain_text(re.compile(pattern, re.S), use_inner_text=True)
        expect(self.page.get_by_role("link", name="Go to the start")).to_have_count(0)


def lose_the_reply(route):
    route.fetch(max_redirects=0)
    route.abort()


@pytest.mark.parametrize("action_name", ACTIONS)
def test_an_action_ends_in_one_effect_true_words_and_nothing_typed_lost(action_name, open_as, world):
    route, make = ACTIONS[action_name]
    action = make(world)
    context = open_as(action.user, maps=False).context
    stale, tab = Tab(context.new_page(), action), Tab(context.pages[0], action)

    for failure in (lambda r: r.abort(), lambda r: r.fulfill(status=502, body="<h1>Bad Gateway</h1>"), lose_the_reply):
        assert action.effects() == 0
        assert tab.press(answer=failure) == [route]
        expect(tab.page.locator(PROBLEM).last).to_be_in_viewport()
        for name, value in action.typed.items():
            expect(tab.field(name)).to_have_value(value)
    assert action.effects() == 1

    pages_before = tab.page.evaluate("history.length")
    assert tab.press(times=2) == [route]
    tab.expect_words(action.says)
    assert action.effects() == 1

    if tab.page.evaluate("history.length") > pages_before:
        tab.page.go_back()
        if tab.button.count():
            tab.fill()
            tab.press()
        expect(tab.page.get_by_role("link", name="Go to the start")).to_have_count(0)
    assert action.effects() in ((1, 2) if action.makes_another else (1,))

    done = action.effects()
    stale.press()
    stale.expect_words(action.stale_says or action.says)
    assert action.effects() in ((done, done + 1) if action.makes_another else (1,))


def test_every_route_that_takes_a_form_has_an_action(things, visit, cast):
    takes_forms = set()
    for route in (route for route in all_routes() if not route.name.startswith("api:")):
        path = route.path(things)
        for reply in (visit(user).get(path) for user in (cast.admin, cast.owner)):
            if reply.status_code == 405:
                takes_forms.add(route.name)
            elif reply.status_code == 200 and reply["Content-Type"].startswith("text/html"):
                for tag in FORM_TARGETS.findall(reply.text):
                    target = re.search(r'action="(/[^"?]*)', tag)
                    takes_forms.add(resolve(target[1] if target else path).view_name)
    takes_forms.remove("schedules:detail")  # each of its form's buttons names a route of its own
    assert len(takes_forms) > 25
    assert takes_forms <= {route for route, _ in ACTIONS.values()}
