"""However a job ends, `job_ended` says so once."""

import logging
from dataclasses import dataclass
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.audit.models import Event
from apps.datasets.jobs import export
from apps.datasets.models import Dataset
from apps.jobs import kinds, runner, services
from apps.jobs.models import Job
from apps.jobs.signals import job_ended
from locpromo.errors import Refusal

pytestmark = pytest.mark.quick


@pytest.fixture
def endings():
    """The statuses announced in this process."""
    heard = []

    def listen(job, **kwargs):
        heard.append((job.title, job.status))

    job_ended.connect(listen)
    yield lambda: [status for title, status in heard if title == "Ours"]
    job_ended.disconnect(listen)


def job_with(**fields):
    return Job.objects.create(title="Ours", signalled_at=timezone.now() - timedelta(hours=1), **fields)


@pytest.mark.parametrize(
    ("fields", "announced"),
    [
        ({"attempts": 1}, []),
        ({"attempts": 3}, ["failed"]),
        ({"attempts": 5, "excused_attempts": 3}, []),
        ({"attempts": 6, "excused_attempts": 3}, ["failed"]),
        ({"foreground": True}, ["failed"]),
        ({"cancelling": True}, ["cancelled"]),
        ({"attempts": 3, "foreground": True, "cancelling": True, "result": {"summary": "Committed."}}, ["done"]),
    ],
)
def test_a_lost_job_is_announced_once_unless_it_starts_again(endings, fields, announced):
    job_with(status="running", **fields)
    for _ in range(2):
        services.recover_lost_jobs()
    assert endings() == announced


def test_a_job_that_is_delivered_twice_and_then_cancelled_is_announced_once(endings):
    job = job_with(kind="datasets.import_files", parameters={"name": "none", "options": {}, "upload": "0" * 32})
    for _ in range(2):
        runner.run(job.pk)
    services.cancel(job)
    assert endings() == ["failed"]


def test_a_job_whose_last_heartbeat_is_tomorrow_starts_again(endings):
    job = Job.objects.create(status="running", attempts=1, signalled_at=timezone.now() + timedelta(days=1))
    services.recover_lost_jobs(grace=timedelta(0))
    job.refresh_from_db()
    assert job.status == "queued"


@pytest.mark.parametrize(
    "fields", [{"kind": "gone.away"}, {"kind": "training.gone"}, {"kind": "training.train", "parameters": {"old": 1}}]
)
def test_a_job_that_another_version_queued_says_so(endings, fields):
    with pytest.raises(Refusal, match="queued by another version"):
        services.run_here(job_with(**fields))


@pytest.mark.parametrize("fault", [Refusal, ValueError])
def test_the_log_never_quotes_what_a_job_failed_on(endings, fault, monkeypatch, caplog):
    user_id = "someone-" + "who-may-be-erased"

    def work(job, progress):
        raise fault(f"Row 3 has {user_id}")

    monkeypatch.setitem(kinds._kinds, "jobs.work", kinds.JobKind("jobs.work", work, "long", False, False, ""))
    with caplog.at_level(logging.INFO):
        runner.run(job_with(kind="jobs.work").pk)
    assert "Failed after" in caplog.text and user_id not in caplog.text


def test_a_dataclass_among_the_parameters_reaches_the_job_as_one(monkeypatch):
    @dataclass
    class Span:
        days: tuple[int, int]

    def work(job, progress, span: Span):
        return kinds.Outcome(repr(span.days))

    monkeypatch.setitem(kinds._kinds, "jobs.work", kind := kinds.JobKind("jobs.work", work, "long", False, False, ""))
    job = services.submit(kind, {"span": Span((1, 2))}, title="Ours", user=None, dataset=None, foreground=True)
    assert services.run_here(job).result["summary"] == "(1, 2)"
    with pytest.raises(Refusal, match="queued by another version"):
        services.run_here(job_with(kind="jobs.work", parameters={"span": {"weeks": 1}}))


@pytest.mark.parametrize(
    ("status", "minutes_ago", "file", "joined"),
    [
        ("running", None, "", True),
        ("done", 9, "a", True),
        ("done", 9, "", False),
        ("done", 11, "a", False),
        ("failed", 0, "", False),
    ],
)
def test_an_equal_request_joins_a_job_that_is_under_way_or_has_just_succeeded(cast, status, minutes_ago, file, joined):
    about = {"title": "Ours", "user": cast.analyst, "dataset": Dataset.objects.create(name="ours"), "needs_file": True}
    first, _ = services.submit_or_join(export, {}, **about)
    finished_at = None if minutes_ago is None else timezone.now() - timedelta(minutes=minutes_ago)
    Job.objects.filter(pk=first.pk).update(status=status, finished_at=finished_at, file=file)
    again, is_new = services.submit_or_join(export, {}, **about)
    assert (again == first, is_new) == (joined, not joined)
    assert services.submit_or_join(export, {}, **about | {"user": cast.admin})[1]


def test_cancelling_is_audited_once_and_a_job_that_has_ended_says_so(cast, endings, visit):
    browser, job = visit(cast.analyst), job_with(kind="datasets.import_files")
    for _ in range(2):
        assert browser.post(f"/jobs/{job.pk}/cancel/").status_code == 302
    events = Event.objects.filter(action="job", detail__startswith=f"Job {job.pk},")
    assert ([event.actor for event in events], endings()) == ([cast.analyst.username], ["cancelled"])
    done = job_with(kind="datasets.import_files", status="done", result={"summary": "Added."})
    assert "has finished meanwhile, so it was not cancelled" in browser.post(f"/jobs/{done.pk}/cancel/").text
