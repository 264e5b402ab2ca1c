"""Make format-1.zip and format-1.json: a backup of a small generated installation, and the facts that it holds.

It calls the code of release 2f469d1, so run it with that release's Python, in that release's checkout:

    .venv/bin/python PATH/TO/make_format_1.py

Every person, password and token in the backup is invented, and its secret key protects nothing else.
"""

import json
import os
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
NAME = "town"
ACCOUNTS = {"ada": "admin", "ana": "analyst", "olga": "owner", "otto": "owner", "gone": "analyst"}
DATA_ENDS = datetime(2026, 6, 1, tzinfo=UTC)


def do_queued_jobs():
    from apps.jobs.models import Job
    from apps.jobs.services import run_here

    for job in Job.objects.filter(status="queued").order_by("pk"):
        run_here(job)


def add_accounts(facts):
    from apps.accounts.services import add_user, change_access, issue_token

    users = {name: add_user(username=name, role=role, email=f"{name}@example.org") for name, role in ACCOUNTS.items()}
    facts["accounts"] = {}
    for name, user in users.items():
        password = f"the invented password of {name}"
        user.set_password(password)
        user.save()
        token = issue_token(user=user, name="Till")
        facts["accounts"][name] = {"role": user.role, "password": password, "token": token, "active": name != "gone"}
    change_access(user=users["gone"], role="analyst", active=False, by=users["ada"])
    return users


def add_claims(facts, dataset, users):
    from apps.datasets.models import Venue
    from apps.venues import claims
    from apps.venues.models import Claim

    cafe, other = Venue.objects.filter(dataset=dataset).order_by("-visitor_count", "id")[2:4]
    claims.decide(claim=claims.ask_for(owner=users["olga"], venue=cafe), approve=True, user=users["ada"])
    claims.ask_for(owner=users["otto"], venue=other, note="It is my shop.")
    place = {"dataset": dataset, "lat": cafe.lat + 0.001, "lon": cafe.lon, "categories": ["Bakery"]}
    claims.decide(claim=claims.drop_pin(owner=users["otto"], name="Otto's Oven", **place), approve=True)
    claims.drop_pin(owner=users["olga"], name="Olga's Stall", **place)
    facts["cafe"] = {"id": cafe.pk, "venue_id": cafe.external_id}
    facts["claims"] = [[c.owner.username, c.name, c.status, c.venue_id] for c in Claim.objects.order_by("pk")]
    return cafe


def add_requests(facts, dataset, users):
    from apps.datasets.models import Person
    from apps.datasets.people import opt_out_id
    from apps.privacy.services import erase

    facts["most_active"], facts["opted_out"], facts["erased"] = (
        person.external_id for person in Person.objects.filter(dataset=dataset).order_by("-checkin_count", "id")[:3]
    )
    opt_out_id(dataset=dataset, user_id=facts["opted_out"])
    erase(person=Person.objects.get(dataset=dataset, external_id=facts["erased"]), user=users["ada"])
    do_queued_jobs()


def add_campaigns(facts, cafe, owner):
    """The running one, which has a control group, is made to last a century, so that the test never sees it end."""
    import numpy as np
    from apps.promotions import launch
    from apps.promotions.planning import make_plan
    from apps.promotions.wishes import Wishes

    from apps.campaigns import invitations, till
    from apps.campaigns.models import Campaign

    def run_campaign(offer, people, hold_back, opens_at, closes_at):
        plan = make_plan(venue=cafe, wishes=Wishes(k=people, pool="everyone"), user=None)
        asked = launch.Launch(launch.fingerprint(plan), offer, "One each.", hold_back=hold_back)
        campaign = launch.create(plan=plan, asked=asked, user=owner, random=np.random.default_rng(0))
        used, unused = campaign.codes.order_by("pk")[:2]
        till.redeem(code=used)
        till.redeem(code=invitations.give_friend_a_code(invitation=used.invitation, cookie=offer, address="127.0.0.1"))
        campaign.codes.exclude(redeemed_at=None).update(redeemed_at=opens_at + timedelta(days=1))
        Campaign.objects.filter(pk=campaign.pk).update(opens_at=opens_at, closes_at=closes_at)
        counted = Campaign.objects.with_counts().get(pk=campaign.pk)
        about = {name: getattr(counted, name) for name in ("id", "offer", "invited", "redeemed", "friends_came")}
        codes = {"used_code": str(used), "unused_code": str(unused), "link": unused.invitation.link}
        return about | codes | {"held_back": counted.held_back, "circles": counted.circles.count()}

    month, century = timedelta(days=30), timedelta(days=36_500)
    facts["finished"] = run_campaign("A free bun", 4, False, DATA_ENDS - 3 * month, DATA_ENDS - 2 * month)
    facts["running"] = run_campaign("Two for one", 60, True, DATA_ENDS, DATA_ENDS + century)


