"""Asking for a venue, deciding and withdrawing: also twice, and from pages that are out of date."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.utils.html import escape

from apps.accounts.services import add_user
from apps.audit.models import Action, Event
from apps.datasets.models import Venue
from apps.datasets.services import add_tables
from apps.venues import claims
from apps.venues.models import Claim
from locpromo.errors import Refusal
from tests.towns import tables

PIN = {"name": "Soon", "lat": 39.7, "lon": -105.01, "categories": ["Bar"], "note": "In May"}


@pytest.fixture
def venue(name):
    dataset, _ = add_tables(name=name, tables=tables(venues=[("1", 39.7, -105.0, "Nook", ["Bar"])]))
    yield Venue.objects.get(dataset=dataset)
    dataset.claims.all().delete()


@pytest.fixture
def owner(name):
    return add_user(username=f"owner-of-{name}", role="owner")


@pytest.fixture
def claim(owner, venue):
    return claims.ask_for(owner=owner, venue=venue)


def button(client, page, action):
    """Open a page now. What is returned sends one of its forms later."""
    form = re.search(f'action="{action}".*?</form>', client.get(page).text, re.DOTALL)[0]
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
    hidden.pop("csrfmiddlewaretoken")
    return lambda **pressed: client.post(action, hidden | pressed, follow=True).text


def withdraw_button(client, claim):
    return button(client, "/", f"/requests/{claim.pk}/withdraw/")


def decide_button(client, claim):
    return button(client, "/requests/", f"/requests/{claim.pk}/decide/")


def status_of(claim):
    return Claim.objects.get(pk=claim.pk).status


def log_of(venue):
    events = Event.objects.filter(action=Action.OWNERSHIP, subject=venue.dataset.name).order_by("pk")
    return [(event.actor, event.detail) for event in events]


@pytest.mark.quick
def test_a_venue_is_an_owners_only_while_an_admin_approves(api, visit, cast, owner, venue, claim):
    page = f"/venues/{venue.pk}/campaigns/"
    statuses = [visit(owner).get(page).status_code]
    for decision in ("approve", "decline"):
        api(cast.admin).post(f"/api/v1/claims/{claim.pk}/{decision}/")
        statuses.append(visit(owner).get(page).status_code)
    assert statuses == [404, 200, 404]


@pytest.mark.quick
def test_withdraw_after_the_approval_takes_nothing_away(visit, api, owner, claim):
    withdraw = withdraw_button(visit(owner), claim)
    claims.decide(claim=claim, approve=True)
    assert "Approved meanwhile" in withdraw()
    assert "Approved meanwhile" in api(owner).delete(f"/api/v1/claims/{claim.pk}/?status=pending").text
    assert status_of(claim) == "approved"


@pytest.mark.quick
def test_dismiss_removes_only_the_refusal_that_was_shown(visit, owner, venue, claim):
    claims.decide(claim=claim, approve=False)
    dismiss = withdraw_button(visit(owner), claim)
    claims.ask_for(owner=owner, venue=venue)
    assert "Asked for again meanwhile" in dismiss()
    claims.decide(claim=claim, approve=False)
    dismiss()
    assert not owner.claims.exists()


@pytest.mark.quick
def test_a_withdrawn_request_says_so_to_both_sides(visit, cast, owner, claim):
    withdraw, decide = withdraw_button(visit(owner), claim), decide_button(visit(cast.admin), claim)
    assert "You withdrew your request for Nook" in withdraw()
    assert "withdrawn meanwhile" in withdraw() and "withdrawn meanwhile" in decide(approve="")


@pytest.mark.parametrize(("first", "second"), [({"approve": ""}, {}), ({}, {"approve": ""})])
@pytest.mark.quick
def test_an_old_requests_page_neither_overturns_nor_repeats_a_decision(visit, cast, venue, claim, first, second):
    decide, status = decide_button(visit(cast.admin), claim), "approved" if first else "declined"
    decide(**first)
    assert f"{status.capitalize()} meanwhile" in decide(**second)
    assert f"was already {status}" in decide(**first)
    assert status_of(claim) == status
    assert [detail for actor, detail in log_of(venue) if actor == "the-admin"] == [
        f"The request of {claim} was {status}."
    ]


@pytest.mark.quick
def test_an_admin_hears_that_the_venue_got_another_owner_meanwhile(visit, cast, venue, claim):
    decide = decide_button(visit(cast.admin), claim)
    claims.decide(claim=claims.ask_for(owner=cast.rival, venue=venue), approve=True)
    assert "given to the-rival meanwhile" in decide(approve="")
    assert "is approved" in decide_button(visit(cast.admin), claim)(approve="")


@pytest.mark.quick
def test_asking_again_for_ones_own_venue_says_so(visit, owner, venue, claim):
    claims.decide(claim=claim, approve=True)
    page = visit(owner).post(f"/directory/{venue.dataset.name}/ask/", {"venue_id": "1"}, follow=True).text
    assert "Nook is yours already" in page and "once an admin approves" not in page


@pytest.mark.quick
def test_every_change_of_ownership_is_in_the_audit_log(api, cast, owner, venue, claim):
    for decision in ("approve", "decline", "approve"):
        api(cast.admin).post(f"/api/v1/claims/{claim.pk}/{decision}/")
    assert api(owner).delete(f"/api/v1/claims/{claim.pk}/").status_code == 204
    assert log_of(venue) == [
        (owner.username, f"{owner} asked for Nook."),
        ("the-admin", f"The request of {owner} for Nook was approved."),
        ("the-admin", f"Nook was taken away from {owner}."),
        ("the-admin", f"The request of {owner} for Nook was approved."),
        (owner.username, f"The approved request of {owner} for Nook was withdrawn, so the venue is no longer theirs."),
    ]


def test_pins_sent_at_the_same_moment_make_one_request(owner, venue):
    dataset, together = venue.dataset, Barrier(4)

    def drop(_):
        try:
            together.wait()
            return claims.drop_pin(owner=owner, dataset=dataset, **PIN).pk
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(drop, range(4)))) == 1


@pytest.mark.quick
def test_a_pin_sent_again_at_any_stage_makes_one_venue(api, visit, owner, venue):
    name = venue.dataset.name

    def send_again():
        visit(owner).post(f"/directory/{name}/pin/", PIN)
        api(owner).post("/api/v1/claims/", {"dataset": name, "pin": PIN})
        return owner.claims.get()

    for approve in (False, True, False, True):
        claims.decide(claim=send_again(), approve=approve)
    claims.withdraw(claim=send_again(), user=owner)
    claims.decide(claim=send_again(), approve=True)
    assert Venue.objects.filter(dataset=venue.dataset, name="Soon").count() == 1
    claims.drop_pin(owner=owner, dataset=venue.dataset, **PIN | {"lat": 39.71})  # another branch
    assert owner.claims.count() == 2


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"name": " "}, "name", "Give the venue's name."),
        ({"lat": ""}, "lat", "Tap the map, or type the latitude."),
        ({"lon": "nan"}, "lon", "A longitude is a number from -180 to 180."),
        ({"lat": 0, "lon": 0}, "lat", "Move the pin to where the venue is."),
        ({"lat": 39.7001}, "__all__", "Soon at this place is yours already."),
    ],
)
@pytest.mark.quick
def test_a_pins_errors_stand_at_their_fields_and_nothing_typed_is_lost(visit, owner, venue, change, field, words):
    claims.decide(claim=claims.drop_pin(owner=owner, dataset=venue.dataset, **PIN), approve=True)
    reply = visit(owner).post(f"/directory/{venue.dataset.name}/pin/", PIN | change)
    assert reply.context["form"].errors[field][0].startswith(words) and escape(words) in reply.text
    assert "In May</textarea>" in reply.text and 'value="Bar" selected' in reply.text


@pytest.mark.quick
@pytest.mark.parametrize("lat", [39.7001, 38.7])
def test_a_corrected_pin_replaces_the_waiting_one_and_cannot_be_approved_unseen(visit, owner, venue, lat):
    first = claims.drop_pin(owner=owner, dataset=venue.dataset, **PIN)
    page = visit(owner).post(f"/directory/{venue.dataset.name}/pin/", PIN | {"lat": lat}, follow=True).text
    assert "replaces your earlier one" in page and owner.claims.get().location.y == lat
    with pytest.raises(Refusal, match="withdrawn meanwhile"):
        claims.decide(claim=first, approve=True)
