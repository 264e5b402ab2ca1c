"""Health is red whenever the product does not do its work, and the product finds its way back."""

import json
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import psycopg
import pytest
import redis

from tests.faults.rig import frozen, kill
from tests.support import eventually

pytestmark = pytest.mark.faults

TICK_AFTER_A_FAST_DAY = """
import time, time_machine
from celery.beat import Service
from locpromo.celery import app
scheduler, sent = Service(app, scheduler_cls=app.conf.beat_scheduler).scheduler, []
scheduler.apply_entry = lambda entry, **_: sent.append(entry.task)
with time_machine.travel(time.time() + 86_400):
    while not scheduler.tick():
        pass
sent.clear()
while not scheduler.tick():
    pass
print(*sent)
"""


@pytest.fixture
def broker(rig):
    with redis.Redis(unix_socket_path=str(rig.home / "redis/redis.sock")) as client:
        yield client


def red_checks(rig):
    reply = rig.fetch("GET", "/healthz")
    red = {name for name, fine in reply.json().items() if not fine}
    assert reply.status == (503 if red else 200)
    return red


def test_a_failed_request_turns_health_red_and_no_log_quotes_its_row(rig, broker):
    rig.sql("ALTER TABLE datasets_person_1 ADD CONSTRAINT fault CHECK (external_id NOT LIKE 'marker%') NOT VALID")
    row = {"user_id": "marker-0815", "venue_id": rig.busiest_venue().external_id, "time": "2026-06-01T12:00Z"}
    try:
        assert rig.request("POST", "datasets/town/batches/", json={"checkins": [row]}).status == 500
    finally:
        rig.sql("ALTER TABLE datasets_person_1 DROP CONSTRAINT fault")
    assert red_checks(rig) == {"requests"}
    status = rig.get("status/")
    assert (status["healthy"], status["problems"][0].startswith("A request failed")) == (False, True)
    with pytest.raises(psycopg.DataError):
        rig.sql("SELECT 'marker-0815'::bigint")
    assert not [log.name for log in rig.home.glob("logs/*") if "marker-0815" in log.read_text()]
    assert 0 < broker.ttl("locpromo:failed-request") <= 12
    broker.delete("locpromo:failed-request")  # sooner than it would expire


def test_health_is_red_while_any_process_is_short_of_descriptors(rig, broker):
    worker = rig.service("web").children()[0]
    limits = worker.rlimit(resource.RLIMIT_NOFILE)
    worker.rlimit(resource.RLIMIT_NOFILE, (worker.num_fds() + 20, limits[1]))
    try:
        eventually(lambda: "requests" in red_checks(rig))
        assert "too many files open" in rig.get("status/")["problems"][-1]
    finally:
        worker.rlimit(resource.RLIMIT_NOFILE, limits)
    broker.delete("locpromo:short-of-descriptors")


def test_health_is_red_when_a_periodic_task_has_not_run_though_every_process_lives(rig, broker):
    task = "apps.campaigns.tasks.measure_campaigns"
    broker.hset("locpromo:housekeeping", task, broker.time()[0] - 3 * 3600)
    try:
        assert red_checks(rig) == {"housekeeping"}
        done = rig.call("status", "--format", "json")
    finally:
        rig.send(task, queue="quick")
    assert done.returncode == 1
    assert any("overdue: measure campaigns" in row["state"] for row in json.loads(done.stdout))
    eventually(rig.is_healthy)


def test_a_pulse_from_a_fast_clock_does_not_outlive_its_process(rig, broker):
    with frozen(rig.service("scheduler")):
        broker.expire("locpromo:pulse:scheduler", 86_400)
        assert "scheduler" in red_checks(rig)


def test_a_lost_job_starts_again_after_the_clock_ran_a_day_fast(rig):
    with frozen(psutil.Process(rig.process.pid)):  # or it would bring the scheduler back at once
        kill(rig.service("scheduler"))
        rig.sql("UPDATE django_celery_beat_periodictask SET last_run_at = now() + interval '1 day'")
        with rig.stalling("INSERT ON audit_event"):
            job = rig.start("datasets/town/exports/")
            rig.await_stalled()
            rig.kill_stalled()
    assert rig.succeeded(job).attempts == 2


def test_a_running_scheduler_carries_on_when_the_clock_is_put_back(rig):
    sent = rig.run("manage", "shell", "--no-imports", "-c", TICK_AFTER_A_FAST_DAY)
    assert "apps.jobs.tasks.recover_jobs" in sent.split()


def test_a_server_with_no_connection_left_is_named_as_the_cause(rig, broker):
    with rig.connect() as own, ExitStack() as stack, ThreadPoolExecutor(40) as clients:
        assert set(clients.map(lambda _: rig.request("GET", "datasets/").status, range(80))) == {200}
        others = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        web = [rig.service("web"), *rig.service("web").children()]
        assert own.execute(f"SELECT count(*) AS n {others}").fetchone().n <= 14 + 9  # the budget in docs/scaling.md

        def refusal():
            with frozen(*web):
                own.execute(f"SELECT pg_terminate_backend(pid, 1000) {others} AND query <> ''")
                with suppress(psycopg.OperationalError):
                    while True:
                        stack.enter_context(rig.connect())
            reply = rig.request("GET", "datasets/")
            return reply.status == 503 and reply.json()["detail"]

        assert "PostgreSQL has no connection left" in eventually(refusal)
    broker.delete("locpromo:failed-request")
