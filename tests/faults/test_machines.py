"""Processes that share nothing but PostgreSQL, Redis and a bucket."""

import json
import secrets
import subprocess
import time
from contextlib import ExitStack
from dataclasses import replace

import psutil
import pytest
import redis

from apps.training.cache import RECHECK_SECONDS
from locpromo.runtime import programs
from tests.faults.cluster import PATH, compose_config, process
from tests.faults.rig import Rig, damage, kill
from tests.support import eventually, free_port

pytestmark = pytest.mark.faults

STUDY = {"models": ["lore", "fmc", "constant"], "experiments": ["decay-sweep"]}
# The job's own worker does the first part, and is held as it takes the second.
SECOND_PART = "UPDATE ON jobs_subtask", "NEW.index = 1 AND NEW.worker <> ''"


class Cluster(Rig):
    def launch(self, service, home):
        """A Compose service's command, as if on a machine of its own."""
        env = replace(self, home=home).env | {"PATH": PATH}
        running = self.stack.enter_context(process(self.services[service]["command"], env, home / "output.log"))
        self.machines[home] = service, psutil.Process(running.pid)

    def passes_health_check(self, service, home):
        script = self.services[service]["healthcheck"]["test"][1].replace("$$", "$")
        env = replace(self, home=home).env | {"PATH": PATH}
        return subprocess.run(["sh", "-c", script], env=env, capture_output=True).returncode == 0

    def long_workers(self):
        return {home: running for home, (service, running) in self.machines.items() if service == "long-worker"}

    def results(self, job):
        if evaluations := self.sql("SELECT report FROM lab_evaluation WHERE job_id = %s", self.succeeded(job).id):
            return evaluations[0].report
        return self.request("GET", f"jobs/{job}/file/").data


@pytest.fixture(scope="module")
def one_worker(installation, s3, short_folder):
    """The installation, moved by backup and restore onto shared servers. Some check-ins are newer than its models."""
    folder, password, redis_port = short_folder(), secrets.token_hex(16), free_port()
    key = (installation.home / "secret_key").read_text()
    config = compose_config(folder, POSTGRES_PASSWORD="unused", REDIS_PASSWORD=password, LOCPROMO_SECRET_KEY=key)
    assert config.returncode == 0, config.stderr
    services = json.loads(config.stdout)["services"]

    with ExitStack() as stack:
        installation.remove_stalls()
        installation.run("backup", folder / "backup.zip")
        installation.sql("CREATE DATABASE shared")
        name, *options = services["redis"]["command"]
        command = [programs.program(name), *options, "--bind", "127.0.0.1", "--port", str(redis_port)]
        stack.enter_context(process(command, {}, folder / "redis.log"))
        settings = s3.settings | {
            "DATABASE_URL": f"postgres://locpromo@:5432/{installation.home}/postgres/shared",
            "REDIS_URL": f"redis://:{password}@127.0.0.1:{redis_port}/0",
            "LOCPROMO_SECRET_KEY": services["web"]["environment"]["LOCPROMO_SECRET_KEY"],
        }
        address = f"host={installation.home}/postgres user=locpromo dbname=shared"
        cluster = Cluster(folder, settings=settings, token=installation.token, database=address, stack=stack)
        cluster.services, cluster.machines, cluster.bucket = services, {}, s3.client
        assert "Run `locpromo migrate`" in cluster.call("serve", "web").stderr
        cluster.run("restore", folder / "backup.zip")
        cluster.run(*services["migrate"]["command"][1:])
        for service in ("web", "quick-worker", "long-worker", "scheduler"):
            cluster.launch(service, short_folder())
        eventually(cluster.is_healthy)
        cluster.add_checkin("newcomer")
        yield cluster


def start_evaluation(cluster):
    return cluster.start("datasets/town/evaluations/", json=STUDY)


def start_sweep(cluster):
    return cluster.start("datasets/town/evaluations/", json={"experiments": ["gap-sweep"]})


def start_lists(cluster):
    return cluster.start("datasets/town/recommendations/")


@pytest.fixture(scope="module")
def two_workers(one_worker, short_folder):
    """`alone` has the results from before the second worker joined."""
    cluster = one_worker
    with cluster.stalling("INSERT ON jobs_subtask"):  # one worker shares nothing out, not even to its other slot
        starts = start_evaluation, start_sweep, start_lists
        cluster.alone = {start: cluster.results(start(cluster)) for start in starts}
    cluster.remove_stalls()
    cluster.launch("long-worker", short_folder())
    eventually(lambda: redis.from_url(cluster.settings["REDIS_URL"]).zcard("locpromo:long-workers") == 2)
    return cluster


