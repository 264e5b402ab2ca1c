import email
import email.policy
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from apps.accounts.services import add_user
from apps.audit.models import Event
from apps.datasets.services import add_tables
from apps.jobs.models import Job
from apps.jobs.signals import announce_end
from apps.operations import alerts
from apps.operations.models import Alert
from apps.outbox.models import Message
from apps.schedules import services, tasks
from apps.schedules.models import Schedule
from apps.training import rollout
from apps.training.services import start_training
from apps.training.serving import live_run
from tests.support import eventually
from tests.towns import finished, succeeded, tables, trained

LEAP_DAY = "0 3 29 2 *"  # so that the real scheduler stays out of these tests
PLACES = [("a", 40.7, -74.0, "A", []), ("b", 40.71, -74.0, "B", [])]


def visited(name, *days):
    checkins = [("ann", "ab"[day % 2], f"2024-01-{day:02}T12:00Z") for day in days]
    return add_tables(name=name, tables=tables(checkins, PLACES))[0]


@pytest.fixture
def schedule(name):
    return services.set_schedule(dataset=trained(visited(name, 1, 2, 3)), cron=LEAP_DAY)


@pytest.fixture
def reader(name):
    """An admin with an address of their own."""
    admin = add_user(username=name, role="admin", email=f"{name}@example.org")
    yield admin
    admin.delete()


def fire(schedule, schedulers=1):
    """Let the time come, and return the jobs that there then are."""

    def wake(_):
        services.start_due_runs()
        connection.close()

    Schedule.objects.filter(pk=schedule.pk).update(next_run_at=timezone.now() - timedelta(days=3))
    with ThreadPoolExecutor(schedulers) as pool:
        list(pool.map(wake, range(schedulers)))
    schedule.refresh_from_db()
    return list(services.runs_of(schedule.dataset))


def mail_to(user):
    """What the workers wrote into the mail folder."""
    texts = [text for path in Path(settings.EMAIL_FILE_PATH).glob("*") for text in path.read_text().split("-" * 79)]
    letters = [email.message_from_string(text.strip(), policy=email.policy.default) for text in texts]
    return [letter for letter in letters if user.email in letter.get("To", "")]


def audited(dataset, action):
    return list(Event.objects.filter(subject=str(dataset), action=action).reverse().values_list("actor", "detail"))


def shown_by(page):
    return re.search(r'name="shown" value="(\w+)"', page.text)[1]


def open_alerts(dataset):
    return list(Alert.objects.open().filter(job__dataset=dataset))


def test_several_schedulers_start_one_run_and_it_goes_live(schedule):
    visited(schedule.dataset.name, 4)
    (job,) = fire(schedule, schedulers=4)
    assert succeeded(job).result["details"]["run"] == live_run(schedule.dataset).pk
    assert live_run(schedule.dataset).checkins == 4
    assert schedule.next_run_at > timezone.now()


def test_a_run_is_skipped_when_nothing_changed_unless_told_otherwise(schedule):
    assert fire(schedule) == []
    assert "Nothing had changed" in schedule.skipped_because
    services.set_schedule(dataset=schedule.dataset, skip_unchanged=False)
    assert len(fire(schedule)) == 1


def test_a_run_that_was_never_checked_is_no_reason_to_skip(schedule):
    visited(schedule.dataset.name, 4)
    schedule.dataset.refresh_from_db()
    schedule.dataset.runs.create(data_version=schedule.dataset.version, high_water_marks={}, checkins=0, seed=0)
    assert len(fire(schedule)) == 1


def test_a_run_never_starts_beside_the_one_before(schedule):
    waiting = Job.objects.create(kind="schedules.retrain", dataset=schedule.dataset, foreground=True)
    assert fire(schedule) == [waiting] == [services.run_now(schedule=schedule, user=None)]
    waiting.delete()


@pytest.mark.quick
def test_a_run_keeps_the_live_seed_and_parameters(name):
    dataset = visited(name, 1, 2)
    succeeded(start_training(dataset=dataset, user=None, seed=7, parameters={"lore": {"decay": 0.5}}))
    job = succeeded(services.run_now(schedule=services.set_schedule(dataset=dataset, cron=LEAP_DAY), user=None))
    live = live_run(dataset)
    assert (live.job, live.seed, live.parameters) == (job, 7, {"recommend.lore": {"decay": 0.5}})


def test_a_held_run_is_told_once_is_not_repeated_and_goes_live_anyway(schedule, reader, visit):
    dataset, client = schedule.dataset, visit(reader)
    before = live_run(dataset)
    services.set_schedule(dataset=dataset, parameters={"lore": {"decay": 0.5}})
    job = succeeded(*fire(schedule))
    (letter,) = eventually(lambda: mail_to(reader))
    announce_end(job.pk)
    (alert,) = open_alerts(dataset)
    assert (live_run(dataset), len(fire(schedule)), Message.objects.filter(to=reader.email).count()) == (before, 1, 1)
    assert "was held" in letter["Subject"] and "too few people" in letter.get_content()
    button = reverse("training:go-live", args=[alert.run_id])
    assert button in client.get(reverse("operations:overview")).text
    client.post(button, {"anyway": "true"})
    assert (live_run(dataset), open_alerts(dataset)) == (alert.run, [])


