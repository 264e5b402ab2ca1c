import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.audit.models import Event
from apps.campaigns import codes, invitations, services, till
from apps.campaigns.launch import today_at
from apps.campaigns.models import Code
from apps.datasets.models import Venue
from locpromo.errors import Refusal
from tests.campaigns import HOSTILE, counted, launched, planned

pytestmark = pytest.mark.quick


def take_a_code(browser, invitation):
    browser.get(f"/f/{invitation.link}/")
    return browser.post(f"/f/{invitation.link}/")


@pytest.mark.parametrize(
    "typed",
    [" 0125a-68vxy ", "oIzsA gbuxy", "Q l 2 5 a–68vxy", "http://x/o/0125A68VXY/", "http://x/redeem/?code=0125A68VXY"],
)
def test_typing_is_forgiven(typed):
    assert codes.normalise_code(typed) == "0125A68VXY"


def test_no_character_of_a_code_is_taken_for_another():
    assert codes.normalise_code(codes.ALPHABET) == codes.ALPHABET


def test_a_code_is_redeemed_once_and_again_after_undoing(shop, api):
    typed, client = {"code": str(launched(shop).codes.first()).lower()}, api(shop.owner)
    assert client.post("/api/v1/codes/check/", typed).json()["objection"] == ""
    redeemed = client.post("/api/v1/codes/redeem/", typed).json()
    assert (bool(redeemed["redeemed_at"]), redeemed["objection"]) == (True, "")
    assert "already redeemed" in client.post("/api/v1/codes/redeem/", typed).json()["detail"]
    assert client.post("/api/v1/codes/undo/", typed).json()["redeemed_at"] is None
    assert client.post("/api/v1/codes/redeem/", typed).status_code == 200


def test_a_code_keeps_who_redeemed_it_until_that_is_undone(shop, cast, api, visit):
    at_till, by_api = launched(shop).codes.all()[:2]
    visit(shop.owner).post("/redeem/", {"code": at_till.text})
    api(cast.analyst).post("/api/v1/codes/redeem/", {"code": by_api.text})
    assert [Code.objects.get(pk=code.pk).redeemed_by for code in (at_till, by_api)] == [shop.owner, cast.analyst]
    till.undo(code=at_till, user=cast.admin)
    assert Code.objects.get(pk=at_till.pk).redeemed_by is None


@pytest.mark.parametrize(("typed", "words"), [("WRONG", "not one of your codes"), (" ", "Fill this in")])
def test_a_wrong_code_stays_in_its_field_with_the_reason(shop, visit, typed, words):
    reply = visit(shop.owner).post("/redeem/", {"code": typed})
    assert reply.status_code == 400
    assert words in reply.context["form"].errors["code"][0]
    assert words in reply.text
    assert f'value="{typed}"' in reply.text


def test_an_old_redemption_cannot_be_undone(shop):
    campaign = launched(shop)
    campaign.codes.update(redeemed_at=timezone.now() - timedelta(hours=25))
    with pytest.raises(Refusal, match="24 hours"):
        till.undo(code=campaign.codes.first(), user=shop.owner)


def test_an_old_screen_undoes_only_the_redemption_that_it_shows(shop, visit):
    first = till.redeem(code=launched(shop).codes.first(), user=shop.owner)
    old_screen = {"code": first.text, "undo": "", "redeemed_at": first.redeemed_at.isoformat()}
    assert first.redeemed_at.isoformat() in visit(shop.owner).get("/redeem/").text
    assert "Undone." in visit(shop.owner).post("/redeem/", old_screen, follow=True).text
    assert "undone already" in visit(shop.owner).post("/redeem/", old_screen, follow=True).text
    second = till.redeem(code=first, user=shop.owner)
    assert "redeemed again" in visit(shop.owner).post("/redeem/", old_screen).text
    assert Code.objects.get(pk=first.pk).redeemed_at == second.redeemed_at


def test_undoing_after_the_end_does_not_promise_the_code_back(shop, visit):
    code = till.redeem(code=launched(shop).codes.first(), user=shop.owner)
    services.end(campaign=code.campaign, user=shop.owner)
    asked = {"code": code.text, "undo": "", "redeemed_at": code.redeemed_at.isoformat()}
    page = visit(shop.owner).post("/redeem/", asked, follow=True).text
    assert "Undone. This offer has ended." in page
    assert "used again" not in page


def test_an_invited_person_who_opens_a_shared_link_gets_their_own_code(shop, passer_by):
    campaign, invited = launched(shop), passer_by()
    own = campaign.codes.first()
    invited.get(own.personal_url)
    for invitation in campaign.invitations.all():
        assert take_a_code(invited, invitation).url == f"/o/{own.text}/"
    assert counted(campaign).friend_codes == 0


def test_a_campaigns_page_accounts_for_every_redemption(shop, visit):
    campaign = launched(shop, k=12, cap=100)
    for number, invitation in enumerate(campaign.invitations.all()):
        if number % 2:
            till.redeem(code=invitation.codes.get(), user=shop.owner)
        till.redeem(code=invitation.codes.create(campaign=campaign, for_friend=True), user=shop.owner)
    services.forget_person(invitation.person_id)
    rows = visit(shop.owner).get(campaign.get_absolute_url()).context["who_came"]
    assert (len(rows), sum(row.redeemed for row in rows), sum(row.friends_came for row in rows)) == (12, 6, 12)


