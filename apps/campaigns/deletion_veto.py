from django.conf import settings
from django.utils import timezone

from apps.campaigns.models import Campaign
from apps.datasets.extensions import DeletionVeto, deletion_checks
from apps.datasets.models import Dataset
from locpromo.errors import Link, Refusal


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
