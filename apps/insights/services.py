"""Asking for a venue's figures. Equal requests share one job, whose result serves until the data or the code changes.

Both functions raise `StillWorking` if the worker has not finished within `patience` seconds.
"""

from django.db.models import Max

from apps.accounts.models import User
from apps.datasets.models import Venue
from apps.datasets.tombstones import erased_numbers
from apps.insights import jobs, selectors
from apps.insights.profiles import CustomerProfile
from apps.insights.prospects import Prospects
from apps.jobs.kinds import Details, JobKind
from apps.jobs.waiting import submit_and_wait
from apps.training.serving import run_to_serve


def profile_of(*, venue: Venue, user: User, patience: float | None = None) -> CustomerProfile:
    """Get a venue's customer profile."""
    return _result(jobs.profile, venue, user, patience)


def prospects_of(*, venue: Venue, user: User, patience: float | None = None) -> Prospects:
    """Get the map of a venue's likeliest new customers, or raise `NotTrained`."""
    return _result(jobs.prospects, venue, user, patience, run_to_serve(venue.dataset).pk)


def _result(kind: JobKind[Details], venue: Venue, user: User, patience: float | None, run: int = 0) -> Details:
    dataset = venue.dataset
    # The summary's version follows imports at once, and a stream of live batches every few minutes.
    data = [dataset.summary_version, str(selectors.days_covered(dataset)[1]), len(erased_numbers(dataset))]
    # A correction counts at once, since it may show a place that a result names to be a home.
    corrected = Venue.objects.filter(dataset=dataset, corrected_in__isnull=False).aggregate(latest=Max("corrected_in"))
    parameters = {"venue_key": venue.pk, "cache_version": [*data, corrected["latest"], run]}
    title = f"Describe the customers of {venue}"
    return kind.outcome_of(submit_and_wait(kind, parameters, patience, title=title, user=user, dataset=dataset)).details
