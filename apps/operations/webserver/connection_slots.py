"""The few database connections that a web process's many threads take turns with."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper


class ConnectionSlots:
    """A thread needs a slot to run a request. The slot used last is lent first, so a quiet site keeps few open."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._lock = threading.Lock()
        self._idle: list[tuple[BaseDatabaseWrapper, float]] = []  # with the time of their return

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for a slot, and make its connection this thread's."""
        self._take()
        try:
            yield
        finally:
            self._give_back()

    @contextmanager
    def given_up(self) -> Iterator[None]:
        """Let others have this thread's slot for a while, unless it is in a transaction."""
        if connection.in_atomic_block:
            yield
            return
        self._give_back()
        try:
            yield
        finally:
            self._take()

    def close_idle(self, seconds: float) -> None:
        """Close the connections that have been idle for longer than `seconds`."""
        with self._lock:
            for database, returned_at in self._idle:
                if time.monotonic() - returned_at > seconds:
                    database.close()

    def _take(self) -> None:
        self._free.acquire()
        with self._lock:
            database = self._idle.pop()[0] if self._idle else _new_connection()
        connections[DEFAULT_DB_ALIAS] = database

    def _give_back(self) -> None:
        database = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        try:
            database.close_if_unusable_or_obsolete()
        finally:
            with self._lock:
                self._idle.append((database, time.monotonic()))
            self._free.release()


def _new_connection() -> BaseDatabaseWrapper:
    """Make a connection that threads may pass on. It connects on first use."""
    database = connections.create_connection(DEFAULT_DB_ALIAS)
    database.inc_thread_sharing()
    return database