def stored_keys(cluster, folder):
    return [entry["Key"] for entry in cluster.bucket.list_objects(Bucket="tests", Prefix=folder).get("Contents", [])]


def test_compose_refuses_to_start_without_passwords(tmp_path):
    assert "Put it in docker/.env" in compose_config(tmp_path).stderr


def test_each_service_passes_its_health_check_and_a_missing_one_does_not(one_worker, tmp_path):
    for home, (service, _) in one_worker.machines.items():
        eventually(lambda home=home, service=service: one_worker.passes_health_check(service, home))
    assert not one_worker.passes_health_check("long-worker", tmp_path)


@pytest.mark.parametrize("start", [start_evaluation, start_sweep, start_lists])
def test_two_workers_give_the_results_of_one(two_workers, start):
    cluster = two_workers
    with cluster.stalling(*SECOND_PART):
        job = start(cluster)
        eventually(lambda: cluster.count("jobs_subtask WHERE result <> ''") >= 2)
        assert len(cluster.sql("SELECT DISTINCT worker FROM jobs_subtask WHERE worker <> ''")) == 2
    assert cluster.results(job) == cluster.alone[start]
    assert not stored_keys(cluster, "locpromo/parts/")


@pytest.mark.parametrize("start", [start_lists, start_evaluation])
def test_check_ins_that_arrive_meanwhile_reach_no_part(two_workers, start):
    cluster, people = two_workers, two_workers.sql("SELECT external_id FROM datasets_person_1 WHERE checkin_count > 0")
    before = cluster.results(start(cluster))
    with cluster.stalling(*SECOND_PART):
        with cluster.connect() as gate, gate.transaction():
            gate.execute("LOCK jobs_subtask")
            job = start(cluster)
            eventually(lambda: cluster.count("pg_locks WHERE relation = 'jobs_subtask'::regclass AND NOT granted"))
            for person in people[-5:]:
                cluster.add_checkin(person.external_id, day=2 if start is start_lists else 3)
        eventually(lambda: cluster.count("jobs_subtask WHERE result <> ''") >= 2)
    assert cluster.results(job) == before != cluster.results(start(cluster))


def test_a_damaged_copy_of_a_model_is_fetched_again(two_workers):
    cluster = two_workers
    run, answer = cluster.live_run("town"), cluster.suggestions()
    (copy,) = [home / f"copies/runs/{run.token}" for home, (service, _) in cluster.machines.items() if service == "web"]
    sound = {path: path.read_bytes() for path in copy.iterdir()}
    damage(copy)
    time.sleep(RECHECK_SECONDS)  # until then, the other web process still trusts what it has mapped
    eventually(lambda: all(path.exists() and path.read_bytes() == content for path, content in sound.items()))
    assert (cluster.live_run("town"), cluster.suggestions()) == (run, answer)


def test_the_parts_of_a_helping_worker_that_dies_are_taken_over(two_workers):
    cluster = two_workers
    expected = cluster.results(start_lists(cluster))
    with cluster.stalling("UPDATE ON jobs_subtask", "NEW.result <> '' OR NEW.index = 1"):
        job = start_lists(cluster)
        cluster.await_stalled(2)
        (part,) = cluster.sql("SELECT worker FROM jobs_subtask WHERE index = 3")
        (helper,) = [it for it in cluster.long_workers().values() if part.worker.startswith(f"long-{it.pid}@")]
        kill(helper, *helper.children())
        cluster.await_stalled(1)
        cluster.sql("UPDATE jobs_subtask SET signalled_at = now() - interval '1 hour' WHERE index = 3")
    assert cluster.results(job) == expected
    assert cluster.job(job).attempts == 1


def test_no_machine_keeps_its_copy_of_a_deleted_model(two_workers):
    cluster, token = two_workers, two_workers.live_run("town").token
    alive = [home for home, (_, running) in cluster.machines.items() if running.status() != psutil.STATUS_ZOMBIE]
    assert sum((home / f"copies/runs/{token}").exists() for home in alive) == 3
    for campaign in cluster.sql("SELECT id FROM campaigns_campaign"):  # the backup's tests leave one running
        cluster.request("POST", f"campaigns/{campaign.id}/end/")
    assert cluster.request("DELETE", "datasets/town/").status == 204
    assert not stored_keys(cluster, f"locpromo/runs/{token}/")
    eventually(lambda: not any((home / f"copies/runs/{token}").exists() for home in alive))
