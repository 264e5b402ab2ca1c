import json

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from apps.jobs.models import Job
from apps.operations.models import LeftoverFile
from apps.outbox.models import Message
from apps.training.serving import live_run
from apps.venues import claims
from tests.towns import busiest


@pytest.fixture
def no_redis(database, settings, tmp_path):
    settings.CACHES = {"default": settings.CACHES["default"] | {"LOCATION": f"unix://{tmp_path}/none.sock"}}


def test_the_api_reports_services_queues_and_live_models(town, cast, api):
    waiting = Job.objects.create(queue="long")
    status = api(cast.admin).get(reverse("api:status")).json()
    waiting.delete()
    assert [service["up"] for service in status["services"]] == [True] * 5
    assert status["queues"][0]["queued"] >= 1
    assert {model["dataset"]: model["run"] for model in status["models"]}[town.name] == live_run(town).pk


@pytest.mark.quick
def test_a_pending_request_needs_attention(town, cast, visit):
    claim = claims.ask_for(owner=cast.rival, venue=busiest(town)[30])
    assert "for a venue" in visit(cast.admin).get(reverse("operations:overview")).text
    claim.delete()


@pytest.mark.quick
def test_the_page_shows_without_redis(cast, visit, no_redis):
    page = visit(cast.admin).get(reverse("operations:overview")).text
    assert "The broker" in page and page.count(">Unknown<") == 3


@pytest.mark.quick
def test_an_unhealthy_answer_is_not_logged(no_redis, caplog):
    assert Client().get("/healthz").status_code == 503
    assert caplog.records == []


def test_the_command_reports_the_same(town, site):
    states = {row["part"]: row["state"] for row in json.loads(site.call("status", "--format", "json").stdout)}
    assert states["scheduler"] == "up"
    assert states["models of town"].startswith(f"run {live_run(town).pk}, trained")


@pytest.mark.quick
def test_mail_that_was_not_delivered_needs_attention(cast, visit):
    message = Message.objects.create(status="failed", error="The mail server refused it", attempted_at=timezone.now())
    page = visit(cast.admin).get(reverse("operations:overview")).text
    message.delete()
    assert "Not delivered" in page and "given up" in page and "All is well" not in page


@pytest.mark.quick
def test_a_live_run_that_cannot_be_served_is_not_healthy(village, cast, api):
    village.runs.update(signature="of other code")
    assert Client().get("/healthz").json()["models"] is False
    status = api(cast.admin).get(reverse("api:status")).json()
    assert not status["healthy"]
    assert f"The models of {village} are waiting to be rebuilt." in status["problems"]
    assert not {model["dataset"]: model["ready"] for model in status["models"]}[village.name]


@pytest.mark.quick
def test_leftover_files_need_attention(cast, visit):
    LeftoverFile.objects.create(key="locpromo/jobs/left-over")
    assert "<li>locpromo/jobs/left-over</li>" in visit(cast.admin).get(reverse("operations:overview")).text
