"""Celery's scheduler, made to carry on when the clock is put back."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from django_celery_beat.schedulers import DatabaseScheduler, ModelEntry

CLOCK_SKEW = timedelta(seconds=5)  # between two schedulers' machines
LONG_AGO = timedelta(days=366)


class Entry(ModelEntry):
    """A task that has never run, or last ran in the future, is due now. Every periodic task is safe to run early."""

    def __init__(self, model: Any, app: Any = None) -> None:
        never_ran = model.last_run_at is None  # it would count from each start, and a daily one might never run
        super().__init__(model, app)
        if never_ran or self.is_ahead_of_clock():
            self.last_run_at = model.last_run_at = timezone.now() - LONG_AGO

    def is_ahead_of_clock(self) -> bool:
        return self.model.last_run_at > timezone.now() + CLOCK_SKEW  # each run replaces the entry, but not its model


class Scheduler(DatabaseScheduler):
    Entry = Entry

    def tick(self, *args: Any, **kwargs: Any) -> float:
        if any(entry.is_ahead_of_clock() for entry in self._schedule.values()):
            # Read the tasks as at the start, and drop the queue of times at which they were to run.
            self._initial_read, self._heap = True, None
        return super().tick(*args, **kwargs)
