from datetime import timedelta

import pytest

from apps.audit.models import Event
from apps.campaigns import invitations, till
from apps.campaigns.launch import today_at
from apps.datasets.models import Person
from apps.datasets.people import set_opted_out
from locpromo.errors import Refusal
from tests.campaigns import aged, counted, launched

pytestmark = pytest.mark.quick


def has_opted_out(code):
    return Person.objects.get(pk=code.invitation.person_id).opted_out


def test_nothing_that_an_owner_can_see_opts_a_person_out(shop, api, passer_by):
    campaign = launched(shop)
    code = campaign.codes.first()
    friends_code = code.invitation.codes.create(campaign=campaign, for_friend=True)
    cards = api(shop.owner).get(f"/api/v1/campaigns/{campaign.pk}/cards/").json()
    guessed = [f"/p/{'0' * 24}/{code.text}/", friends_code.personal_url]
    for address in [card["offer_url"] for card in cards] + guessed:
        assert "Stop these offers" not in passer_by().get(address).text
        assert passer_by().post(address).status_code == 400
    assert not any(map(has_opted_out, campaign.codes.all()))


def test_the_link_that_the_operator_sends_opts_its_person_out_on_the_record(shop, cast, passer_by):
    campaign, person = launched(shop), passer_by()
    sent = invitations.export(campaign=campaign, user=cast.analyst)[0]
    code = till.find_code(shop.owner, sent.offer_url)
    assert "Stop these offers" in person.get(sent.offer_url).text
    person.post(sent.offer_url)
    assert has_opted_out(code)
    assert Event.objects.filter(action="opt-out").first().actor == "The person themselves"
    later = passer_by().get(sent.offer_url).text
    assert "You have opted out" in later
    assert "Stop these offers" not in later
    assert "opted out" not in passer_by().get(code.offer_url).text
    handed_out = invitations.export(campaign=campaign, user=cast.analyst) + invitations.cards(campaign)
    assert sent.code not in [each.code for each in handed_out]
    assert till.redeem(code=code, user=shop.owner).redeemed_at


def test_someone_who_opts_out_before_the_start_has_no_card_and_no_code(shop, visit, passer_by):
    campaign = launched(shop, starts_on=today_at(shop.venue) + timedelta(days=2))
    code = campaign.codes.first()
    set_opted_out(person_key=code.invitation.person_id, opted_out=True)
    cards = visit(shop.owner).get(f"/campaigns/{campaign.pk}/cards/").text
    assert "3 cards" in cards
    assert str(code) not in cards + passer_by().get(code.offer_url).text
    assert counted(campaign).invited == 3
    aged(campaign, 3)
    with pytest.raises(Refusal, match="withdrawn"):
        till.redeem(code=code, user=shop.owner)
    assert "Get my code" not in passer_by().get(code.invitation.share_url).text
