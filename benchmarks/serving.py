"""Pages and the API over HTTP, from a client on the same machine."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import quote, urlsplit

import psutil

from benchmarks.findings import Finding, duration, latencies, timed
from benchmarks.networks import Subject
from benchmarks.product import DATASET, Product

API = f"/api/v1/datasets/{DATASET}"
REQUESTS = 40
BATCH, BATCHES = 2000, 30
CONCURRENT_USERS, LOAD_SECONDS, THINKING_SECONDS = 50, 120, 4.0


class Client:
    """An HTTP client that opens a new connection for each request, and keeps its session."""

    def __init__(self, port: int, headers: dict[str, str]) -> None:
        self.port, self.headers = port, headers

    def ask(self, path: str, body: Any = None) -> tuple[int, bytes]:
        """Send a GET, or a POST if there is a body, and return the reply's status and content."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            payload = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request("GET" if body is None else "POST", path, payload, self.headers)
            reply = connection.getresponse()
            if cookie := SimpleCookie(", ".join(reply.headers.get_all("Set-Cookie", []))).get("sessionid"):
                self.headers["Cookie"] = f"sessionid={cookie.value}"
            return reply.status, reply.read()
        finally:
            connection.close()

    def get(self, path: str, body: Any = None) -> bytes:
        """Return a reply's content, asking again for as long as a worker is busy with it."""
        while (reply := self.ask(path, body))[0] == 202 and body is None:
            pass
        if reply[0] >= 400:
            raise RuntimeError(f"{path} answered {reply[0]}: {reply[1][:300]!r}")
        return reply[1]

    def json(self, path: str, body: Any = None) -> Any:
        """Return a reply's content, parsed."""
        return json.loads(self.get(path, body))

    def seconds(self, paths: list[str]) -> list[float]:
        """Time a request for each path, one after another."""
        return [timed(partial(self.get, path))[0] for path in paths]


