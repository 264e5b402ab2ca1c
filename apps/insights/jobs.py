"""The jobs behind the Customers page. Each takes a `cache_version` only so that it is part of the job's key."""

from apps.datasets.models import Venue
from apps.insights.profiles import CustomerProfile, build_profile
from apps.insights.prospects import Prospects, find_prospects
from apps.jobs.kinds import job_kind
from apps.jobs.models import Job, Outcome, Queue
from locpromo.progress import Progress


@job_kind(Queue.QUICK, routine=True)
def profile(job: Job, progress: Progress, venue_key: int, cache_version: list) -> Outcome[CustomerProfile]:
    """Work out a venue's customer profile."""
    venue = Venue.objects.get(dataset=job.dataset, pk=venue_key)
    return Outcome(f"Described the customers of {venue}.", details=build_profile(venue))


@job_kind(Queue.QUICK, routine=True)
def prospects(job: Job, progress: Progress, venue_key: int, cache_version: list) -> Outcome[Prospects]:
    """Map a venue's likeliest new customers."""
    venue = Venue.objects.get(dataset=job.dataset, pk=venue_key)
    return Outcome(f"Found new customers for {venue}.", details=find_prospects(venue))
