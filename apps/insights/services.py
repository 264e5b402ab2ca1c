"""Asking for a venue's figures. Equal requests share one job, whose result serves until its `cache_version` changes."""

from typing import Any

from django.db.models import Max

from apps.accounts.models import User
from apps.datasets.models import Venue
from apps.datasets.tombstones import erased_numbers
from apps.insights import jobs, reading
from apps.jobs.kinds import JobKind
from apps.jobs.waiting import submit_and_wait
from apps.training.serving import run_to_serve

RESULT_FORMAT = 2  # raise it when a result's fields or words change, so that no stored one is served


def portrait_of(*, venue: Venue, user: User, patience: float | None = None) -> dict[str, Any]:
    return _result(jobs.portrait, venue, user, patience)


def prospects_of(*, venue: Venue, user: User, patience: float | None = None) -> dict[str, Any]:
    return _result(jobs.prospects, venue, user, patience, run_to_serve(venue.dataset).pk)


def _result(kind: JobKind, venue: Venue, user: User, patience: float | None, run: int | None = None) -> dict[str, Any]:
    dataset = venue.dataset
    # The summary's version follows imports at once, and a stream of live batches every few minutes.
    data = [dataset.summary_version, str(reading.days_covered(dataset)[1]), len(erased_numbers(dataset))]
    # A correction counts at once, since it may show a place that a result names to be a home.
    corrected = Venue.objects.filter(dataset=dataset, corrected_in__isnull=False).aggregate(latest=Max("corrected_in"))
    cache_version = [RESULT_FORMAT, *data, corrected["latest"], run]
    about = {"title": f"Describe the customers of {venue}", "user": user, "dataset": dataset}
    return submit_and_wait(kind, {"venue": venue.pk, "cache_version": cache_version}, patience, **about).result[
        "details"
    ]