class Site:
    """A running product, and a seeded supply of things to ask it. The busiest venue and person are among them."""

    def __init__(self, product: Product, subject: Subject, pid: int) -> None:
        self.subject, self.pid, self.random = subject, pid, random.Random(0)
        token = product.says("user", "token", "admin")
        self.client = Client(product.port, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
        self.client.ask(urlsplit(product.says("user", "link", "admin")).path)
        self.venues = self.client.json(f"{API}/venues/?limit=1000")["results"]
        self.unasked = self.venues[:1] + self.random.sample(self.venues[1:], len(self.venues) - 1)
        busiest = self.client.json(f"{API}/people/?limit=1")["results"][0]["user_id"]
        self.people = [busiest, *subject.named_network.user_ids.sample(999, with_replacement=True, seed=0)]

    def plan(self) -> str:
        """Return the address of a plan for the venue that was asked for longest ago."""
        self.unasked.append(self.unasked.pop(0))
        return f"/api/v1/venues/{self.unasked[-1]['id']}/plan/"

    def list_for(self, person: str) -> str:
        """Return the address of a person's recommendations."""
        return f"{API}/recommendations/?user_id={quote(person)}"

    def tile(self) -> str:
        """Return the address of a map tile over a random venue."""
        venue, zoom = self.random.choice(self.venues), self.random.randint(0, 15)
        north = math.asinh(math.tan(math.radians(venue["lat"]))) / math.pi
        x, y = int((venue["lon"] / 360 + 0.5) * 2**zoom), int((1 - north) / 2 * 2**zoom)
        return f"/directory/{DATASET}/tiles/{zoom}/{x}/{y}.mvt"

    def search(self) -> str:
        """Return the address of a random search by name, area or category."""
        venue = self.random.choice(self.venues)
        word = self.random.choice((venue["name"] or venue["venue_id"]).split())[: self.random.randint(2, 9)]
        box = f"{venue['lon'] - 0.02},{venue['lat'] - 0.02},{venue['lon'] + 0.02},{venue['lat'] + 0.02}"
        queries = [f"q={quote(word)}", f"box={box}", *(f"category={quote(name)}" for name in venue["categories"][:1])]
        return f"/directory/{DATASET}/?{self.random.choice(queries)}"

    def kinds(self) -> dict[str, Callable[[], str]]:
        """Return a maker of addresses for each kind of request that needs no model."""
        pages = [f"/datasets/{DATASET}/{page}" for page in ("", "people/", "models/", "lab/", "lab/new/")]
        pages += ["/datasets/", "/jobs/", "/status/", "/admin/datasets/checkin/", "/admin/datasets/venue/"]
        lists = [f"{API}/{rows}" for rows in ("people/", "venues/", "venues/?offset=5000", "runs/")] + ["/api/v1/jobs/"]
        first = self.venues[0]["id"] // 10**10 * 10**10
        return {
            "Map tiles": self.tile,
            "Venue search": self.search,
            "A venue's customers page": lambda: f"/venues/{self.random.choice(self.venues[:100])['id']}/customers/",
            "A person's page": lambda: (
                f"/people/{first + self.random.randrange(self.subject.named_network.network.people)}/"
            ),
            "Other pages": lambda: self.random.choice(pages),
            "API lists": lambda: self.random.choice(lists),
        }


def answering(site: Site) -> Iterator[Finding]:
    """Time each kind of request alone, and then plans while training runs."""
    client = site.client
    for path in [site.plan(), *map(site.list_for, site.people[-8:])]:  # until each process has loaded the models
        client.get(path)
    yield latencies("Seeds for a venue not asked before", client.seconds([site.plan() for _ in range(REQUESTS)]))
    yield latencies("One person's recommendations", client.seconds(list(map(site.list_for, site.people[:200]))))
    for kind, address in site.kinds().items():
        yield latencies(kind, client.seconds([address() for _ in range(REQUESTS)]))

    job = urlsplit(client.json(f"{API}/runs/", {})["url"]).path
    seconds: list[float] = []
    while (status := client.json(job)["status"]) in ("queued", "running") and len(seconds) < 3 * REQUESTS:
        seconds += [timed(lambda: client.get(site.plan()))[0]] if status == "running" else []
    client.get(f"{job}cancel/", {})
    while client.json(job)["status"] == "running":
        time.sleep(0.5)
    yield latencies("Seeds while training runs", seconds)


def streaming(site: Site) -> Iterator[Finding]:
    """Measure how many live check-ins the site takes in a second."""
    checkins, start = site.subject.tables.checkins, datetime.now(UTC) - timedelta(days=1)
    rows = checkins.select("user_id", "venue_id").sample(BATCH * BATCHES, with_replacement=True, seed=0).to_dicts()
    rows = [row | {"time": (start + timedelta(seconds=at)).isoformat()} for at, row in enumerate(rows)]
    bodies = [json.dumps({"checkins": rows[at : at + BATCH]}).encode() for at in range(0, len(rows), BATCH)]
    seconds, added = timed(lambda: sum(site.client.json(f"{API}/batches/", b)["added"]["checkins"] for b in bodies))
    rate = round(added / seconds)
    yield Finding(f"Live check-ins, in batches of {BATCH:,}", f"{rate:,} a second", figures={"a second": rate})
    yield duration("The first list after them", *site.client.seconds([site.list_for(rows[-1]["user_id"])]))


def crowding(site: Site) -> Iterator[Finding]:
    """Time the requests of many people who each ask for something every few seconds."""
    kinds = [*site.kinds().values(), site.plan, lambda: site.list_for(site.random.choice(site.people))]
    end, replies = time.monotonic() + LOAD_SECONDS, []

    def browse(person: int) -> None:
        while time.sleep(site.random.uniform(0, THINKING_SECONDS)) or time.monotonic() < end:  # type: ignore[func-returns-value]
            replies.append(timed(lambda: site.client.ask(site.random.choice(kinds)())[0]))

    def private_mib() -> int:
        total = 0
        for process in psutil.Process(site.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # the database's short-lived helpers
                total += process.memory_full_info().uss
        return round(total / 2**20)

    with ThreadPoolExecutor(CONCURRENT_USERS) as threads:
        people = threads.map(browse, range(CONCURRENT_USERS))
        time.sleep(LOAD_SECONDS / 2)
        halfway = private_mib()
        list(people)
    errors = sum(status >= 400 for _, status in replies)
    at_the_end = private_mib()
    memory = f"{halfway} MiB halfway, {at_the_end} at the end"
    times = latencies(f"{CONCURRENT_USERS} people for two minutes", [seconds for seconds, _ in replies])
    yield replace(
        times,
        ours=f"{len(replies):,} requests, {errors} errors, {times.ours}; {memory}",
        figures={**times.figures, "MiB halfway": halfway, "MiB at the end": at_the_end, "errors": errors},
    )
