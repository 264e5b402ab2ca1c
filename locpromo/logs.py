"""Every log line says which request or job it belongs to, and none holds the id of a person in the data.

A log cannot be erased from. So it gets no exception's message, which may quote a row, and no address as it was asked
for, but the exception's type and frames, and the address's pattern.
"""

import logging
import os
import re
import secrets
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

_context: ContextVar[str] = ContextVar("context", default="-")


@contextmanager
def about(context: str) -> Iterator[None]:
    """Label the log lines of a block with the request or job that they belong to."""
    previous = _context.set(context)
    try:
        yield
    finally:
        _context.reset(previous)


class ContextFilter(logging.Filter):
    """Adds the label to each record, and takes out whatever could quote the data."""

    def filter(self, record: logging.LogRecord) -> bool:
        # Django logs a response after the middleware has finished with it.
        record.context = getattr(getattr(record, "request", None), "log_context", _context.get())
        _leave_out_data(record)
        return True


def describe(error: BaseException) -> str:
    """Name an exception by its type, and by the system's or the database's code for it."""
    kind = type(error)
    name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return f"{name} ({os.strerror(error.errno)})"
    if code := getattr(error, "sqlstate", None) or getattr(error, "smtp_code", None):
        return f"{name} ({code})"
    return name


def format_traceback(error: BaseException) -> str:
    """Format an exception and those that led to it, with their frames and without their messages."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return "\n\nwhich led to:\n\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(link.__traceback__))}{describe(link)}"
        for link in reversed(chain)
    )


def _leave_out_data(record: logging.LogRecord) -> None:
    error = record.exc_info[1] if record.exc_info else None
    request, status = getattr(record, "request", None), getattr(record, "status_code", 500)
    if isinstance(request, HttpRequest):
        route = f"/{request.resolver_match.route}" if request.resolver_match else "an unknown address"
        message = f"{status} for {request.method} {route}"
    else:
        if isinstance(record.args, tuple):
            record.args = tuple(describe(arg) if isinstance(arg, BaseException) else arg for arg in record.args)
        message = describe(record.msg) if isinstance(record.msg, BaseException) else record.getMessage()
        if error is not None and str(error):  # Celery, for one, puts it into the message too
            message = message.replace(repr(error), describe(error)).replace(str(error), describe(error))
    record.msg, record.args, record.exc_info = message, None, None
    if error is not None and status >= 500:  # a refusal is no fault
        record.exc_text = format_traceback(error)


def request_id_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Give each request an id, for its log lines and its reply. A proxy's plain X-Request-ID is kept."""

    def middleware(request: HttpRequest) -> HttpResponse:
        given = request.headers.get("X-Request-ID", "")
        request_id = given if re.fullmatch(r"[\w-]{8,64}", given, re.ASCII) else secrets.token_hex(8)
        request.log_context = context = f"request={request_id}"  # type: ignore[attr-defined]
        with about(context):
            response = get_response(request)
        response["X-Request-ID"] = request_id
        return response

    return middleware
