"""An installation seen from outside: through its API, its database and its processes."""

import json
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import psycopg
import urllib3
from celery import Celery
from psycopg.rows import namedtuple_row

from tests.support import PATIENCE, Site, eventually

GATE = 7_000_001  # an advisory lock
SETTINGS = {"LOCPROMO_JOB_TIMEOUT": "12", "AWS_EC2_METADATA_DISABLED": "true"}


@dataclass
class Rig(Site):
    token: str = ""
    database: str = ""  # where it is not the home's own
    stack: ExitStack = field(default_factory=ExitStack)

    def __post_init__(self):
        self.home, self.settings = Path(self.home), SETTINGS | self.settings

    def up(self):
        """Run until `stack` is closed."""
        self.stack.enter_context(self.running())

    def connect(self):
        address = self.database or f"host={self.home}/postgres user=locpromo"
        return psycopg.connect(address, autocommit=True, row_factory=namedtuple_row)

    def sql(self, query, *values):
        with self.connect() as connection:
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description else None

    def count(self, rows, *values):
        return self.sql(f"SELECT count(*) AS n FROM {rows}", *values)[0].n

    def fetch(self, method, path, headers=(), **body):
        headers = {"Connection": "close", **dict(headers)}
        return urllib3.request(method, self.url + path, headers=headers, retries=False, timeout=PATIENCE, **body)

    def request(self, method, path, **body):
        return self.fetch(method, f"/api/v1/{path}", {"Authorization": f"Bearer {self.token}"}, **body)

    def get(self, path):
        reply = self.request("GET", path)
        assert reply.status == 200, reply.data
        return reply.json()

    def start(self, path, **body):
        """The id of the job that a request starts."""
        reply = self.request("POST", path, **body or {"json": {}})
        assert reply.status == 202, reply.data
        return reply.json().get("job", reply.json())["id"]

    def start_import(self, name, folder):
        return self.start(
            f"datasets/{name}/imports/", fields={p.stem: (p.name, p.read_bytes()) for p in folder.iterdir()}
        )

    def job(self, number):
        return self.sql("SELECT * FROM jobs_job WHERE id = %s", number)[0]

    def ended(self, number):
        def once_ended():
            with suppress(psycopg.OperationalError):  # on a full disk, PostgreSQL may turn new connections away
                return (job := self.job(number)).finished_at and job

        return eventually(once_ended)

    def succeeded(self, number):
        job = self.ended(number)
        assert job.status == "done", job.traceback or job.error
        return job

    def live_run(self, name):
        query = "SELECT r.* FROM training_run r JOIN training_deployment ON run_id = r.id JOIN datasets_dataset d"
        return self.sql(f"{query} ON d.id = r.dataset_id WHERE name = %s", name)[0]

    def suggestions(self, name="town"):
        """What the live model answers for the most active person."""
        person = self.get(f"datasets/{name}/people/?limit=1")["results"][0]["user_id"]
        return self.get(f"datasets/{name}/recommendations/?user_id={person}")["results"]

    def busiest_venue(self, name="town"):
        query = "SELECT v.* FROM datasets_venue v JOIN datasets_dataset d ON d.id = dataset_id WHERE d.name = %s"
        return self.sql(f"{query} ORDER BY visitor_count DESC, id LIMIT 1", name)[0]

    def plan(self, k):
        return self.request("GET", f"venues/{self.busiest_venue().id}/plan/?pool=everyone&k={k}").json()

    def seeds(self, k):
        return eventually(lambda: self.plan(k).get("seeds"))

    def add_checkin(self, user_id, name="town", day=1):
        checkin = {"user_id": user_id, "venue_id": self.busiest_venue().external_id, "time": f"2026-06-0{day}T12:00Z"}
        reply = self.request("POST", f"datasets/{name}/batches/", json={"checkins": [checkin]})
        assert reply.json()["added"]["checkins"] == 1

    def is_healthy(self):
        with suppress(urllib3.exceptions.HTTPError):
            return self.fetch("GET", "/healthz").status == 200

    def service(self, name):
        return psutil.Process(json.loads((self.home / f"run/{name}.service").read_text())["pid"])

    def server(self, name):
        return psutil.Process(int((self.home / f"run/{name}.pid").read_text()))

    def send(self, task, *arguments, queue):
        with Celery(broker=f"redis+socket://{self.home}/redis/redis.sock", set_as_current=False, fixups=[]) as app:
            app.send_task(task, arguments, queue=queue)

    @contextmanager
    def showing_logs(self):
        """Print what was logged meanwhile, which pytest shows if the test fails."""
        sizes = {log: log.stat().st_size for log in self.home.glob("logs/*.log")}
        yield
        for log, size in sizes.items():
            print(log.name, log.read_bytes()[size:][-1500:].decode(errors="replace"), sep="\n")

    @contextmanager
    def stalling(self, event, condition="true"):
        """Hold whoever causes a trigger's event, such as INSERT ON a table, so that a fault strikes at a known step."""
        with self.connect() as gate:
            gate.execute(
                f"SELECT pg_advisory_lock({GATE}); CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql"
                f" AS 'BEGIN PERFORM pg_advisory_xact_lock_shared({GATE}); RETURN NEW; END';"
                f" CREATE OR REPLACE TRIGGER stall BEFORE {event} FOR EACH ROW WHEN ({condition})"
                " EXECUTE FUNCTION stall()"
            )
            yield gate

    def await_stalled(self, count=1):
        eventually(lambda: self.count(f"pg_locks WHERE objid = {GATE} AND NOT granted") == count)

    def kill_stalled(self, *processes):
        """Kill these processes, or the long worker's children, and spare the wait for their heartbeats to be missed."""
        kill(*processes or self.service("long-worker").children())
        self.await_stalled(0)
        self.sql("UPDATE jobs_job SET signalled_at = signalled_at - interval '2s' WHERE status = 'running'")

    def remove_stalls(self):
        self.sql("DROP FUNCTION IF EXISTS stall CASCADE")


@contextmanager
def frozen(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def damage(folder):
    """Overwrite the arrays' contents in place, leaving their headers and sizes as they were."""
    for path in folder.glob("*.npy"):
        with path.open("r+b") as file:
            file.seek(128)
            file.write(b"\x7f" * (path.stat().st_size - 128))
