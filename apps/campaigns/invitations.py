"""Getting codes to people: the operator's list, the owner's cards, and friends' codes."""

from dataclasses import dataclass
from typing import Any

import segno
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.crypto import salted_hmac

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns import till
from apps.campaigns.models import Campaign, Code, Invitation, Stage
from apps.datasets.models import Person
from apps.venues.pseudonyms import pseudonyms_of
from locpromo.errors import Refusal
from locpromo.web import rates

MAX_CODES_PER_LINK = 50


@dataclass(frozen=True, order=True)
class Invitee:
    """An invited person's code and links, as on their card or their row of the download."""

    name: str  # a pseudonym, or in the operator's export the user's own id
    code: str
    offer_url: str
    share_url: str
    redeemed: bool
    friends_came: int

    @property
    def qr(self) -> str:
        return qr_image(self.offer_url)


def qr_image(url: str) -> str:
    """Draw an address as a QR code, in a data URI."""
    # Any mask scans. Trying all eight would make a sheet of cards several times slower.
    return segno.make(url, error="m", mask=2).svg_data_uri(border=4, light="#fff", omitsize=True)


def cards(campaign: Campaign) -> list[Invitee]:
    """List the invited under pseudonyms, less whoever has opted out or been erased since the launch."""
    codes = _codes_to_hand_out(campaign)
    names = pseudonyms_of(campaign.venue, codes)
    return sorted(_invitee(names[key], code, code.offer_url) for key, code in codes.items())


def export(*, campaign: Campaign, user: User) -> list[Invitee]:
    """List the same people under real ids and with personal links, for the operator's messaging."""
    codes = _codes_to_hand_out(campaign)
    people = Person.objects.visible_to(user).filter(dataset=campaign.dataset_id, pk__in=codes)
    detail = f"Codes of campaign {campaign.pk}, {campaign.venue}."
    record(Action.EXPORT, by=user, subject=campaign.dataset, detail=detail)
    ids = people.values_list("pk", "external_id")
    return sorted(_invitee(user_id, codes[key], codes[key].personal_url) for key, user_id in ids)


def own_codes(campaign: Campaign) -> QuerySet[Any]:
    """Select each invited person's code, with `friends`: how many came through their link."""
    used = Q(invitation__codes__for_friend=True, invitation__codes__redeemed_at__isnull=False)
    codes = campaign.codes.filter(for_friend=False).select_related("invitation")
    return codes.annotate(friends=Count("invitation__codes", filter=used))


def _codes_to_hand_out(campaign: Campaign) -> dict[int, Code]:
    """Map each person who may still be sent their code to it, by key."""
    codes = {code.invitation.person_id: code for code in own_codes(campaign).filter(withdrawn=False)}
    willing = Person.objects.filter(dataset=campaign.dataset_id, pk__in=codes, opted_out=False)
    return {key: codes[key] for key in willing.values_list("pk", flat=True)}


def _invitee(name: str, code: Any, offer_url: str) -> Invitee:
    return Invitee(name, str(code), offer_url, code.invitation.share_url, bool(code.redeemed_at), code.friends)


def code_of_browser(campaign: Campaign, cookie: str) -> Code | None:
    """Find the code that a friend's browser has taken, from any seed's link."""
    return campaign.codes.filter(browser=_browser(campaign, cookie)).first()


def why_no_friend_code(invitation: Invitation) -> str:
    """Say why a seed's link gives out no code. It is blank if it does, as it may before the first day."""
    if invitation.campaign.stage != Stage.SCHEDULED and (reason := till.why_closed(invitation.campaign)):
        return reason
    if invitation.codes.filter(withdrawn=True).exists():
        return "This link no longer gives out codes."
    if invitation.codes.filter(for_friend=True).count() >= MAX_CODES_PER_LINK:
        return "This link has given out all of its codes."
    return ""


@transaction.atomic
def give_friend_a_code(*, invitation: Invitation, cookie: str, address: str) -> Code:
    """Make a friend's code from a seed's link. A browser gets one for each campaign, so a second tap finds it again."""
    campaign = invitation.campaign = Campaign.objects.select_for_update().get(pk=invitation.campaign_id)
    if code := code_of_browser(campaign, cookie):
        return code
    if reason := why_no_friend_code(invitation):
        raise Refusal(reason)
    # A new code is as scarce as a guess, and is counted apart, so that one visitor cannot empty a link at once.
    rates.spend("wrong codes", f"codes of link {invitation.pk} for {address}")
    return invitation.codes.create(campaign=campaign, for_friend=True, browser=_browser(campaign, cookie))


def _browser(campaign: Campaign, cookie: str) -> str:
    return salted_hmac("friend's browser", f"{campaign.pk} {cookie}", algorithm="sha256").hexdigest()
