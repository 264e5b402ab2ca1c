"""The one place where jobs run. It owns progress, the log, the heartbeat, cancelling and failure."""

import logging
import os
import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

from django.conf import settings
from django.db import Error, OperationalError, connection
from django.db.models import F
from django.db.models.functions import Now
from psycopg.errors import AdminShutdown

from apps.jobs import broker, job_lock
from apps.jobs.kinds import Cancelled, Postponed, as_json, perform
from apps.jobs.models import Job, JobQuerySet, JobStatus, Queue
from apps.jobs.signals import announce_end
from locpromo import logs
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent
from locpromo.runtime import outages, servers

logger = logging.getLogger(__name__)
Value = TypeVar("Value")

HEARTBEAT_SECONDS = 0.5
MAX_LOG_STEPS = 200
MAX_ATTEMPTS = 3  # in a row that are lost by accident


class Heartbeat:
    """Calls `beat`, which says whether the work is still wanted, on a connection outside the work's transaction.

    An `expendable` process does nothing but this work, and is replaced if it ends.
    """

    def __init__(self, beat: Callable[[], bool], expendable: bool) -> None:
        self._beat, self._expendable = beat, expendable
        self._wanted = True
        self._over = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_beating, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._over.set()

    def stop_if_unwanted(self) -> None:
        """Raise `Cancelled` if the latest beat found that the work is no longer wanted."""
        if not self._wanted:
            raise Cancelled

    def _keep_beating(self) -> None:
        wanted_at = time.monotonic()
        while not self._over.wait(HEARTBEAT_SECONDS):
            try:
                if wanted := self._beat():
                    wanted_at = time.monotonic()
                elif self._expendable and not self._wanted and time.monotonic() - wanted_at > settings.JOB_TIMEOUT:
                    logger.warning("Work that is no longer wanted has not stopped, so its process is being ended.")
                    os._exit(1)
                self._wanted = wanted
            except Error:
                connection.close()  # the database is restarting: try again at the next beat
        connection.close()


def is_expendable(job: Job) -> bool:
    """Say whether the job has a worker's child process to itself."""
    return job.queue == Queue.LONG and bool(job.worker)


