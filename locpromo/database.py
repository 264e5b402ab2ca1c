"""Queries that must stay apart from the caller's transaction."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import connections

Value = TypeVar("Value")


def on_own_connection(work: Callable[[], Value]) -> Value:
    """Call `work` on a new database connection, and return its value. Django gives each thread its own."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(work).result()
        finally:
            thread.submit(connections.close_all)
