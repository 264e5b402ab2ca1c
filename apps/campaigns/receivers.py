"""What campaigns do when `datasets` opts a person out, or is about to delete a data set."""

from typing import Any

from django.conf import settings
from django.dispatch import receiver
from django.utils import timezone

from apps.campaigns.models import Campaign, Code
from apps.datasets.extensions import DeletionVeto, deletion_checks
from apps.datasets.models import Dataset
from apps.datasets.signals import opt_out_changed
from locpromo.errors import Link, Refusal


@receiver(opt_out_changed)
def withdraw_coming_offers(person_keys: list[int], opted_out: bool, **kwargs: Any) -> None:
    """Withdraw the people's codes in campaigns that have not started, or give them back. A running offer stays good."""
    coming = Code.objects.filter(campaign__opens_at__gt=timezone.now(), for_friend=False)
    coming.filter(invitation__person__in=person_keys).update(withdrawn=opted_out)


def veto_while_codes_are_good(dataset: Dataset) -> DeletionVeto | None:
    """Object to deleting a data set while people hold codes that they can still use. Nobody holds the demo's."""
    campaigns = Campaign.objects.filter(dataset=dataset, closes_at__gt=timezone.now(), generated=False)
    if not (campaign := campaigns.first()):
        return None
    refusal = Refusal(
        f"The campaign “{campaign}” at {campaign.venue} has not ended, and its codes would stop working."
        f" End it at {settings.PUBLIC_URL}{campaign.get_absolute_url()}, and then delete the data set.",
        next_step=Link("Open the campaign", campaign.get_absolute_url()),
    )
    return DeletionVeto(refusal, campaigns.prefetch_related("venue"), "campaigns/_open.html")


deletion_checks.append(veto_while_codes_are_good)
