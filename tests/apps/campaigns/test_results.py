from datetime import UTC, datetime, time, timedelta

import numpy as np
import pytest

from apps.campaigns import control, results, services
from apps.campaigns.models import Campaign
from apps.datasets import services as datasets
from apps.datasets.models import CheckIn, Person
from tests.campaigns import aged, counted, launched
from tests.towns import tables

pytestmark = pytest.mark.quick


def check_in(campaign, people, day=3):
    when = (campaign.opens_at + timedelta(days=day)).isoformat()
    ids = Person.objects.filter(pk__in=people).values_list("external_id", flat=True)
    visits = [(user_id, campaign.venue.external_id, when) for user_id in ids]
    datasets.add_tables(name=campaign.dataset.name, tables=tables(checkins=visits))


def arm(campaign, held_back):
    return [key for circle in campaign.assignments.filter(held_back=held_back) for key in circle.people]


def finished(shop, k=40, days=35):
    """A campaign of 30 days that began so long before the data's last day, and so the same one on any date."""
    campaign = launched(shop, k=k, hold_back=True)
    latest = CheckIn.objects.filter(dataset=campaign.dataset).latest("time").time
    campaign.opens_at = datetime.combine(latest.date(), time.min, UTC) - timedelta(days=days)
    campaign.closes_at = campaign.opens_at + timedelta(days=30)
    campaign.save()
    return counted(campaign)


def test_a_lift_planted_in_the_check_ins_is_found(shop, api):
    campaign = finished(shop)
    planted = arm(campaign, held_back=False)
    check_in(campaign, planted)
    check_in(campaign, planted, day=4)  # a visitor counts once
    check_in(campaign, arm(campaign, held_back=True), day=33)  # and not after the end
    lift = api(shop.owner).get(f"/api/v1/campaigns/{campaign.pk}/").json()["lift"]
    assert lift["verdict"] == "more"
    assert lift["extra"] == pytest.approx(len(planted), rel=0.3)
    assert api(shop.owner).get(f"/api/v1/venues/{shop.venue.pk}/results/").json()["lift"] == lift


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


def test_it_waits_while_a_week_of_check_ins_is_missing(shop):
    campaign = finished(shop)
    missing = (campaign.opens_at + timedelta(days=10), campaign.opens_at + timedelta(days=17))
    CheckIn.objects.filter(dataset=campaign.dataset, time__range=missing).delete()
    assert "not all arrived" in results.lift_of(campaign).reason
    check_in(campaign, arm(campaign, held_back=False), day=13)
    assert results.lift_of(counted(campaign)).extra is not None


@pytest.mark.parametrize(
    ("empty_days", "is_gap"),
    [(range(1010, 1016), False), (range(1010, 1017), True), (range(1000, 1007), True), (range(900, 1003), False)],
)
def test_an_empty_week_is_seen_in_years_of_data(name, empty_days, is_gap):
    days = [datetime(2015, 1, 1, 12, tzinfo=UTC) + timedelta(days=number) for number in range(2000)]
    visits = [("ann", "cafe", day.isoformat()) for number, day in enumerate(days) if number not in empty_days]
    dataset, _ = datasets.add_tables(name=name, tables=tables(visits, [("cafe", 48.1, 11.6, "Café", [])]))
    assert control._has_gaps(Campaign(dataset=dataset, opens_at=days[1000], closes_at=days[1030])) == is_gap


def test_ending_early_does_not_narrow_the_days_that_are_compared(shop):
    campaign = launched(shop, k=20, hold_back=True)
    services.end(campaign=campaign, user=shop.owner)
    control.measure(campaign := aged(campaign, 5))
    assert campaign.measurement is None


def test_a_small_campaign_gives_no_figure_but_joins_the_pool(shop):
    for days in (200, 160, 120, 80):
        campaign = finished(shop, k=10, days=days)
        check_in(campaign, arm(campaign, held_back=False))
        lift = results.lift_of(counted(campaign))
        assert (lift.verdict, lift.extra) == ("too_early", None)
    pooled = results.pooled_lift(shop.venue)
    assert (pooled.verdict, pooled.campaigns) == ("more", 4)


def test_few_visitors_give_no_figure(shop):
    campaign = launched(shop)
    campaign.measurement = {"differences": np.full(20, 0.1).tolist(), "visitors": 2.3, "invited": 20}
    assert results.lift_of(campaign).extra is None
