"""Data sets for tests, made the way the product makes them."""

from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl
from django.db import connection
from django.utils import timezone

from apps.datasets.models import Dataset, Venue
from apps.datasets.services import add_tables
from apps.jobs import runner
from apps.jobs.models import Job
from apps.jobs.services import wait
from apps.training.services import start_training
from apps.venues import claims
from locpromo.demo import generate
from locpromo.intake.tables import CHECKINS, FRIENDSHIPS, VENUES, Tables
from tests.support import PATIENCE


def recent_city(people, seed=0):
    """The same generated city on any date, moved by whole weeks so that it ends within the last one."""
    city, week = generate(people=people, seed=seed), timedelta(weeks=1)
    shift = (timezone.now() - city.checkins["time"].max()) // week * week
    return replace(city, checkins=city.checkins.with_columns(pl.col("time") + shift))


def run_in_this_process(job):
    runner.run(job.pk)
    job.refresh_from_db()
    return job


def finished(job):
    """The job, or the one that an API reply describes, once it has ended. In a quick test, this process does it."""
    job = job if isinstance(job, Job) else Job.objects.get(pk=job["id"])
    job = run_in_this_process(job) if connection.in_atomic_block else wait(job, PATIENCE)
    assert job.finished
    return job


def succeeded(job):
    job = finished(job)
    assert job.status == "done", job.traceback or job.error
    return job


def trained(dataset):
    """Train in this process, so that it needs no worker."""
    succeeded(run_in_this_process(start_training(dataset=dataset, user=None, foreground=True)))
    return Dataset.objects.get(pk=dataset.pk)


def busiest(dataset):
    return Venue.objects.filter(dataset=dataset).select_related("dataset").order_by("-visitor_count", "id")


def make_town(name, cast, people):
    dataset, _ = add_tables(name=name, tables=recent_city(people), generated=True)
    for owner, venue in zip((cast.owner, cast.rival), busiest(dataset)[2:4], strict=True):
        claims.decide(claim=claims.ask_for(owner=owner, venue=venue), approve=True)
    return trained(dataset)


def tables(checkins=(), venues=(), friendships=()):
    """From rows. Times are ISO texts."""
    checkins = [(user, venue, datetime.fromisoformat(time)) for user, venue, time in checkins]
    rows = zip((checkins, venues, friendships), (CHECKINS, VENUES, FRIENDSHIPS), strict=True)
    return Tables(*(pl.DataFrame(list(each), schema, orient="row") for each, schema in rows))
