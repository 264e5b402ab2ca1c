"""Every route of the product, with real things to point at. A new route is covered as soon as it exists."""

import re
from dataclasses import dataclass

import polars as pl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import URLResolver, get_resolver

from apps.accounts.services import issue_token
from apps.campaigns.codes import signature_of
from apps.campaigns.models import Campaign
from apps.datasets import uploads
from apps.datasets.jobs import start_export
from apps.datasets.models import Person
from apps.datasets.services import add_tables
from apps.lab.jobs import start_evaluation
from apps.operations.models import Alert
from apps.schedules.services import set_schedule
from apps.training.services import start_training
from apps.venues import claims
from locpromo.demo.campaigns import add_demo_campaigns
from locpromo.engine.evaluation.study import Study
from locpromo.intake.tables import Tables
from tests.towns import busiest, recent_city, run_in_this_process, succeeded

# It would run in a page, show as a link in a chart, and calculate in a spreadsheet.
HOSTILE = """=1+1 <img src=x onerror=alert(1)><a href="//x">'"</script>{{7}}"""


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str

    @property
    def arguments(self):
        return set(re.findall(r"(\w+)>", self.pattern))

    def path(self, things):
        return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda match: str(things[match[1]]), self.pattern)


def all_routes(resolver=None, prefix="", namespace=""):
    """All but Django's admin."""
    for entry in (resolver or get_resolver()).url_patterns:
        if not isinstance(entry, URLResolver):
            yield Route(namespace + entry.name, prefix + str(entry.pattern))
        elif entry.namespace != "admin":
            yield from all_routes(entry, prefix + str(entry.pattern), f"{entry.namespace}:" * bool(entry.namespace))


def make_things(cast):
    """One of everything that an address can name, all of it `cast.owner`'s or the operator's, and full of HOSTILE."""
    city = recent_city(people=300)
    hostile = {name: HOSTILE + pl.col(name) for name in ("user_id", "friend_id", "name")}
    tables = Tables(
        city.checkins.with_columns(user_id=hostile["user_id"]),
        city.venues.with_columns(
            name=hostile["name"], categories=pl.col("categories").list.eval(HOSTILE + pl.element())
        ),
        city.friendships.select(user_id=hostile["user_id"], friend_id=hostile["friend_id"]),
    )
    dataset, _ = add_tables(name="hostile", tables=tables, generated=True)
    training = succeeded(run_in_this_process(start_training(dataset=dataset, user=cast.admin, foreground=True)))
    claim = claims.ask_for(owner=cast.owner, venue=busiest(dataset)[5], note=HOSTILE)
    claims.decide(claim=claim, approve=True)
    add_demo_campaigns(claim.venue, cast.owner)
    campaign = Campaign.objects.filter(dataset=dataset).first()
    code = campaign.codes.filter(for_friend=False).first()
    evaluation = start_evaluation(
        dataset=dataset, user=None, study=Study.of(models=["locate"], experiments=["topics"]), foreground=True
    )
    succeeded(run_in_this_process(evaluation.job))
    file = SimpleUploadedFile("<b>.csv", tables.checkins.head().write_csv().encode())
    issue_token(user=cast.owner, name=HOSTILE)
    Alert.objects.create(job=training)
    export = succeeded(run_in_this_process(start_export(dataset=dataset, user=cast.admin)))
    return {
        "dataset": dataset.name,
        "venue": claim.venue_id,
        "person": Person.objects.filter(dataset=dataset).order_by("-checkin_count")[9].pk,
        "claim": claim.pk,
        "campaign": campaign.pk,
        "code": code.text,
        "link": code.invitation.link,
        "run": dataset.runs.get().pk,
        "evaluation": evaluation.pk,
        "job": export.pk,
        "upload": uploads.save_upload(name=dataset.name, files=[file]).pk,
        "schedule": set_schedule(dataset=dataset, paused=True).pk,
        "alert": Alert.objects.get(job=training).pk,
        "account": cast.owner.pk,
        "token": cast.owner.tokens.first().pk,
        "key": "expired",
        "signature": signature_of(code.text),
        "uidb64": "MQ",
    } | dict.fromkeys(("zoom", "x", "y"), 0)
