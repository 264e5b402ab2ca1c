"""One id goes down every path, failing ones included. After its erasure it is nowhere."""

import logging
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import polars as pl
import requests
from django.conf import settings
from django.utils import timezone

from apps.accounts.services import add_user, issue_token
from apps.campaigns.launch import CampaignSpec, fingerprint, launch
from apps.campaigns.planner import plan_for_user
from apps.datasets.models import Dataset, Person
from apps.jobs.models import Job
from apps.planning.options import PlanOptions
from locpromo.demo import generate
from locpromo.intake.tables import Tables
from locpromo.intake.writing import write
from locpromo.logs import ContextFilter
from tests.searching import places_holding
from tests.support import PATIENCE, eventually
from tests.towns import busiest, finished, succeeded, trained
from tests.uploading import as_file, imported, uploaded, visits


def logged_or_mailed(text):
    return [path for path in places_holding(text) if isinstance(path, Path) and path.parent.name in ("logs", "mail")]


def test_an_erased_id_is_nowhere_and_a_later_failure_does_not_show_it(name, site, api, visit, tmp_path):
    marker = f"marker-{uuid4().hex[:12]}"
    admin = add_user(username=f"admin-{name}", role="admin", email=f"{name}@example.org")
    client, pages, at = api(admin), visit(admin), f"/api/v1/datasets/{name}"
    city = generate(people=120, end=timezone.now(), seed=77)
    people, busy = pl.col("^(user|friend)_id$"), city.checkins["user_id"].mode().min()
    renamed = (people + name).replace(busy + name, marker)
    write(Tables(city.checkins.with_columns(renamed), city.venues, city.friendships.with_columns(renamed)), tmp_path)
    files = {role: (tmp_path / f"{role}.csv").read_text() for role in ("checkins", "venues", "friendships")}
    files["checkins"] += f"{marker},v,soon\n"
    assert succeeded(imported(client, name, **files)).file
    dataset = trained(Dataset.objects.get(name=name))
    person, venue = Person.objects.get(dataset=dataset, external_id=marker), busiest(dataset)[0]

    ambiguous = f"user_id,venue_id,time,lat,lon\n{marker},v,01/02/2024,1,1\nother-{name},v,02/03/2024,1,1\n"
    failures = [
        imported(client, name, checkins=ambiguous),
        imported(client, f"{name}-first", checkins=ambiguous),
        imported(client, name, checkins=f"{marker},place\n1,2\n"),
        imported(client, name, checkins=ambiguous, sheet=marker),
    ]
    assert all(marker in job.error for job in failures)
    named = tmp_path / f"{marker}.csv"
    named.write_text(ambiguous)
    assert marker in site.call("import", f"{name}-cli", "--checkins", named).stderr
    sent = {"checkins": as_file(named.name, visits(marker) + f"{marker},v,soon,1,1\n" + "x,v1,2024-03-01T10:00Z,,\n")}
    succeeded(client.post(f"{at}/imports/", sent, format="multipart").json())
    uploaded(pages, name, **{named.name: visits(marker, f"friend-{name}")})

    rows = [{"user_id": marker, "venue_id": venue.external_id, "time": time} for time in ("2024-03-01T09:00Z", "soon")]
    scored = [{"seed_id": marker, "friend_id": marker, "venue_id": "nowhere"}]
    with requests.Session() as web:  # through the real server, whose logs are searched
        web.trust_env = False
        web.headers["Authorization"] = f"Bearer {issue_token(user=admin, name='marker')}"
        web.cookies["sessionid"] = pages.cookies["sessionid"].value
        for path, body in (("batches", {"checkins": rows}), ("batches", {marker: []}), ("scores", {"rows": scored})):
            assert web.post(f"{site.url}{at}/{path}/", json=body).status_code in (200, 400)
        for path, status in {
            f"{at}/recommendations/?user_id={marker}": 200,
            f"{at}/people/?q={marker}": 200,
            f"{at}/people/{marker}/": 404,
            f"/api/v1/venues/{venue.pk}/plan/?pin={marker}x": 400,
            f"/datasets/{name}/people/?q={marker}": 200,
            f"/datasets/{name}/erase/?user_id={marker}": 200,
            f"/admin/datasets/person/?q={marker}": 200,
            f"/admin/datasets/person/{marker}/change/": 200,
            person.get_absolute_url(): 200,
        }.items():
            assert web.get(site.url + path).status_code == status, path
    options = PlanOptions(k=3, pool="everyone", pin=[marker])
    plan = plan_for_user(venue=venue, options=options, user=admin, patience=PATIENCE)
    pages.get(venue.get_absolute_url(), {"k": 3, "pool": "everyone", "pin": marker})
    launch(venue=venue, options=options, spec=CampaignSpec(fingerprint(plan), "A bun"), user=admin)
    for path in ("export", "recommend"):
        succeeded({"id": pages.post(f"/datasets/{name}/{path}/").url.split("/")[-2]})
    for choice in ("true", "false"):
        pages.post(f"/datasets/{name}/opt-out/", {"user_id": marker, "opted_out": choice})
    visit(admin).post(f"/sign-in/?next=/datasets/{name}/people/?q={marker}", {"username": name, "password": "wrong"})
    assert places_holding(marker)
    assert logged_or_mailed(marker) == []

    (settings.HOME / "logs" / "older.log.1").write_text(f"Failed. line 2 (“{marker},v,soon”)\n")
    succeeded(client.post(f"{at}/erasures/", {"user_id": marker}).json())
    assert places_holding(marker) == []
    assert "line 2 (“…”): every date reads both" in finished(Job.objects.get(pk=failures[0].pk)).error

    again = imported(client, name, checkins=ambiguous)
    assert "line 2 (“…”): every date reads both" in again.error
    assert marker not in site.call("import", f"{name}-cli", "--checkins", named).stderr
    assert marker not in pages.get(f"/upload/{again.parameters['upload']}/").text
    eventually(lambda: not Job.objects.unfinished().filter(dataset=dataset).exists())
    assert places_holding(marker) == []


def test_a_crash_is_logged_with_its_frames_and_without_its_message():
    person = SimpleNamespace(id=f"marker-{uuid4().hex}")
    try:
        try:
            {}[person.id]
        except KeyError as error:
            raise ValueError(person.id) from error
    except ValueError as error:
        arguments, details = (error, repr(error)), (ValueError, error, error.__traceback__)
    record = logging.LogRecord("any", logging.ERROR, "", 0, "It raised %s: %s", arguments, details)
    ContextFilter().filter(record)
    text = logging.Formatter().format(record)
    assert person.id not in text
    assert all(part in text for part in ("It raised ValueError: ValueError", "KeyError", "{}[person.id]"))
