"""What the shared middleware does for every page and fragment."""

from functools import partial

import pytest
from django.test import Client

from apps.accounts.services import add_user
from tests.campaigns import at_once
from tests.routes import all_routes

FRAGMENT = {"HTTP_HX_REQUEST_TYPE": "partial"}
SCRIPT = {"HTTP_X_FORM_SCRIPT": "1"}


@pytest.mark.quick
def test_no_cache_can_take_a_fragment_for_its_page(things, visit, cast):
    client, fragments = visit(cast.admin), 0
    for route in (route for route in all_routes() if not route.name.startswith(("api:", "accounts:", "admin"))):
        page, fragment = client.get(route.path(things)), client.get(route.path(things), **FRAGMENT)
        assert "HX-Request-Type" in page["Vary"], route.name
        assert "private" in page["Cache-Control"], route.name
        assert "no-store" in fragment["Cache-Control"], route.name
        fragments += fragment.status_code == 200 and not fragment.streaming and b"<!doctype" not in fragment.content
    assert fragments >= 10


def test_one_form_sent_many_times_at_once_is_done_once_and_each_sees_the_result(site, visit, name):
    user = add_user(username=name, role="owner")
    form = {"name": "till", "form_id": "one showing"}
    pages = at_once([partial(visit(user).post, "/account/", form, follow=True) for _ in range(4)])
    assert user.tokens.count() == 1
    assert len({page.text.split('class="secret mt-2">')[1].split("<")[0] for page in pages}) == 1


def test_a_form_that_was_refused_can_be_sent_again(site, visit, name):
    user = add_user(username=name, role="owner")
    first, form = user.tokens.create(name="till", digest=name), {"name": "till", "form_id": "one showing"}
    assert "of that name already" in visit(user).post("/account/", form).text
    first.delete()
    assert "Copy this token" in visit(user).post("/account/", form, follow=True).text


@pytest.mark.quick
def test_a_script_is_told_of_an_ended_session_and_is_not_sent_the_sign_in_page():
    for headers in (FRAGMENT, SCRIPT):
        reply = Client().get("/account/", **headers)
        assert (reply.status_code, reply.json()["next_step"]) == (401, ["Sign in", "/sign-in/"])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("query", "field", "words"),
    [
        ("cost=0", "cost", "It must be at least 0.01."),
        ("k=many", "k", "It must be a whole number."),
        ("budget=1", "budget", "The budget does not cover one offer. Raise it, or lower the cost per offer."),
    ],
)
def test_errors_are_in_the_readers_words_at_their_field(cafe, cast, visit, query, field, words):
    address, client = f"{cafe.get_absolute_url()}?{query}", visit(cast.owner)
    assert client.get(address, **FRAGMENT).json()["fields"] == {field: words}
    assert words in client.get(address).text
    assert f"{field}: " not in client.get(address).context["problem"]


@pytest.mark.quick
def test_a_search_for_blanks_is_no_error(town, cast, visit):
    for address in (f"/directory/{town}/", f"/datasets/{town}/people/"):
        assert visit(cast.analyst).get(address, {"q": "  "}).status_code == 200
