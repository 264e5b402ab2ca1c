"""What an opt-out does to campaigns that are launched already."""

from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from apps.campaigns.models import Code
from apps.datasets.signals import opt_out_changed


@receiver(opt_out_changed)
def withdraw_coming_offers(person_keys: list[int], opted_out: bool, **kwargs: Any) -> None:
    """Withdraw the people's codes in campaigns that have not started, or give them back. A running offer stays good."""
    coming = Code.objects.filter(campaign__opens_at__gt=timezone.now(), for_friend=False)
    coming.filter(invitation__person__in=person_keys).update(withdrawn=opted_out)
