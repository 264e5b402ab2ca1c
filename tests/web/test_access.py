"""One rule over every page and API route. A new one is closed until it is listed here."""

import csv
import io
import zipfile

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.accounts.services import add_user
from apps.campaigns.models import Campaign
from apps.datasets.models import Person
from tests.routes import HOSTILE, all_routes

METHODS = ("get", "post", "put", "patch", "delete")
SIGNING_IN = {"accounts:sign-in", "accounts:link", "accounts:forgot", "accounts:set-password", "accounts:sign-out"}
SIGNING_IN |= {"admin-sign-in"}
# The offer pages have their own key in their address.
PUBLIC = SIGNING_IN | {"operations:healthz", "campaigns:offer", "campaigns:personal-offer", "campaigns:shared"}
# Venues' names and places, which owners need in order to find their own.
DIRECTORY = {"venues:find", "venues:search", "venues:card", "venues:tile", "venues:ask", "venues:pin", "api:search"}
# These show each user what is their own.
PERSONAL = {
    *(
        "home",
        "accounts:account",
        "admin-password",
        "campaigns:till",
        "api:docs",
        "api:schema",
        "api:venues",
        "api:claim-list",
    ),
    *("api:token-list", "api:code-check", "api:code-redeem", "api:code-undo"),
}
OWNERS_THINGS = {"venue", "campaign", "claim", "token"}
OPERATORS_ONLY = {"campaigns:export", "api:campaign-codes", "venues:decide", "api:claim-approve", "api:claim-decline"}
ADMINS_ONLY = ("schedules:", "operations:overview", "privacy:erase", "venues:requests", "venues:decide")
ADMINS_ONLY += ("accounts:index", "accounts:change", "accounts:audit", "api:account-", "api:audit", "api:status")
ADMINS_ONLY += ("api:schedule-", "api:alert-", "api:erasures", "api:claim-approve", "api:claim-decline")
ADMINS_ONLY += ("privacy:same-people",)
REDIRECTS_ADMINS = {"home", "admin-password", "campaigns:offer", "campaigns:personal-offer", "lab:compare"}
ROUTES = list(all_routes())

pytestmark = pytest.mark.quick


def refusal_for(route, user):
    """The one status with which a route must turn a user away."""
    if user is None:
        return 401 if route.name.startswith("api:") else 302
    is_owners = route.arguments & OWNERS_THINGS and route.name not in OPERATORS_ONLY
    return 404 if is_owners else 403  # another's venue must look like none at all


def not_refused(client, user, routes, things):
    """The requests that got anything but their route's refusal. Only a method that the route lacks may get 405."""
    wrong = []
    for route in routes:
        replies = {method: getattr(client, method)(route.path(things)) for method in METHODS}
        for method, reply in replies.items():
            lacks_method = reply.status_code == 405 and method.upper() not in reply["Allow"]
            to_sign_in = reply.status_code != 302 or reply["Location"].startswith("/sign-in/?next=")
            if not (lacks_method or (reply.status_code == refusal_for(route, user) and to_sign_in)):
                wrong.append((method, route.name, reply.status_code))
        assert {reply.status_code for reply in replies.values()} != {405}, route.name
    return wrong


def status_of_get(reply):
    """200, unless the route says that it takes no GET."""
    return 200 if "GET" in reply.get("Allow", "GET") else 405


@pytest.fixture(scope="module")
def stranger(database):
    return add_user(username="another-owner", role="owner")


def test_anonymous_users_get_nothing(things):
    assert len(ROUTES) > 100
    assert not_refused(Client(), None, [route for route in ROUTES if route.name not in PUBLIC], things) == []


def test_another_owner_gets_nothing(things, visit, cast, stranger):
    closed = [route for route in ROUTES if route.name not in PUBLIC | DIRECTORY | PERSONAL]
    assert not_refused(visit(cast.rival), cast.rival, closed, things) == []
    for route in (route for route in ROUTES if route.name in PERSONAL):
        assert "onerror" not in visit(stranger).get(route.path(things)).content.decode(), route.name


