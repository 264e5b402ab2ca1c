"""The planner and its routes, while the worker has yet to answer."""

import pytest

from apps.campaigns.models import Campaign
from apps.jobs import waiting
from tests.towns import succeeded

pytestmark = pytest.mark.quick
POLL = {"HTTP_HX_REQUEST_TYPE": "partial", "HTTP_X_WAITING": "yes"}


@pytest.fixture
def let_worker_finish(shop, monkeypatch):
    """No job is run until this is called. It fails unless everyone who asked has joined one job."""
    monkeypatch.setattr(waiting, "wait", lambda job, seconds: job)
    return lambda: succeeded(shop.venue.dataset.jobs.unfinished().get(created_by=shop.owner))


def test_the_planner_asks_again_until_its_plan_is_ready(shop, visit, let_worker_finish):
    client, address = visit(shop.owner), f"/venues/{shop.venue.pk}/plan/?k=3"
    for reply in (client.get(address), client.get(address, **POLL)):
        assert reply.status_code == 200
        assert "Choosing whom to invite" in reply.text
        assert f'hx-get="{address}"' in reply.text
    let_worker_finish()
    ready = client.get(address, **POLL).text
    assert "Invite these 3" in ready
    assert "hx-get" not in ready


@pytest.mark.parametrize("route", ["plan", "launch"])
def test_the_api_answers_202_until_the_plan_is_ready(shop, api, let_worker_finish, route):
    client, address = api(shop.owner), f"/api/v1/venues/{shop.venue.pk}/{route}/?k=3"
    for _ in range(2):
        reply = client.get(address)
        assert (reply.status_code, reply["Retry-After"]) == (202, "1")
    let_worker_finish()
    assert len(client.get(address).json()["seeds"]) == 3


def test_nothing_is_launched_while_the_plan_is_awaited(shop, api, visit, let_worker_finish):
    address, offer = f"/venues/{shop.venue.pk}/launch/?k=3", {"plan": "any", "offer": "A bun"}
    assert api(shop.owner).post(f"/api/v1{address}", offer).status_code == 202
    assert "nothing was launched" in visit(shop.owner).post(address, offer).text
    assert not Campaign.objects.filter(venue=shop.venue).exists()
