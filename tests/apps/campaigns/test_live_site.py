"""What needs the running product: several connections at once, the counts of wrong codes, and the scheduler."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask, PeriodicTasks

from apps.campaigns import invitations, launch, till
from apps.campaigns.models import Campaign, Code
from apps.planning.options import PlanOptions
from tests.campaigns import aged, at_once, counted, launched, owned_shop, planned
from tests.support import eventually
from tests.towns import busiest, make_town


@pytest.fixture(scope="module")
def free_venues(cast):
    return iter(busiest(make_town("market", cast, people=400))[4:20])


@pytest.fixture
def shop(free_venues):
    """Nothing here is rolled back, so each test has a venue of its own."""
    return owned_shop(next(free_venues))


def successes(outcomes):
    return sum(isinstance(outcome, Code) for outcome in outcomes)


def test_tills_at_once_redeem_a_code_once(shop):
    for code in launched(shop).codes.all():
        assert successes(at_once([partial(till.redeem, code=code, user=shop.owner)] * 6)) == 1


def test_tills_at_once_do_not_pass_the_cap(shop):
    campaign = launched(shop, k=10, cap=3)
    assert successes(at_once([partial(till.redeem, code=code, user=shop.owner) for code in campaign.codes.all()])) == 3
    assert counted(campaign).used == 3


def test_after_many_guesses_even_a_right_one_gets_no_answer(shop, visit, passer_by, settings):
    settings.RATES = settings.RATES | {"wrong codes": (3, 10**9)}
    real, staff, stranger = launched(shop).codes.first().text, visit(shop.owner), passer_by()
    guesses = [real] * 4 + ["wrong"] * 3 + [real]
    assert [staff.get("/redeem/", {"code": code}).status_code for code in guesses] == [200] * 4 + [400] * 3 + [429]
    assert [stranger.get(f"/o/{code}/").status_code for code in guesses] == [200] * 4 + [404] * 3 + [429]


def test_a_link_gives_out_only_so_many_codes(shop, monkeypatch):
    monkeypatch.setattr(invitations, "MAX_CODES_PER_LINK", 3)
    give = partial(invitations.give_friend_a_code, invitation=launched(shop).invitations.first(), address="one")
    assert successes(at_once([partial(give, cookie=str(friend)) for friend in range(7)])) == 3


def test_a_double_click_makes_one_campaign(shop):
    asked = launch.CampaignSpec(launch.fingerprint(planned(shop)), "A bun")

    def click():
        return launch.launch(venue=shop.venue, options=PlanOptions(), spec=asked, user=shop.owner)

    outcomes = at_once([click] * 4)
    assert {getattr(outcome, "campaign", outcome) for outcome in outcomes} == {Campaign.objects.get(venue=shop.venue)}


def test_the_scheduler_measures_a_campaign_that_nobody_looks_at(shop):
    campaign = launched(shop, k=40, hold_back=True)
    hourly = PeriodicTask.objects.get(task="apps.campaigns.tasks.measure_campaigns")
    assert hourly.interval.schedule.run_every == timedelta(hours=1)
    aged(campaign, 40)

    def measured_after_an_hour():
        # Again each time, since the scheduler writes its own times back as it reloads.
        PeriodicTask.objects.filter(pk=hourly.pk).update(last_run_at=timezone.now() - timedelta(minutes=61))
        PeriodicTasks.update_changed()
        return counted(campaign).measurement

    assert eventually(measured_after_an_hour)["differences"]
    assert not campaign.assignments.exists()