def test_qr_codes_show_only_where_a_phone_can_use_them(shop, visit, passer_by, settings):
    campaign = launched(shop, cap=1)
    first, second = campaign.codes.all()[:2]

    def qr_codes():
        pages = visit(shop.owner).get(f"/campaigns/{campaign.pk}/cards/"), passer_by().get(f"/o/{second.text}/")
        return [page.text.count('alt="QR code') for page in pages]

    assert qr_codes() == [0, 0]
    settings.PUBLIC_URL = "https://offers.example"
    assert qr_codes() == [4, 1]
    till.redeem(code=first, user=shop.owner)
    assert qr_codes()[1] == 0
    services.end(campaign=campaign, user=shop.owner)
    assert qr_codes() == [0, 0]


def test_codes_work_only_between_the_dates(shop, api):
    early, ended = launched(shop, starts_on=today_at(shop.venue) + timedelta(days=2)), launched(shop)
    assert api(shop.owner).post(f"/api/v1/campaigns/{ended.pk}/end/").json()["stage"] == "finished"
    for campaign, reason in ((early, "starts on"), (ended, "has ended")):
        with pytest.raises(Refusal, match=reason):
            till.redeem(code=campaign.codes.first(), user=shop.owner)


def test_another_owners_code_is_a_wrong_one(shop, cast, api):
    real, client = launched(shop).codes.first(), api(cast.rival)
    for action in ("check", "redeem", "undo"):
        theirs, wrong = (client.post(f"/api/v1/codes/{action}/", {"code": code}) for code in (real.text, "X" * 10))
        assert (theirs.status_code, theirs.content) == (400, wrong.content)


def test_each_friend_gets_one_code_credited_to_the_seed(shop, passer_by):
    campaign = launched(shop)
    invitation, other = campaign.invitations.all()[:2]
    ann, bob = passer_by(), passer_by()
    pages = [
        take_a_code(*visit).url for visit in [(ann, invitation), (ann, invitation), (ann, other), (bob, invitation)]
    ]
    assert pages[0] == pages[1] == pages[2] != pages[3]
    for page in pages[2:]:
        till.redeem(code=till.find_code(shop.owner, page), user=shop.owner)
    credits = {card.share_url: card.friends_came for card in invitations.cards(campaign)}
    assert credits[invitation.share_url] == sum(credits.values()) == counted(campaign).friends_came == 2


def test_a_preview_of_the_shared_link_makes_no_code_and_shows_none(shop, passer_by):
    campaign = launched(shop)
    own = campaign.codes.first()
    address = f"/f/{own.invitation.link}/"
    replies = [passer_by().get(address), passer_by().head(address), passer_by().post(address)]
    assert counted(campaign).friend_codes == 0
    assert all(own.text[:5] not in reply.text for reply in replies)


def test_public_pages_are_not_indexed_or_cached_and_name_nobody(shop, passer_by):
    plan, code = planned(shop, k=4), launched(shop).codes.first()
    for address in (code.offer_url, code.invitation.share_url, "/o/wrong/"):
        reply = passer_by().get(address)
        assert (reply["Referrer-Policy"], reply["X-Robots-Tag"]) == ("no-referrer", "noindex, nofollow")
        assert "no-store" in reply["Cache-Control"]
        assert not any(seed.name in reply.text or str(seed.key) in reply.text for seed in plan.seeds)


def test_staff_who_scan_a_card_land_at_the_till_and_redeem_nothing_yet(shop, cast, visit):
    campaign = launched(shop)
    address = campaign.codes.first().offer_url
    assert "This code is good" in visit(shop.owner).get(address, follow=True).text
    assert visit(cast.rival).get(address).status_code == 200
    assert counted(campaign).used == 0


def test_only_the_operator_gets_real_ids_and_that_is_logged(shop, cast, api, visit):
    campaign = launched(shop)
    ids = {invitation.person.external_id for invitation in campaign.invitations.all()}
    addresses = f"/api/v1/campaigns/{campaign.pk}/codes/", f"/campaigns/{campaign.pk}/codes.csv"
    assert [visit(shop.owner).get(address).status_code for address in addresses] == [403, 403]
    cards = api(shop.owner).get(f"/api/v1/campaigns/{campaign.pk}/cards/").json()
    assert len(cards) == 4
    assert not ids & {value for card in cards for value in card.values()}
    assert {row["user_id"] for row in api(cast.analyst).get(addresses[0]).json()} == ids
    assert Event.objects.filter(action="export", detail__startswith=f"Codes of campaign {campaign.pk},").count() == 1


def test_hostile_texts_stay_text_in_the_csv(shop, cast, visit):
    Venue.objects.filter(pk=shop.venue.pk).update(name=HOSTILE)
    reply = visit(cast.analyst).get(f"/campaigns/{launched(shop, offer=HOSTILE).pk}/codes.csv")
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert [(row["venue"], row["offer"]) for row in rows] == [(f"'{HOSTILE}",) * 2] * 4


def test_forgetting_a_person_leaves_no_trace_and_the_same_totals(shop, passer_by):
    campaign = launched(shop, k=20, hold_back=True)
    code = till.redeem(code=campaign.codes.first(), user=shop.owner)
    invitation = code.invitation
    friends_page = take_a_code(passer_by(), invitation).url
    held_back, friend = (
        campaign.assignments.filter(held_back=True).last().seeds[0],
        campaign.assignments.last().people[-1],
    )
    before, gone = counted(campaign), {invitation.person_id, held_back, friend}
    for key in gone:
        services.forget_person(key)
    kept = {key for circle in campaign.assignments.all() for key in circle.seeds + circle.people}
    assert not gone & (kept | set(campaign.invitations.values_list("person", flat=True)))
    assert [passer_by().get(url).status_code for url in (code.offer_url, invitation.share_url, friends_page)] == [
        404,
        404,
        200,
    ]
    after = counted(campaign)
    assert (after.invited, after.redeemed, after.held_back) == (before.invited, 1, before.held_back)
    assert len(invitations.cards(campaign)) == before.invited - 1
