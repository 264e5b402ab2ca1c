from celery import shared_task
from django.db.models.functions import Now

from apps.campaigns import control
from apps.campaigns.models import Campaign


@shared_task
def measure_campaigns() -> None:
    """Measure the campaigns that are due, so that their circles are deleted even if nobody looks at the result."""
    for campaign in Campaign.objects.begun().filter(closes_at__lt=Now(), held_back__gt=0, measurement__isnull=True):
        control.measure(campaign)
