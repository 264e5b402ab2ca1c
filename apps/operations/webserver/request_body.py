"""A request's body, whole or not at all, whether it comes with a length or in chunks."""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest
from django.core.handlers.wsgi import get_path_info
from django.urls import Resolver404, resolve
from gunicorn.http.errors import ParseException

from locpromo.web.middleware import body_limit

PIECE_BYTES = 2**16
FAULT = "locpromo.body_fault"  # where the request's META holds a `BodyFault`, for the middleware to answer with

Waiting = Callable[[], AbstractContextManager[None]]


class BodyFault(BadRequest):
    """The body stalled, was cut short or was too large."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Body(io.RawIOBase):
    """A request's input. Django alone would read a chunked body as empty, and take one cut short for the whole."""

    def __init__(self, environ: dict[str, Any], waiting: Waiting) -> None:
        self._environ, self._source, self._waiting = environ, environ["wsgi.input"], waiting
        self._chunked = _is_chunked(environ)
        self._limit = _limit_of(environ) if self._chunked else int(environ["CONTENT_LENGTH"])
        self._received, self._ahead = 0, b""
        if self._chunked:
            self._state_length()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if FAULT in self._environ:
            raise self._environ[FAULT]
        if not self._ahead:
            with self._waiting():
                self._ahead = self._receive()
        piece, self._ahead = self._ahead[: len(buffer)], self._ahead[len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece)

    def _state_length(self) -> None:
        """Give Django the length that it needs: the true one of a short body, and otherwise the most that it may be."""
        with suppress(BodyFault):  # the middleware answers it
            self._ahead = self._receive()
            self._environ["CONTENT_LENGTH"] = str(self._received if self._received < PIECE_BYTES else self._limit)

    def _receive(self) -> bytes:
        try:
            piece = self._source.read(PIECE_BYTES)
            self._received += len(piece)
            # Django reads no further than the limit, so it would not notice more.
            too_large = self._received > self._limit or (self._received == self._limit and self._source.read(1))
        except TimeoutError:
            raise self._fault("The request stopped arriving, so nothing was done. Send it again.", 408) from None
        except (OSError, ParseException):
            raise self._fault("The request was cut short or garbled, so nothing was done.", 400) from None
        if too_large:
            raise self._fault(f"The request is larger than the limit of {self._limit // 2**20:,} MiB.", 413)
        if not self._chunked and len(piece) < PIECE_BYTES and self._received < self._limit:
            raise self._fault("The request was cut short, so nothing was done.", 400)
        return piece

    def _fault(self, message: str, status: int) -> BodyFault:
        return self._environ.setdefault(FAULT, BodyFault(message, status))


def replace_wsgi_input(environ: dict[str, Any], waiting: Waiting) -> None:
    """Put a `Body` in the place of the request's input. Whenever Django reads, the wait happens inside `waiting()`."""
    if _is_chunked(environ) or environ.get("CONTENT_LENGTH"):
        environ["wsgi.input"] = io.BufferedReader(Body(environ, waiting), PIECE_BYTES)


def _is_chunked(environ: dict[str, Any]) -> bool:
    return "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower()


def _limit_of(environ: dict[str, Any]) -> int:
    try:
        return body_limit(resolve(get_path_info(environ)).func)
    except Resolver404:
        return settings.DATA_UPLOAD_MAX_MEMORY_SIZE