class JobAttempt:
    """One execution of a claimed job."""

    def __init__(self, job: Job, on_progress: Progress) -> None:
        # Once the job is given up for lost, this attempt can no longer write to it.
        self.row = job.this_attempt()
        self.job = job
        self.on_progress = on_progress
        self.done = 0.0
        self.step = ""
        self.log: list[tuple[float, str]] = []
        self.began = time.monotonic()
        self.heartbeat = Heartbeat(self._beat, is_expendable(job))

    def run(self) -> bool:
        """Do the work and record how it ended. True if it lost the database, and the job is queued again."""
        with self.heartbeat:
            try:
                outcome = perform(self.job, self._report)
            except Cancelled:
                self._finish(JobStatus.CANCELLED)
            except (KeyboardInterrupt, SystemExit):
                connection.close()  # it may be in the middle of a COPY
                if self.job.foreground:  # a worker that is stopping leaves the job for the next
                    self._finish(JobStatus.CANCELLED)
                elif not self.job.worker:  # a command was doing a worker's job
                    self._queue_again(excused=True)
                raise
            except Postponed as reason:
                if self.job.foreground:
                    self._finish(JobStatus.FAILED, error=str(reason))
                else:
                    self._queue_again(excused=True, step="Waiting for another job")
            except Refusal as refusal:
                self._finish(JobStatus.FAILED, error=str(refusal), error_options=refusal.options)
            except Exception as error:
                return self._handle_crash(error)
            else:
                self._finish(JobStatus.DONE, progress=1, result=as_json(outcome))
        return False

    def _handle_crash(self, error: Exception) -> bool:
        outage = outages.explain(error)
        shut_down = isinstance(error.__cause__, AdminShutdown)
        attempts = self.job.attempts - self.job.excused_attempts
        if outage in outages.DATABASE_OUTAGES and (shut_down or attempts < MAX_ATTEMPTS):
            logger.warning("Lost the database. The job will start again once it is back.")
            return self._queue_again(excused=shut_down)
        if outage:
            logger.warning("%s (%s)", outage, logs.describe(error))
        else:
            logger.exception("Job %s crashed", self.job.pk)
        cause = f"Something unexpected went wrong ({type(error).__name__})."
        advice = "An admin can see the details on the job's page."
        self._finish(JobStatus.FAILED, error=outage or f"{cause} {advice}", traceback=logs.format_traceback(error))
        return False

    def _queue_again(self, excused: bool, step: str = "") -> bool:
        """Put the job back into the queue. False if it was cancelled or committed meanwhile, and has ended."""
        if excused:
            self._with_retry(self.row.excuse_attempts)
        again = self.row.filter(cancelling=False, result={})
        if self._with_retry(lambda: again.update(status=JobStatus.QUEUED, signalled_at=Now(), progress=0, step=step)):
            return True
        self._finish(JobStatus.CANCELLED)
        return False

    def _report(self, done: float, step: str) -> None:
        self.heartbeat.stop_if_unwanted()
        if step != self.step and len(self.log) < MAX_LOG_STEPS:
            self.log.append((round(time.monotonic() - self.began, 1), step))
        self.done, self.step = max(self.done, min(done, 1.0)), step
        self.on_progress(self.done, step)

    def _finish(self, status: JobStatus, **fields: Any) -> None:
        # What goes wrong after the effect is committed does not undo it.
        if status != JobStatus.DONE and self._with_retry(self.row.exclude(result={}).exists):
            status, fields = JobStatus.DONE, {"progress": 1}
        if self._with_retry(lambda: self.row.update(status=status, finished_at=Now(), log=self.log, step="", **fields)):
            # Never the error, which may quote a row. The job keeps it, where an erasure can reach it.
            logger.info("%s after %.1f s.", status.label, time.monotonic() - self.began)
            self._with_retry(lambda: announce_end(self.job.pk))

    def _with_retry(self, query: Callable[[], Value]) -> Value:
        """Wait for the database to come back. A worker has nothing better to do, but a command gives up in time."""
        deadline = time.monotonic() + settings.JOB_TIMEOUT
        while True:
            try:
                return query()
            except OperationalError:
                if not self.job.worker and time.monotonic() > deadline:
                    raise
            connection.close()
            time.sleep(HEARTBEAT_SECONDS)
            if not self.job.worker:  # there may be no `up` to do it
                servers.revive_database()

    def _beat(self) -> bool:
        self.row.update(signalled_at=Now(), progress=self.done, step=self.step, log=list(self.log))
        return self.row.filter(cancelling=False).exists()


def run(job_id: int, on_progress: Progress = silent, worker: str = "") -> None:
    """Claim a queued job and do it, in the named worker or else in a command.

    A second delivery finds nothing to claim. A job whose lane is busy stays queued, and is sent again later.
    """
    queued = Job.objects.filter(pk=job_id, status=JobStatus.QUEUED)
    claim = {"attempts": F("attempts") + 1, "started_at": Now(), "signalled_at": Now(), "progress": 0, "step": ""}
    if not (job := queued.first()):
        return
    again = True
    while again:
        with logs.about(f"job={job_id}"), job_lock.try_job(job_id) as is_ours, job_lock.try_lane(job.lane) as lane_free:
            # A command cannot leave the earlier jobs to workers, since none may be running.
            if is_ours and (not lane_free or (worker and _waiting_in(job.lane).filter(pk__lt=job_id).exists())):
                queued.update(step="Waiting for the job before it")
                return
            if not (is_ours and queued.update(status=JobStatus.RUNNING, worker=worker, **claim)):
                return
            again = JobAttempt(Job.objects.get(pk=job_id), on_progress).run()
    if following := _waiting_in(job.lane).exclude(pk=job_id).last():
        broker.send(following.pk, following.queue)


def _waiting_in(lane: str) -> JobQuerySet:
    return Job.objects.filter(lane=lane, status=JobStatus.QUEUED, foreground=False) if lane else Job.objects.none()
