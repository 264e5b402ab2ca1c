from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask, PeriodicTasks

from apps.campaigns import control, results, services
from apps.campaigns.models import Assignment, Campaign, Code, Invitation
from apps.datasets import services as datasets
from apps.datasets.models import Dataset, Person
from apps.venues.ownership import owned_by
from locpromo.demo.campaigns import add_demo_campaigns
from tests.campaigns import aged, counted, launched
from tests.support import eventually
from tests.towns import tables


def check_in(campaign, people, day=3):
    when = (campaign.opens_at + timedelta(days=day)).isoformat()
    ids = Person.objects.filter(pk__in=people).values_list("external_id", flat=True)
    visits = [(user_id, campaign.venue.external_id, when) for user_id in ids]
    datasets.add_tables(name=campaign.dataset.name, tables=tables(checkins=visits))


def arm(campaign, held_back):
    return [key for circle in campaign.assignments.filter(held_back=held_back) for key in circle.people]


def finished(shop, k=40):
    return aged(launched(shop, k=k, hold_back=True), 40)


def test_a_lift_planted_in_the_check_ins_is_found(shop, api):
    campaign = finished(shop)
    planted = arm(campaign, held_back=False)
    check_in(campaign, planted)
    check_in(campaign, planted, day=4)  # a visitor counts once
    check_in(campaign, arm(campaign, held_back=True), day=35)  # and not after the end
    lift = api(shop.owner).get(f"/api/v1/campaigns/{campaign.pk}/").json()["lift"]
    assert lift["verdict"] == "more"
    assert lift["extra"] == pytest.approx(len(planted), rel=0.3)
    assert api(shop.owner).get(f"/api/v1/venues/{shop.venue.pk}/results/").json()["lift"] == lift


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


def test_both_arms_are_counted_alike_and_redemptions_are_no_check_ins(shop):
    campaign = finished(shop)
    campaign.codes.update(redeemed_at=campaign.opens_at)
    planted = arm(campaign, held_back=True)
    check_in(campaign, planted)
    lift = results.lift_of(counted(campaign))
    assert (lift.verdict, lift.extra) == ("fewer", pytest.approx(-len(planted), rel=0.3))


def test_nothing_moves_with_check_ins_while_it_runs_or_once_it_is_measured(shop, api):
    campaign, client = aged(launched(shop, k=40, hold_back=True), 10), api(shop.owner)
    invited, held_back = arm(campaign, False), arm(campaign, True)

    def seen():
        return [
            client.get(f"/api/v1/{path}/").json()
            for path in (f"campaigns/{campaign.pk}", f"venues/{shop.venue.pk}/results")
        ]

    before = seen()
    check_in(campaign, invited)
    assert seen() == before
    assert before[0]["lift"]["verdict"] == "too_early"
    campaign = aged(campaign, 30)
    check_in(campaign, invited)
    before = seen()
    check_in(campaign, held_back)
    services.forget_person(held_back[0])
    assert seen() == before
    assert not campaign.assignments.exists()


def test_it_waits_for_check_ins_that_cover_the_dates(shop):
    campaign = finished(shop)
    campaign.dataset.summary.period = (campaign.dataset.summary.period[0], campaign.ends_on - timedelta(days=2))
    assert "not all arrived" in results.lift_of(campaign).reason


def test_ending_early_does_not_narrow_the_days_that_are_compared(shop):
    campaign = launched(shop, k=20, hold_back=True)
    services.end(campaign=campaign, user=shop.owner)
    control.measure(campaign := aged(campaign, 5))
    assert campaign.measurement is None


def test_a_small_campaign_gives_no_figure_but_joins_the_pool(shop):
    for days in (200, 160, 120, 80):
        campaign = aged(launched(shop, k=10, hold_back=True), days)
        check_in(campaign, arm(campaign, held_back=False))
        lift = results.lift_of(counted(campaign))
        assert (lift.verdict, lift.extra) == ("too_early", None)
    pooled = results.pooled_lift(shop.venue)
    assert (pooled.verdict, pooled.campaigns) == ("more", 4)


def test_few_visitors_give_no_figure(shop):
    campaign = launched(shop)
    campaign.measurement = {"differences": np.full(20, 0.1).tolist(), "visitors": 2.3, "invited": 20}
    assert results.lift_of(campaign).extra is None


def test_the_demo_gets_two_campaigns_once_and_they_go_with_their_data_set(village, cast):
    shop = SimpleNamespace(owner=cast.owner, venue=owned_by(cast.owner).get(dataset=village))
    for _ in range(2):
        add_demo_campaigns(shop.venue, shop.owner)
    running, done = Campaign.objects.filter(venue=shop.venue).with_counts()
    assert (running.stage, done.stage, running.generated, done.generated) == ("running", "finished", True, True)
    assert done.measurement
    assert done.redeemed
    real = launched(shop, k=30, hold_back=True)
    services.end(campaign=real, user=cast.admin)
    ours = [running.pk, done.pk, real.pk]
    datasets.delete(Dataset.objects.get(pk=village.pk), None)
    assert not any(model.objects.filter(campaign__in=ours).exists() for model in (Assignment, Code, Invitation))
