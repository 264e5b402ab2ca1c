"""gunicorn's threaded worker, with limits on how long a client may keep it waiting."""

import errno
import json
import logging
import socket
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.conf import settings
from gunicorn import util
from gunicorn.http import errors
from gunicorn.workers.gthread import ThreadWorker

from locpromo.web.refusals import SERVER_ERROR

logger = logging.getLogger(__name__)

# The address and the headers together. A plan's address names everyone who is pinned or left out.
HEAD_BYTES = 2**20
TOO_LONG = (
    "The address is too long: with its headers, a request may take 1 MiB. If it is a plan's, pin or leave out fewer"
    " people."
)


class HeadTooLong(Exception):
    pass


class HeadTooSlow(Exception):
    pass


class ClientSocket(socket.socket):
    """A socket that waits only so long for a request's whole head, and for each piece of a body or a reply."""

    opening = b""  # the request's first bytes
    _head_due: float | None = None
    _head_bytes = 0

    def expect_head(self) -> None:
        """Start the clock and the byte count for a request's address and headers."""
        self.opening, self._head_bytes, self._head_due = b"", 0, time.monotonic() + settings.CLIENT_TIMEOUT

    def end_head(self) -> None:
        """Go over to timing each piece on its own."""
        self._head_due = None
        self.settimeout(settings.CLIENT_TIMEOUT)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if self._head_due is None:
            return super().recv(size, flags)
        if self._head_bytes > HEAD_BYTES:
            raise HeadTooLong
        self.settimeout(max(self._head_due - time.monotonic(), 0.001))
        try:
            data = super().recv(size, flags)
        except TimeoutError:
            raise HeadTooSlow from None
        self.opening = (self.opening + data)[:16]
        self._head_bytes += len(data)
        return data

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        """Time each piece. Python would time the whole, and cut off a slow download that is moving."""
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self.send(rest, flags) :]
        except TimeoutError:
            raise BrokenPipeError(errno.EPIPE, "The client stopped reading") from None


class Worker(ThreadWorker):
    """gunicorn's threaded worker, on `ClientSocket`s."""

    def enqueue_req(self, conn: Any) -> None:
        if not isinstance(conn.sock, ClientSocket):
            conn.sock = ClientSocket(fileno=conn.sock.detach())
        super().enqueue_req(conn)

    def handle(self, conn: Any) -> Any:
        conn.sock.expect_head()
        keep_open = super().handle(conn)
        if not keep_open:
            _close_gracefully(conn.sock)
        return keep_open

    def handle_request(self, req: Any, conn: Any) -> bool:
        conn.sock.end_head()
        return super().handle_request(req, conn)

    def handle_error(self, req: Any, client: ClientSocket, addr: Any, exc: Exception) -> None:
        """Answer what never reached Django. gunicorn's own log line would quote the address, with any ids in it."""
        if isinstance(exc, HeadTooLong):
            status, message = HTTPStatus.REQUEST_URI_TOO_LONG, TOO_LONG
        elif isinstance(exc, HeadTooSlow):
            status, message = HTTPStatus.REQUEST_TIMEOUT, "The request did not arrive in time. Send it again."
        elif isinstance(exc, errors.LimitRequestHeaders):
            status, message = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "The request has too many headers."
        elif isinstance(exc, errors.ParseException | errors.InvalidChunkSize | errors.ChunkMissingTerminator):
            status, message = HTTPStatus.BAD_REQUEST, "The request is not valid HTTP."
        else:
            status, message = HTTPStatus.INTERNAL_SERVER_ERROR, SERVER_ERROR
        logger.warning("Answered %d to %s.", status, type(exc).__name__, exc_info=status >= 500)
        client.end_head()
        with suppress(OSError):
            client.sendall(_reply(status, message, as_json=b" /api/" in client.opening))


def _reply(status: HTTPStatus, message: str, as_json: bool) -> bytes:
    kind, body = ("application/json", json.dumps({"detail": message})) if as_json else ("text/plain", message)
    head = f"HTTP/1.1 {status:d} {status.phrase}\r\nConnection: close\r\nContent-Type: {kind}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def _close_gracefully(client: ClientSocket) -> None:
    """Give the client its moment to take the reply here. gunicorn would wait in the thread that accepts everyone."""
    with suppress(OSError):
        util.close_graceful(client.dup(), max_drain=2**30)
        client.end_head()
        client.shutdown(socket.SHUT_RD)
