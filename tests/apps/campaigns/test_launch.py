import re
from datetime import time, timedelta

import pytest
from django.template.loader import render_to_string

from apps.campaigns import launch, planner, services, till
from apps.campaigns.models import Campaign
from apps.datasets.people import set_opted_out
from apps.planning.history import TakeUp
from apps.planning.options import PlanOptions
from apps.venues.zones import zone_of
from locpromo.errors import Refusal
from tests.campaigns import aged, counted, launched, planned

pytestmark = pytest.mark.quick


def invited(campaign):
    return set(campaign.invitations.values_list("person", flat=True))


def keys(plan):
    return {seed.key for seed in plan.seeds}


def test_the_api_launches_the_people_that_it_previewed(shop, api):
    plan, address = planned(shop, k=6), f"/api/v1/venues/{shop.venue.pk}/launch/?k=6"
    preview = api(shop.owner).get(address).json()
    reply = api(shop.owner).post(address, {"plan": preview["plan"], "offer": "A bun"})
    assert reply.status_code == 201
    assert [seed["name"] for seed in preview["seeds"]] == [seed.name for seed in plan.seeds]
    assert invited(Campaign.objects.get(pk=reply.json()["id"])) == keys(plan)
    assert (reply.json()["invited"], reply.json()["cap"], reply.json()["stage"]) == (6, 18, "running")


def test_a_plan_that_changed_is_not_launched(shop, api, visit):
    plan = planned(shop)
    page = visit(shop.owner).get(f"/venues/{shop.venue.pk}/plan/", HTTP_HX_REQUEST_TYPE="partial").text
    address, asked = (
        re.search(r'href="(\S+/launch/\S+)"', page)[1],
        {"plan": launch.fingerprint(plan), "offer": "A bun"},
    )
    assert "has changed" not in visit(shop.owner).get(address).text
    set_opted_out(person_key=plan.seeds[0].key, opted_out=True)
    assert "has changed" in visit(shop.owner).get(address).text
    again = visit(shop.owner).post(address, asked).text
    assert "has changed" in again
    assert 'value="A bun"' in again
    assert f'value="{launch.fingerprint(planned(shop))}"' in again
    assert api(shop.owner).post(f"/api/v1{address}", asked).status_code == 409
    assert not Campaign.objects.filter(venue=shop.venue).exists()


def test_a_plan_is_launched_once_whatever_is_typed_the_second_time(shop, visit, api):
    fingerprint = launch.fingerprint(planned(shop))
    address, asked = f"/venues/{shop.venue.pk}/launch/?plan={fingerprint}", {"plan": fingerprint, "offer": "A bun"}
    campaign_page = visit(shop.owner).post(address, asked).url
    for reply in (visit(shop.owner).get(address), visit(shop.owner).post(address, asked | {"offer": "Two buns"})):
        assert "Already launched" in reply.text
        assert f'href="{campaign_page}"' in reply.text
    campaign = Campaign.objects.get(venue=shop.venue)
    assert api(shop.owner).post(f"/api/v1{address}", asked).json()["id"] == campaign.pk
    assert api(shop.owner).post(f"/api/v1{address}", asked | {"cap": 1}).status_code == 409


def test_the_same_people_can_be_planned_and_launched_again(shop):
    options = PlanOptions(skip_days=0)
    for _ in range(2):
        asked = launch.CampaignSpec(launch.fingerprint(planned(shop, skip_days=0)), "A bun")
        launch.launch(venue=shop.venue, options=options, spec=asked, user=shop.owner)
    first, second = Campaign.objects.filter(venue=shop.venue)
    assert invited(first) == invited(second)


def test_days_run_from_midnight_to_midnight_at_the_venue(shop):
    day, zone = launch.today_at(shop.venue) + timedelta(days=3), zone_of(shop.venue)
    campaign = counted(launched(shop, starts_on=day, ends_on=day))
    assert (campaign.starts_on, campaign.ends_on, campaign.stage) == (day, day, "scheduled")
    assert {moment.astimezone(zone).time() for moment in (campaign.opens_at, campaign.closes_at)} == {time.min}


