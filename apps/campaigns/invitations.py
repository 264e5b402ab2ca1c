"""Getting codes to people: the operator's list, the owner's cards, and friends' codes."""

from collections.abc import Iterable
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
from apps.venues.aliases import aliases_of
from locpromo.errors import Refusal
from locpromo.web import rates

FRIENDS_PER_SEED = 50


@dataclass(frozen=True)
class Invited:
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
    # Any mask scans. Trying all eight would make a sheet of cards several times slower.
    return segno.make(url, error="m", mask=2).svg_data_uri(border=4, light="#fff", omitsize=True)


def cards(campaign: Campaign) -> list[Invited]:
    """List the invited under pseudonyms, less whoever has opted out or been erased since the launch."""
    codes = _codes_to_hand_out(campaign)
    names = aliases_of(campaign.venue, codes)
    return _by_name(_invited(names[key], code, code.offer_url) for key, code in codes.items())


def export(*, campaign: Campaign, user: User) -> list[Invited]:
    """List the same people under real ids and with personal links, for the operator's messaging."""
    codes = _codes_to_hand_out(campaign)
    people = Person.objects.visible_to(user).filter(dataset=campaign.dataset_id, pk__in=codes)
    record(
        Action.EXPORT, by=user, subject=campaign.dataset, detail=f"Codes of campaign {campaign.pk}, {campaign.venue}."
    )
    ids = people.values_list("pk", "external_id")
    return _by_name(_invited(user_id, codes[key], codes[key].personal_url) for key, user_id in ids)


def own_codes(campaign: Campaign) -> QuerySet[Any]:
    """Each invited person's code, with `friends`: how many came through their link."""
    used = Q(invitation__codes__for_friend=True, invitation__codes__redeemed_at__isnull=False)
    codes = campaign.codes.filter(for_friend=False).select_related("invitation")
    return codes.annotate(friends=Count("invitation__codes", filter=used))


def _codes_to_hand_out(campaign: Campaign) -> dict[int, Code]:
    """By the person's key."""
    codes = {code.invitation.person_id: code for code in own_codes(campaign).filter(withdrawn=False)}
    willing = Person.objects.filter(dataset=campaign.dataset_id, pk__in=codes, opted_out=False)
    return {key: codes[key] for key in willing.values_list("pk", flat=True)}


def _invited(name: str, code: Any, offer_url: str) -> Invited:
    return Invited(name, str(code), offer_url, code.invitation.share_url, bool(code.redeemed_at), code.friends)


def _by_name(invited: Iterable[Invited]) -> list[Invited]:
    return sorted(invited, key=lambda each: each.name)


def friends_code(campaign: Campaign, cookie: str) -> Code | None:
    """The code that this browser has taken, from any seed's link."""
    return campaign.codes.filter(browser=_browser(campaign, cookie)).first()


def closed_to_friends(invitation: Invitation) -> str:
    """Why the link gives out no code, or nothing. It does so before the first day."""
    if invitation.campaign.stage != Stage.SCHEDULED and (reason := till.obstacle(invitation.campaign)):
        return reason
    if invitation.codes.filter(withdrawn=True).exists():
        return "This link no longer gives out codes."
    if invitation.codes.filter(for_friend=True).count() >= FRIENDS_PER_SEED:
        return "This link has given out all of its codes."
    return ""


@transaction.atomic
def give_friend_a_code(*, invitation: Invitation, cookie: str, address: str) -> Code:
    """One for each browser and campaign, so a second tap finds the first one's code."""
    campaign = invitation.campaign = Campaign.objects.select_for_update().get(pk=invitation.campaign_id)
    if code := friends_code(campaign, cookie):
        return code
    if reason := closed_to_friends(invitation):
        raise Refusal(reason)
    # A new code is as scarce as a guess, and is counted apart, so that one visitor cannot empty a link at once.
    rates.spend("wrong codes", f"codes of link {invitation.pk} for {address}")
    return invitation.codes.create(campaign=campaign, for_friend=True, browser=_browser(campaign, cookie))


def _browser(campaign: Campaign, cookie: str) -> str:
    return salted_hmac("friend's browser", f"{campaign.pk} {cookie}", algorithm="sha256").hexdigest()