@pytest.mark.quick
def test_a_pruned_held_run_cannot_go_live(schedule, cast, visit):
    held = services.set_schedule(dataset=schedule.dataset, parameters={"lore": {"decay": 0.5}})
    run = succeeded(services.run_now(schedule=held, user=None)).result["details"]["run"]
    eventually(lambda: open_alerts(schedule.dataset))
    rollout.prune(schedule.dataset, None, keep=0)
    for url in (reverse("operations:overview"), schedule.get_absolute_url()):
        page = visit(cast.admin).get(url).text
        assert "pruned" in page.lower() and reverse("training:go-live", args=[run]) not in page


def test_a_failure_is_mailed_and_listed_until_dismissed(name, reader, api):
    schedule, client = services.set_schedule(dataset=visited(name), cron=LEAP_DAY), api(reader)
    job = finished(client.post(reverse("api:schedule-run", args=[schedule.pk])).json())
    letter = eventually(lambda: mail_to(reader))[0].get_content()
    assert job.get_absolute_url() in letter and "no check-ins" in job.error and "no check-ins" not in letter
    (alert,) = (each for each in client.get(reverse("api:alert-list")).json()["results"] if each["job"] == job.pk)
    assert client.delete(reverse("api:alert-detail", args=[alert["id"]])).status_code == 204
    assert open_alerts(schedule.dataset) == []
    assert [actor for actor, _ in audited(name, "alert")] == [reader.username]


@pytest.mark.parametrize("fields", [{"routine": True}, {"foreground": True}, {"status": "cancelled"}])
@pytest.mark.quick
def test_other_endings_raise_no_alert(fields):
    job = Job.objects.create(**{"status": "failed"} | fields)
    alerts.raise_alert(job=job)
    assert not Alert.objects.filter(job=job).exists()


@pytest.mark.quick
def test_only_active_admins_are_mailed(reader, name):
    add_user(username=f"{name}-analyst", role="analyst", email=f"analyst-{reader.email}")
    gone = add_user(username=f"{name}-gone", role="admin", email=f"gone-{reader.email}")
    type(gone).objects.filter(pk=gone.pk).update(is_active=False)
    alerts.raise_alert(job=Job.objects.create(status="failed", title=f"Two\nlines {name}"))
    mailed = Message.objects.filter(subject__contains=name, to__endswith=reader.email)
    assert [message.to for message in mailed] == [reader.email]


@pytest.mark.quick
def test_the_api_creates_pauses_resumes_and_deletes(name, cast, api):
    client, asked = api(cast.admin), {"dataset": visited(name, 1).name, "cron": LEAP_DAY, "time_zone": "Asia/Tokyo"}
    made = client.post(reverse("api:schedule-list"), asked).json()
    assert made["next_runs"] == client.post(reverse("api:schedule-preview"), asked).json()["next_runs"]
    assert made["next_runs"][0].endswith("-02-28T18:00:00Z")
    url = reverse("api:schedule-detail", args=[made["id"]])
    assert client.patch(url, {"paused": True}).json()["next_runs"] == []
    assert client.patch(url, {"paused": False}).json() == made
    for wrong in ({"cron": "soon"}, {"time_zone": "Nowhere"}, {"parameters": {"lore": {"decay": -1}}}, []):
        assert client.patch(url, wrong).status_code == 400
    assert api(cast.analyst).get(url).status_code == 403
    client.delete(url)
    assert client.get(url).status_code == 404


@pytest.mark.quick
def test_a_bad_form_keeps_what_was_typed(name, cast, visit):
    url = reverse("schedules:edit", args=[visited(name, 1).name])
    reply = visit(cast.admin).post(url, {"cron": "61 * * * *", "time_zone": "UTC"})
    assert reply.status_code == 400 and 'value="61 * * * *"' in reply.text
    assert list(reply.context["form"].errors) == ["cron"]


@pytest.mark.quick
def test_the_form_checks_parameters_at_their_fields_only_if_they_are_used(name, cast, visit):
    browser, url = visit(cast.admin), reverse("schedules:edit", args=[visited(name, 1).name])
    form, decay = {"preset": "0 3 * * 1", "time_zone": "UTC"}, "recommend.lore.decay"
    assert 'id="recommend.lore.decay"' in browser.get(url).text
    for wrong in ("-1", "fast", "nan"):
        assert list(browser.post(url, form | {decay: wrong, "own_parameters": "on"}).context["form"].errors) == [decay]
    browser.post(url, form | {decay: "fast"})
    assert Schedule.objects.get(dataset__name=name).parameters is None
    browser.post(url, form | {decay: "0.5", "own_parameters": "on"})
    assert Schedule.objects.get(dataset__name=name).parameters == {"recommend.lore": {"decay": 0.5}}


