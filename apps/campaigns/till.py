"""Redeeming codes. Every change locks its campaign's row first, so tills take turns."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.formats import date_format
from rest_framework import serializers

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns.codes import normalise_code
from apps.campaigns.models import UNDO_WITHIN, Campaign, Code, Stage
from locpromo.errors import Refusal
from locpromo.web import rates

REDEMPTIONS_LISTED = 8
WRONG_CODE = "That is not one of your codes. Check it, and try again."
Row = TypeVar("Row")


class TypedCodeSerializer(serializers.Serializer):
    code = serializers.CharField(max_length=300, help_text="Case, spaces and look-alike characters do not matter.")


class UndoSerializer(TypedCodeSerializer):
    redeemed_at = serializers.DateTimeField(
        required=False, help_text="As the redemption's reply gave it. A later redemption is then left alone."
    )


def limit_guesses(who: str, look_up: Callable[[], Row | None]) -> Row | None:
    """Look up a code or a link, and count a miss towards `who`'s limit of wrong codes.

    Past the limit it raises `TooOften` without looking, or a right guess would still show.
    """
    rates.spend("wrong codes", who, 0)
    if (row := look_up()) is None:
        rates.spend("wrong codes", who)
    return row


def find_code(user: User, typed: str) -> Code:
    """Find the code that was typed, or refuse. Another owner's code is a wrong one."""
    codes = Code.objects.visible_to(user).filter(text=normalise_code(typed)).select_related("campaign")
    if code := limit_guesses(f"account {user.pk}", codes.first):
        return code
    raise Refusal(WRONG_CODE)


def why_closed(campaign: Campaign) -> str:
    """Say why none of a campaign's codes can be redeemed now. It is blank if they can."""
    if campaign.stage == Stage.SCHEDULED:
        return f"This offer starts on {date_format(campaign.starts_on)}."
    if campaign.stage == Stage.FINISHED:
        return "This offer has ended."
    if campaign.codes.exclude(redeemed_at=None).count() >= campaign.cap:
        return "This offer has run out: it has been redeemed as many times as it may be."
    return ""


def why_not_redeemable(code: Code) -> str:
    """Say why a code cannot be redeemed now. It is blank if it can."""
    if code.redeemed_at:
        return f"This code was already redeemed, {_when(code.redeemed_at)}."
    if code.withdrawn:
        return "This code was withdrawn before the offer started."
    return why_closed(code.campaign)


@transaction.atomic
def redeem(*, code: Code, user: User) -> Code:
    """Mark a code as redeemed by the user, or refuse with the reason."""
    code = _locked(code)
    if reason := why_not_redeemable(code):
        raise Refusal(reason)
    code.redeemed_at, code.redeemed_by = timezone.now(), user
    code.save(update_fields=["redeemed_at", "redeemed_by"])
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
    code.redeemed_at = code.redeemed_by = None
    code.save(update_fields=["redeemed_at", "redeemed_by"])
    campaign = code.campaign
    record(Action.CAMPAIGN, by=user, subject=campaign.venue, detail=f"Undid a redemption of campaign {campaign.pk}.")
    return code


def latest_redemptions(user: User) -> QuerySet[Code]:
    """List the user's latest redeemed codes that can still be undone."""
    used = Code.objects.visible_to(user).filter(redeemed_at__gt=timezone.now() - UNDO_WITHIN)
    return used.select_related("campaign").order_by("-redeemed_at")[:REDEMPTIONS_LISTED]


def _locked(code: Code) -> Code:
    """Lock the code's campaign, and read the code again."""
    campaign = Campaign.objects.select_for_update().filter(pk=code.campaign_id).first()
    if campaign is None:
        raise Refusal(WRONG_CODE)
    return campaign.codes.get(pk=code.pk)


def _when(moment: datetime) -> str:
    words = naturaltime(moment)
    return "just now" if words.endswith("now") else words
