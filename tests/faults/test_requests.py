"""Requests that come in chunks, slowly, in part, or with a very long address."""

import json
import re
import socket
import time
from contextlib import ExitStack
from http.client import HTTPResponse
from urllib.parse import urlencode

import pytest
import urllib3

from tests.support import PATIENCE, eventually

pytestmark = pytest.mark.faults

JSON = "application/json"


def post_in_chunks(rig, path, body, kind, headers=None):
    chunks = (body[start : start + 50_000] for start in range(0, len(body), 50_000))
    headers = headers or {"Authorization": f"Bearer {rig.token}"}
    return rig.fetch("POST", path, headers | {"Content-Type": kind}, body=chunks)


def batch(rig, user_id):
    row = {"user_id": user_id, "venue_id": rig.busiest_venue().external_id, "time": "2026-06-01T12:00Z"}
    return json.dumps({"checkins": [row]}).encode()


def files_of(sample):
    return urllib3.encode_multipart_formdata({p.stem: (p.name, p.read_bytes()) for p in sample.folder.iterdir()})


def begin(rig, path, kind, length):
    """A connection on which a POST's head has been sent. With no length, the body is to come in chunks."""
    client = socket.create_connection(("127.0.0.1", rig.port), timeout=PATIENCE)
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    head = f"POST /api/v1/{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {rig.token}\r\n"
    client.sendall(f"{head}Content-Type: {kind}\r\n{framing}\r\n\r\n".encode())
    return client


def answer_on(client):
    with HTTPResponse(client) as reply:
        reply.begin()
        return reply.status, json.loads(reply.read())


def test_a_chunked_upload_and_a_chunked_batch_are_stored(rig, sample):
    started = post_in_chunks(rig, "/api/v1/datasets/chunked/imports/", *files_of(sample)).json()
    assert rig.succeeded(started["id"]).result["details"]["added"]["checkins"] == sample.checkins
    for user_id, padding in (("short", 0), ("long", 200_000)):
        reply = post_in_chunks(rig, "/api/v1/datasets/chunked/batches/", b" " * padding + batch(rig, user_id), JSON)
        assert reply.json()["added"]["checkins"] == 1


def test_a_chunked_form_is_read(rig):
    page = rig.fetch("GET", "/password/forgot/")
    token = re.search(r"csrftoken=(\w+)", page.headers["Set-Cookie"])[1]
    form = urlencode({"csrfmiddlewaretoken": token, "email": "nobody@example.com"}).encode()
    kind, cookie = "application/x-www-form-urlencoded", {"Cookie": f"csrftoken={token}"}
    assert post_in_chunks(rig, "/password/forgot/", form, kind, cookie).status == 302


@pytest.mark.parametrize(("excess", "status"), [(0, 200), (1, 413)])
def test_a_chunked_body_has_the_same_limit_as_any(rig, excess, status):
    body = b'{"checkins": []}'.ljust(16 * 2**20 + excess)
    reply = post_in_chunks(rig, "/api/v1/datasets/town/batches/", body, JSON)
    assert (reply.status, b"limit of 16 MiB" in reply.data) == (status, status == 413)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_that_is_cut_short_is_not_acted_on(rig, chunked):
    body = batch(rig, "cut-short")
    with begin(rig, "datasets/town/batches/", JSON, None if chunked else len(body) + 1) as client:
        client.sendall(b"%x\r\n%b\r\n" % (len(body), body) if chunked else body)
        client.shutdown(socket.SHUT_WR)
        status, reply = answer_on(client)
    assert (status, "cut short" in reply["detail"]) == (400, True)
    assert not rig.count("datasets_person WHERE external_id = 'cut-short'")


def test_stalled_requests_time_out_and_delay_nobody_while_a_slow_upload_succeeds(rig, sample):
    body, kind = files_of(sample)
    with ExitStack() as stack:
        stalled = []
        for _ in range(16):
            stalled.append(stack.enter_context(socket.create_connection(("127.0.0.1", rig.port), timeout=PATIENCE)))
            stalled[-1].sendall(b"GET /api/v1/datasets/ HTTP/1.1\r\nHo")
            stalled.append(stack.enter_context(begin(rig, "datasets/stalled/imports/", kind, len(body))))
            stalled[-1].sendall(body[:1000])
        assert len(rig.suggestions()) == 10
        with begin(rig, "datasets/slow/imports/", kind, len(body)) as slow:
            for start in range(7):  # for longer than the six seconds that a request may stand still
                slow.sendall(body[start : start + 1])
                time.sleep(1)
            slow.sendall(body[7:])
            status, job = answer_on(slow)
        assert {answer_on(client)[0] for client in stalled} == {408}
    assert status == 202
    assert rig.succeeded(job["id"]).result["details"]["added"]["checkins"] == sample.checkins
    assert not rig.count("datasets_upload WHERE dataset_name = 'stalled'")


def test_a_plan_takes_400_long_ids(rig, sample):
    ids = [f"{number:03}".ljust(200, "é") for number in range(400)]
    rig.succeeded(rig.start_import("long-ids", sample.folder))
    venue = rig.busiest_venue("long-ids")
    rows = [{"user_id": user_id, "venue_id": venue.external_id, "time": "2026-05-31T12:00Z"} for user_id in ids]
    assert rig.request("POST", "datasets/long-ids/batches/", json={"checkins": rows}).status == 200
    rig.succeeded(rig.start("datasets/long-ids/runs/"))
    query = urlencode({"pool": "everyone", "k": 200, "pin": ids[:200], "exclude": ids[200:]}, doseq=True)
    path = f"venues/{venue.id}/plan/?{query}"
    first = rig.request("GET", path)
    assert first.status in (200, 202), first.data
    seeds = eventually(lambda: rig.request("GET", path).json().get("seeds"))
    assert {seed["name"] for seed in seeds} == set(ids[:200])


def test_what_the_web_server_turns_away_is_explained_and_not_quoted_in_its_log(rig):
    reply = rig.request("GET", "datasets/?user_id=marker-4711&more=" + "x" * 1_100_000)
    assert (reply.status, "The address is too long" in reply.json()["detail"]) == (414, True)
    with socket.create_connection(("127.0.0.1", rig.port), timeout=PATIENCE) as client:
        client.sendall(b"GET /api/v1/datasets/?user_id=marker-4711\r\n\r\n")
        assert answer_on(client) == (400, {"detail": "The request is not valid HTTP."})
    log = (rig.home / "logs/web.log").read_text()
    assert "Answered 400" in log and "marker-4711" not in log