def add_runs(facts, dataset, users):
    """After the erasure's run: a tuned one that is live, and one on later data that is held."""
    from apps.datasets.services import add_tables
    from apps.schedules.services import run_now, set_schedule
    from apps.training.services import start_training
    from locpromo.intake.tables import Tables

    start_training(dataset=dataset, user=users["ana"], seed=7, parameters={"lore": {"decay": 0.5}})
    do_queued_jobs()
    tables = generated()
    later = tables.checkins.filter(tables.checkins["time"] >= DATA_ENDS - timedelta(days=7))
    add_tables(name=NAME, tables=Tables(checkins=later))
    choices = {"cron": "30 2 29 2 *", "time_zone": "Europe/Paris", "parameters": {"recommend.lore": {"decay": 1.0}}}
    run_now(schedule=set_schedule(dataset=dataset, **choices), user=users["ada"])
    do_queued_jobs()
    facts["schedule"] = choices
    held, live, earlier = dataset.runs.all()
    assert (dataset.runs.get(deployment__isnull=False), held.has_been_live) == (live, False)
    for state, run in {"held": held, "live": live, "earlier": earlier}.items():
        facts[f"{state}_run"] = {name: getattr(run, name) for name in ("id", "checkins", "seed", "parameters")}
    facts["held_because"] = held.job.result["details"]["reasons"]


def add_jobs(facts, cafe, users):
    """A stored plan and portrait, and one job of each queue that no worker has begun."""
    from apps.promotions.planning import make_plan
    from apps.promotions.wishes import Wishes

    from apps.insights.services import portrait_of, prospects_of
    from apps.jobs.waiting import StillWorking
    from apps.recommendations.jobs import start_lists

    asker = {"venue": cafe, "user": users["olga"], "patience": 0}
    for ask in (portrait_of, prospects_of, lambda **asker: make_plan(wishes=Wishes(k=3), **asker)):
        with suppress(StillWorking):
            ask(**asker)
    do_queued_jobs()
    with suppress(StillWorking):
        make_plan(wishes=Wishes(k=5), **asker)
    facts["queued_lists"] = start_lists(dataset=cafe.dataset, user=users["ana"], k=3).pk


def generated():
    from locpromo.demo import generate

    return generate(people=90, venues=40, checkins=700, end=DATA_ENDS)


def fill():
    from apps.audit.models import Event
    from apps.datasets.services import add_tables
    from apps.training.services import start_training
    from locpromo.intake.tables import Tables

    facts, tables = {}, generated()
    users = add_accounts(facts)
    first = tables.checkins.filter(tables.checkins["time"] < DATA_ENDS - timedelta(days=7))
    dataset, _ = add_tables(name=NAME, tables=Tables(first, tables.venues, tables.friendships), generated=True)
    cafe = add_claims(facts, dataset, users)
    start_training(dataset=dataset, user=users["ana"])
    do_queued_jobs()
    add_requests(facts, dataset, users)
    add_campaigns(facts, type(cafe).objects.get(pk=cafe.pk), users["olga"])
    add_runs(facts, dataset, users)
    add_jobs(facts, type(cafe).objects.get(pk=cafe.pk), users)
    dataset.refresh_from_db()
    return facts | {"counts": dataset.counts, "audit_events": Event.objects.count()}


def main():
    from locpromo import bootstrap

    with tempfile.TemporaryDirectory() as home:
        os.environ["LOCPROMO_HOME"] = home
        with bootstrap.ready():
            from apps.operations.backup import back_up

            (HERE / "format-1.json").write_text(json.dumps(fill(), indent=1) + "\n")
            back_up(path=HERE / "format-1.zip")


if __name__ == "__main__":
    main()
