"""Requests generated from the OpenAPI schema, valid and not, get only the statuses and bodies that it documents."""

import io

import pglock
import psycopg
import pytest
import schemathesis
from django.core.management import call_command
from django.db import connection
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from apps.accounts.services import add_user, change_access, issue_token
from apps.campaigns.models import Campaign
from apps.datasets.models import Person
from apps.datasets.services import add_tables
from apps.jobs.models import Job
from apps.jobs.services import cancel
from apps.venues import claims
from locpromo import locks
from locpromo.demo.campaigns import add_demo_campaigns
from locpromo.wsgi import application
from tests.towns import busiest, make_town, tables

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
EXAMPLES = 6
UNCOMPRESSED = {"Accept-Encoding": "identity"}  # the WSGI client does not unpack a reply


def schema_for(headers):
    return schemathesis.openapi.from_wsgi("/api/v1/schema/?format=json", application, headers=headers)


def token_of(user):
    return {"Authorization": f"Bearer {issue_token(user=user, name='fuzzing')}"}


def test_the_schema_is_valid_and_complete():
    call_command("spectacular", validate=True, fail_on_warn=True, stdout=io.StringIO())


@pytest.fixture
def fuzzer(site):
    user = add_user(username="fuzzer", role="admin")
    yield user
    for job in Job.objects.unfinished().filter(created_by=user):
        cancel(job)
    change_access(user=user, role="owner", active=False, by=None)


def test_every_reply_is_as_documented_with_no_token_and_for_an_owner_and_an_admin(cast, name, fuzzer):
    dataset = make_town(name, cast, people=60)
    owner, spare = (add_user(username=each, role="owner") for each in ("fuzzing-owner", "fuzzed"))
    venue, other = busiest(dataset)[:2]
    claims.decide(claim=claims.ask_for(owner=owner, venue=venue), approve=True)
    add_demo_campaigns(venue, owner)
    # Addresses name this test's own rows or none, so that requests get past the look-up and harm no other test.
    ours = {
        "dataset": name,
        "venue": venue.pk,
        "run": dataset.runs.get().pk,
        "job": dataset.jobs.first().pk,
        "account": spare.pk,
        "claim": claims.ask_for(owner=owner, venue=other).pk,
        "campaign": Campaign.objects.filter(dataset=dataset).first().pk,
    }
    someone = Person.objects.filter(dataset=dataset).first().external_id
    callers, statuses = [{}, token_of(owner), token_of(fuzzer)], set()
    operations = [result.ok() for result in schema_for(callers[-1]).get_all_operations()]
    modes = schemathesis.GenerationMode.POSITIVE, schemathesis.GenerationMode.NEGATIVE

    for operation in sorted(operations, key=lambda each: each.method == "delete"):

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        )
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
        def attempt(case):
            case.path_parameters = {key: ours.get(key, 10**30) for key in case.path_parameters or {}}
            if "user_id" in (case.query or {}):
                case.query["user_id"] = someone
            case.cookies = {}
            for headers in callers:
                case.headers = UNCOMPRESSED | headers
                statuses.add(case.call_and_validate(checks=CHECKS).status_code)
            for job in Job.objects.unfinished().filter(created_by=fuzzer, routine=False):
                cancel(job)

        attempt()
    assert statuses >= {200, 202, 204, 400, 401, 403, 404}


def test_refusals_that_need_a_busy_product_are_as_documented(cast, name, settings):
    dataset, _ = add_tables(name=name, tables=tables(venues=[("1", 5.0, 5.0, "Nook", [])]))
    headers = token_of(cast.admin)
    schema = schema_for(headers)

    def status_of(method, path, **request):
        case = schema[f"/api/v1/{path}"][method].Case(headers=UNCOMPRESSED | headers, **request)
        return case.call_and_validate(checks=CHECKS).status_code

    customers = {"path_parameters": {"venue": busiest(dataset)[0].pk}}
    batch = {"path_parameters": {"dataset": name}, "body": {"venues": [{"venue_id": "2", "lat": 5, "lon": 5}]}}
    rates, settings.RATES = settings.RATES, settings.RATES | {"plans": (0, 60)}
    assert status_of("get", "venues/{venue}/customers/", **customers) == 429
    settings.RATES, settings.WORKER_PATIENCE = rates, 0
    assert status_of("get", "venues/{venue}/customers/", **customers) == 202
    settings.WORKER_PATIENCE = 1
    with psycopg.connect(**connection.get_connection_params()) as importer:
        key = pglock.advisory(locks.DATASET.format(name=name)).int_lock_id
        importer.execute("SELECT pg_advisory_xact_lock(%s)", [key])
        assert status_of("post", "datasets/{dataset}/batches/", **batch) == 409
    batch["body"]["venues"][0]["name"] = "n" * 17 * 2**20
    assert status_of("post", "datasets/{dataset}/batches/", **batch) == 413


def test_every_route_documents_an_outage_and_every_refusal_has_a_body(cast):
    for result in schema_for(token_of(cast.owner)).get_all_operations():
        responses = result.ok().definition.raw["responses"]
        assert responses["503"]["headers"].keys() == {"Retry-After"}
        assert all("content" in response for status, response in responses.items() if status != "204")
