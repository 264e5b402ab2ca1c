"""Redeeming codes. Every change locks its campaign's row first, so tills take turns."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns.codes import as_meant
from apps.campaigns.models import UNDO_WITHIN, Campaign, Code, Stage
from locpromo.errors import Refusal
from locpromo.web import rates

Found = TypeVar("Found")


class WrongCode(Refusal):
    def __init__(self) -> None:
        super().__init__("That is not one of your codes. Check it, and try again.")


def guess(who: str, look: Callable[[], Found | None]) -> Found | None:
    """Only misses count. Past the limit nothing is looked up, or a right guess would still show."""
    rates.spend("wrong codes", who, 0)
    if (found := look()) is None:
        rates.spend("wrong codes", who)
    return found


def find(user: User, typed: str) -> Code:
    """Another owner's code is a wrong one."""
    codes = Code.objects.visible_to(user).filter(text=as_meant(typed)).select_related("campaign")
    if code := guess(f"account {user.pk}", codes.first):
        return code
    raise WrongCode


def obstacle(campaign: Campaign) -> str:
    """Why none of its codes can be redeemed now, or nothing."""
    if campaign.stage == Stage.SCHEDULED:
        return f"This offer starts on {campaign.starts_on.day} {campaign.starts_on:%b %Y}."
    if campaign.stage == Stage.FINISHED:
        return "This offer has ended."
    if campaign.codes.exclude(redeemed_at=None).count() >= campaign.cap:
        return "This offer has run out: it has been redeemed as many times as it may be."
    return ""


def objection(code: Code) -> str:
    """Why it cannot be redeemed now, or nothing."""
    if code.redeemed_at:
        return f"This code was already redeemed, {_when(code.redeemed_at)}."
    if code.withdrawn:
        return "This code was withdrawn before the offer started."
    return obstacle(code.campaign)


@transaction.atomic
def redeem(*, code: Code) -> Code:
    code = _locked(code)
    if reason := objection(code):
        raise Refusal(reason)
    code.redeemed_at = timezone.now()
    code.save(update_fields=["redeemed_at"])
    return code


@transaction.atomic
def undo(*, code: Code, user: User, redeemed_at: datetime | None = None) -> Code:
    """Take back a code's redemption: with `redeemed_at`, only the one made then. Undoing twice changes nothing."""
    code = _locked(code)
    if code.redeemed_at is None:
        return code
    if redeemed_at not in (None, code.redeemed_at):
        raise Refusal(f"That was undone already, and the code was redeemed again {_when(code.redeemed_at)}.")
    if not code.can_undo:
        raise Refusal("A redemption can be undone only within 24 hours.")
    code.redeemed_at = None
    code.save(update_fields=["redeemed_at"])
    record(
        Action.CAMPAIGN,
        by=user,
        subject=code.campaign.venue,
        detail=f"Undid a redemption of campaign {code.campaign_id}.",
    )
    return code


def latest(user: User) -> QuerySet[Code]:
    used = Code.objects.visible_to(user).filter(redeemed_at__gt=timezone.now() - UNDO_WITHIN)
    return used.select_related("campaign").order_by("-redeemed_at")[:8]


def _locked(code: Code) -> Code:
    """The code as it stands once this till has its turn."""
    campaign = Campaign.objects.select_for_update().filter(pk=code.campaign_id).first()
    if campaign is None:
        raise WrongCode
    return campaign.codes.get(pk=code.pk)


def _when(moment: datetime) -> str:
    words = naturaltime(moment)
    return "just now" if words.endswith("now") else words