def test_the_owner_reaches_their_own_and_never_sees_a_persons_id(things, visit, cast):
    own = [route for route in ROUTES if route.arguments & OWNERS_THINGS and route.name not in PUBLIC | OPERATORS_ONLY]
    others = [route for route in ROUTES if route not in own and route.name not in PUBLIC | DIRECTORY | PERSONAL]
    assert not_refused(visit(cast.owner), cast.owner, others, things) == []
    ids = [
        id.removeprefix(HOSTILE)
        for id in Person.objects.filter(dataset__name="hostile").values_list("external_id", flat=True)
    ]
    for route in own:
        reply = visit(cast.owner).get(route.path(things), follow=True)
        assert reply.status_code == status_of_get(reply), route.name
        assert not [id for id in ids if "{{7}}" + id in reply.content.decode()], route.name


def test_analysts_get_nothing_that_is_for_admins(things, visit, cast):
    assert (
        not_refused(
            visit(cast.analyst), cast.analyst, [route for route in ROUTES if route.name.startswith(ADMINS_ONLY)], things
        )
        == []
    )


def test_every_page_opens_for_an_admin_with_few_queries_and_no_markup_of_the_users(things, town, visit, cast):
    skipped = SIGNING_IN | {"operations:healthz"}  # which depends on whether workers are running
    for route in (route for route in ROUTES if route.name not in skipped and "token" not in route.arguments):
        client = visit(cast.admin)
        client.get(route.path(things))  # here a page's job runs in this process, and its queries are not the page's
        with CaptureQueriesContext(connection) as queries:
            reply = client.get(
                route.path(things), {"dataset": things["dataset"]} if route.name == "lab:compare" else {}
            )
        assert reply.status_code == (302 if route.name in REDIRECTS_ADMINS else status_of_get(reply)), route.name
        assert len([query for query in queries if "jobs_job" not in query["sql"]]) <= 25, route.name
        if reply["Content-Type"].startswith("text/html"):
            assert b"<img src=x" not in reply.content, route.name
            assert b"<b>" not in reply.content, route.name


def test_no_download_holds_a_formula(things, visit, cast):
    Campaign.objects.filter(pk=things["campaign"]).update(offer=HOSTILE)
    downloads = [route.path(things) for route in ROUTES if route.pattern.endswith(".csv")]
    for path in [*downloads, f"/evaluations/{things['evaluation']}.csv?curves"]:
        reply = visit(cast.admin).get(path)
        if reply["Content-Disposition"].endswith('.xlsx"'):
            workbook = zipfile.ZipFile(io.BytesIO(reply.content))
            xml = "".join(workbook.read(name).decode() for name in workbook.namelist())
            assert "onerror" in xml, path
            assert "<f>" not in xml, path
            continue
        text = reply.content.decode("utf-8-sig")
        assert "onerror" in text, path
        assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith("=")], path


def test_djangos_admin_shows_every_model_to_admins_alone(things, visit, cast):
    operator, analyst = visit(cast.admin), visit(cast.analyst)
    for model in (model for model in apps.get_models() if model.__module__.startswith("apps.")):
        path = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        with CaptureQueriesContext(connection) as queries:
            assert operator.get(path).status_code == 200, path
        assert len(queries) <= 6, path
        assert analyst.get(path).status_code == 302
        if row := model._default_manager.order_by("pk").first():
            assert operator.get(f"{path}{row.pk}/change/").status_code == 200, path


def test_djangos_admin_can_change_nothing(things, visit, cast):
    request = RequestFactory().get("/admin/")
    request.user = cast.admin
    assert {"PeriodicTask", "AccessAttempt"} <= {model.__name__ for model in admin.site._registry}
    for model, page in admin.site._registry.items():
        checks = page.has_add_permission, page.has_change_permission, page.has_delete_permission
        assert not any(check(request) for check in checks), model
        assert not page.get_actions(request), model
    assert visit(cast.admin).get("/admin/password_change/")["Location"] == "/account/"
