"""Campaigns for tests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

from django.db import connection
from django.db.models import F
from numpy.random import default_rng

from apps.accounts.services import add_user
from apps.campaigns import launch
from apps.campaigns.models import Campaign
from apps.campaigns.planner import plan_for_user
from apps.planning.options import PlanOptions
from apps.venues import claims
from locpromo.errors import Refusal
from tests.support import PATIENCE

HOSTILE = '=1+1 <img src=x onerror="alert(1)"></title>'


def owned_shop(venue):
    """The venue, with a new account that owns it."""
    owner = add_user(username=f"shopkeeper-{venue.pk}", role="owner")
    claims.decide(claim=claims.ask_for(owner=owner, venue=venue), approve=True)
    return SimpleNamespace(owner=owner, venue=venue)


def planned(shop, **options):
    return plan_for_user(venue=shop.venue, options=PlanOptions(**options), user=shop.owner, patience=PATIENCE)


def launched(shop, k=4, offer="A free bun", **terms):
    spec = launch.CampaignSpec(launch.fingerprint(planned(shop, k=k)), offer, **terms)
    return launch.launch(venue=shop.venue, options=PlanOptions(k=k), spec=spec, user=shop.owner, random=default_rng(0))


def aged(campaign, days):
    """The campaign, had it been launched so many days ago."""
    ago = timedelta(days=days)
    Campaign.objects.filter(pk=campaign.pk).update(opens_at=F("opens_at") - ago, closes_at=F("closes_at") - ago)
    return counted(campaign)


def counted(campaign):
    return Campaign.objects.with_counts().get(pk=campaign.pk)


def at_once(calls):
    """Each call's result or refusal. Each has a database connection of its own, and all start together."""
    ready = threading.Barrier(len(calls))

    def run(call):
        connection.ensure_connection()
        ready.wait()
        try:
            return call()
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))