def test_commands_set_a_schedule_and_roll_back(schedule, site):
    dataset, first = schedule.dataset, live_run(schedule.dataset)
    assert "-02-29T03:00:00+09:00" in site.run("schedule", dataset.name, "--timezone", "Asia/Tokyo")
    trained(dataset)
    site.run("rollback", dataset.name)
    listed = json.loads(site.run("runs", dataset.name, "--format", "json"))
    assert [(run["run"] == first.pk, run["state"]) for run in listed] == [(False, "kept"), (True, "live")]


@pytest.mark.quick
def test_a_held_run_says_why_and_needs_anyway(schedule, cast, visit, api):
    dataset, before = schedule.dataset, live_run(schedule.dataset)
    services.set_schedule(dataset=dataset, parameters={"lore": {"decay": 0.5}})
    succeeded(services.run_now(schedule=schedule, user=cast.admin))
    held, browser, client = dataset.runs.first(), visit(cast.analyst), api(cast.analyst)
    row = browser.get(reverse("training:runs", args=[dataset.name])).text.partition(f'id="run-{held.pk}"')[2]
    assert all(words in row for words in (">Held<", "too few people", "Go live anyway"))
    actor, detail = audited(dataset, "roll-out")[-1]
    assert (actor, detail.startswith(f"{held} was held. LORE has new parameters")) == (cast.admin.username, True)

    url = reverse("api:run-go-live", args=[dataset.name, held.pk])
    assert "too few people" in browser.post(reverse("training:go-live", args=[held.pk])).text
    assert "too few people" in client.post(url).json()["detail"]
    assert live_run(dataset) == before
    assert client.post(url, {"anyway": True}).json()["live"]
    assert audited(dataset, "roll-out")[-1] == (cast.analyst.username, f"{held} went live, though it was held.")


@pytest.mark.quick
def test_each_change_is_audited_once_with_who_made_it(name, cast, visit, api):
    dataset, browser = visited(name, 1), visit(cast.admin)
    browser.post(reverse("schedules:edit", args=[name]), {"cron": LEAP_DAY, "time_zone": "UTC"})
    key = Schedule.objects.get(dataset=dataset).pk
    for _ in range(2):
        browser.post(reverse("schedules:pause", args=[key]))
    api(cast.admin).patch(reverse("api:schedule-detail", args=[key]), {"paused": False})
    job = succeeded(api(cast.admin).post(reverse("api:schedule-run", args=[key])).json())
    api(cast.admin).delete(reverse("api:schedule-detail", args=[key]))
    words = f"Cron {LEAP_DAY} (UTC), even if nothing has changed, with the live run's parameters."
    changes = [f"Set: {words}", "Paused.", "Resumed.", f"Deleted: {words}"]
    assert audited(dataset, "schedule") == [(cast.admin.username, change) for change in changes]
    assert audited(dataset, "training") == [(cast.admin.username, f"Started with Run now, as job {job.pk}.")]


@pytest.mark.quick
def test_a_stale_form_neither_undoes_a_change_nor_brings_a_schedule_back(name, cast, visit):
    schedule, browser = services.set_schedule(dataset=visited(name, 1), cron=LEAP_DAY), visit(cast.admin)
    edit, stored = reverse("schedules:edit", args=[name]), Schedule.objects.filter(dataset=schedule.dataset)
    form = {"cron": "5 3 29 2 *", "time_zone": "UTC", "shown": shown_by(browser.get(edit))}
    services.set_schedule(dataset=schedule.dataset, time_zone="Asia/Tokyo")
    assert "set meanwhile" in browser.post(reverse("schedules:delete", args=[schedule.pk]), form).text
    refused = browser.post(edit, form)
    assert "set meanwhile" in refused.text and "(Asia/Tokyo)" in refused.text and 'value="5 3 29 2 *"' in refused.text
    assert (stored.get().cron, stored.get().time_zone) == (LEAP_DAY, "Asia/Tokyo")
    for _ in range(2):  # the second is a repeat, after Back
        assert browser.post(edit, form | {"shown": shown_by(refused)}).status_code == 302
    assert stored.get().cron == "5 3 29 2 *"

    form["shown"] = shown_by(browser.get(edit))
    services.delete(schedule=schedule, user=None)
    for url in (edit, *(reverse(f"schedules:{action}", args=[schedule.pk]) for action in ("pause", "run", "delete"))):
        assert "deleted meanwhile" in browser.post(url, form).text
    assert not stored.exists()


@pytest.mark.quick
def test_a_next_run_set_by_a_fast_clock_is_brought_forward(name):
    schedule = services.set_schedule(dataset=visited(name, 1), cron=LEAP_DAY)
    right, after_it = schedule.next_runs[:2]
    Schedule.objects.filter(pk=schedule.pk).update(next_run_at=after_it)
    tasks.correct_next_runs()
    schedule.refresh_from_db()
    assert schedule.next_run_at == right