def test_bad_launches_are_refused(shop, api):
    good, client = {"plan": launch.fingerprint(planned(shop, k=4)), "offer": "A bun"}, api(shop.owner)
    for bad in (
        {"starts_on": "2001-01-01"},
        {"starts_on": "9999-12-31"},
        {"ends_on": "9999-12-31"},
        {"ends_on": "0001-01-01"},
        {"cap": 0},
        {"cap": 10**30},
        {"offer": " "},
        {"offer": "a\0"},
        {"hold_back": True},
    ):
        assert client.post(f"/api/v1/venues/{shop.venue.pk}/launch/?k=4", good | bad).status_code == 400, bad


@pytest.mark.parametrize("bad", [{"offer": " "}, {"cap": "0"}, {"starts_on": "soon"}, {"ends_on": "2001-01-01"}])
def test_the_launch_form_gets_each_error_at_its_field(shop, visit, bad):
    good = {"plan": launch.fingerprint(planned(shop)), "offer": "A bun"}
    reply = visit(shop.owner).post(f"/venues/{shop.venue.pk}/launch/", good | bad, HTTP_X_FORM_SCRIPT="1")
    assert (reply.status_code, reply.json()["fields"].keys()) == (400, bad.keys())


def test_people_who_had_an_offer_rest_for_a_while(shop):
    campaign = launched(shop)
    assert not keys(planned(shop)) & invited(campaign)
    assert planner.offered_lately(shop.venue, 0) == set()
    aged(campaign, 45)
    assert planner.offered_lately(shop.venue, 30) == invited(campaign)
    assert planner.offered_lately(shop.venue, 10) == set()


def test_people_held_back_get_no_code_and_stay_out_of_other_plans(shop):
    plan, campaign = planned(shop, k=20), launched(shop, k=20, hold_back=True)
    held_back = keys(plan) - invited(campaign)
    assert len(held_back) == campaign.held_back > 0
    assert planner.held_back(shop.venue) == held_back
    assert campaign.expected_friends < plan.expected
    pins = [seed.name for seed in plan.seeds if seed.key in held_back]
    assert not keys(planned(shop, k=20, pin=pins, skip_days=0)) & held_back


def test_a_venue_has_one_control_group_at_a_time(shop):
    first = launched(shop, k=20, hold_back=True)
    with pytest.raises(Refusal, match="one at a time"):
        launched(shop, k=20, hold_back=True)
    assert launched(shop, k=20, hold_back=True, starts_on=first.ends_on + timedelta(days=1)).held_back


def test_finished_campaigns_teach_the_take_up(shop):
    campaign = launched(shop, k=10)
    till.redeem(code=campaign.codes.first(), user=shop.owner)
    assert planner.learned_take_up(shop.venue) == TakeUp(0.5, 0)
    aged(campaign, 31)
    assert planned(shop).take_up == TakeUp(0.3, 10)


def test_a_campaign_that_sold_out_teaches_nothing(shop):
    campaign = launched(shop, cap=1)
    till.redeem(code=campaign.codes.first(), user=shop.owner)
    aged(campaign, 31)
    assert planner.learned_take_up(shop.venue).offers == 0


def test_a_campaign_ended_at_once_teaches_nothing(shop):
    services.end(campaign=launched(shop), user=shop.owner)
    assert planner.learned_take_up(shop.venue).offers == 0


def test_running_campaigns_take_three_queries_however_many(shop, django_assert_num_queries):
    services.end(campaign=launched(shop), user=shop.owner)
    running = [launched(shop) for _ in range(3)]
    with django_assert_num_queries(3):
        listed = list(services.running_campaigns([shop.venue]))
        cards = [render_to_string("campaigns/_running.html", {"campaign": each}) + str(each.venue) for each in listed]
    assert listed == running[::-1]
    assert all("of 4 redeemed" in card for card in cards)


def test_the_launch_page_says_why_nobody_can_be_held_back(shop, visit):
    assert "at least 10 people" in visit(shop.owner).get(f"/venues/{shop.venue.pk}/launch/?k=8").text
