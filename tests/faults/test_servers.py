"""Redis, PostgreSQL and `up` itself stop without warning."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import redis

from tests.faults.rig import frozen, kill
from tests.support import eventually

pytestmark = pytest.mark.faults


def test_jobs_that_a_flush_of_redis_loses_are_sent_again(rig):
    broker = redis.Redis(unix_socket_path=str(rig.home / "redis/redis.sock"))
    with ThreadPoolExecutor() as browser, frozen(rig.service("long-worker"), rig.service("quick-worker")):
        eventually(lambda: not broker.info()["blocked_clients"])
        export = rig.start("datasets/town/exports/")
        browser.submit(rig.plan, 2)
        (plan,) = eventually(lambda: rig.sql("SELECT id FROM jobs_job WHERE queue = 'quick' AND status = 'queued'"))
        assert broker.llen("long")
        broker.flushall()
    assert (rig.succeeded(export).attempts, rig.succeeded(plan.id).attempts) == (1, 1)


def test_a_job_is_accepted_while_redis_is_down(rig):
    with frozen(psutil.Process(rig.process.pid)):  # or it would bring the server back at once
        kill(broker := rig.server("redis"))
        eventually(lambda: broker.status() == psutil.STATUS_ZOMBIE)
        job = rig.start("datasets/town/exports/")
        assert len(rig.suggestions()) == 10
    assert rig.succeeded(job).attempts == 1


def test_while_postgresql_restarts_pages_say_so_and_jobs_wait(rig, sample):
    services = [rig.service(name) for name in ("web", "long-worker", "quick-worker", "scheduler")]
    at_import_or_end = "NEW.dataset_id IS NOT NULL AND NEW.kind = 'datasets.import_files' OR NEW.status = 'done'"
    with rig.stalling("UPDATE ON jobs_job", at_import_or_end):
        working, ending = rig.start_import("restarted", sample.folder), rig.start("datasets/town/exports/")
        rig.await_stalled(2)
        with frozen(psutil.Process(rig.process.pid)):  # or it would bring the server back at once
            rig.server("postgres").send_signal(signal.SIGQUIT)  # as in a crash
            eventually(lambda: not (rig.home / "postgres/postmaster.pid").exists())
            page = rig.fetch("GET", "/datasets/", {"Cookie": f"sessionid={'a' * 32}"})
            for reply in (page, rig.request("GET", "datasets/")):
                assert reply.status == 503
                assert b"The database cannot be reached" in reply.data
    eventually(rig.is_healthy)
    assert (rig.succeeded(working).attempts, rig.succeeded(ending).attempts) == (2, 1)
    assert rig.job(working).result["details"]["added"]["checkins"] == sample.checkins
    assert len(rig.seeds(3)) == 3
    assert all(service.is_running() for service in services)


def test_static_files_that_were_deleted_are_made_again(rig):
    shutil.rmtree(rig.home / "static")
    kill(web := rig.service("web"), *web.children())
    eventually(lambda: (rig.home / "static/logo.svg").exists())
    eventually(rig.is_healthy)
    assert rig.fetch("GET", "/static/logo.svg").status == 200


def test_up_recovers_from_its_own_kill(rig):
    orphans = [rig.service(name) for name in ("web", "long-worker")]
    with rig.stalling("INSERT ON audit_event", "NEW.action = 'export'"):  # `up` audits the link that it prints
        job = rig.start("datasets/town/exports/")
        rig.await_stalled()
        rig.process.kill()
        rig.process.wait()
        rig.up()
    assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in orphans)
    assert rig.succeeded(job).attempts == 2
