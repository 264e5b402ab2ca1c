"""What a job can be. Each app declares its kinds in `jobs.py`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec

from apps.jobs.models import Job, Queue
from locpromo.errors import Refusal, TryAgain
from locpromo.progress import Progress
from locpromo.storage import ScratchFile

Details = TypeVar("Details")


class Cancelled(Exception):
    """The work is no longer wanted from this attempt."""


class Postponed(TryAgain):
    """The work needs what another job has yet to make. A job that raises this goes back into the queue."""

    status = 503


@dataclass(frozen=True)
class Outcome(Generic[Details]):
    """What a job returns. `details` is a dataclass of its kind's own, which `JobKind.outcome_of` reads back."""

    summary: str
    notes: list[str] = field(default_factory=list)
    # The view that shows what was made, and its argument. An address would make a command import every view.
    page: tuple[str, str | int] | None = None
    details: Details = None  # type: ignore[assignment]


# Called with the job, its progress callback and its parameters. A lost job is run again, so it must be safe to repeat.
Work = Callable[..., Outcome[Details]]


@dataclass(frozen=True)
class JobKind(Generic[Details]):
    name: str
    work: Work[Details]
    queue: Queue
    routine: bool
    compulsory: bool  # nobody may cancel it
    lane: str

    def outcome_of(self, job: Job) -> Outcome[Details]:
        """Read a finished job's result back into the type that its function declares."""
        return msgspec.convert(job.result, get_type_hints(self.work)["return"])


_kinds: dict[str, JobKind] = {}


def job_kind(
    queue: Queue = Queue.LONG, routine: bool = False, compulsory: bool = False, lane: str = ""
) -> Callable[[Work[Details]], JobKind[Details]]:
    """Declare a kind. It is named `app.function`, so that a worker imports only the app that it needs.

    Jobs with the same `lane` run one at a time, and the rest wait in the queue. It is a format string that may name
    `dataset` and the job's parameters.
    """

    def register(work: Work[Details]) -> JobKind[Details]:
        name = f"{work.__module__.split('.')[1]}.{work.__name__}"
        _kinds[name] = JobKind(name, work, queue, routine, compulsory, lane)
        return _kinds[name]

    return register


def kind_of(job: Job) -> JobKind | None:
    """The job's kind, or None if only an earlier version of the product had it."""
    module = f"apps.{job.kind.partition('.')[0]}.jobs"
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if not module.startswith(str(error.name)):
            raise
    return _kinds.get(job.kind)


def is_compulsory(job: Job) -> bool:
    kind = kind_of(job)
    return kind is not None and kind.compulsory


def perform(job: Job, progress: Progress) -> Outcome:
    kind = kind_of(job)
    if kind is None or not _takes(kind.work, job, progress, **job.parameters):
        raise Refusal("This job was queued by another version of locpromo, and this one cannot do it. Start it again.")
    return kind.work(job, progress, **job.parameters)


def _takes(work: Work, /, *arguments: Any, **parameters: Any) -> bool:
    try:
        inspect.signature(work).bind(*arguments, **parameters)
    except TypeError:
        return False
    return True


def as_json(outcome: Outcome) -> dict[str, Any]:
    stored = msgspec.to_builtins(outcome)
    return stored | {"details": stored["details"] or {}}


def commit_result(job: Job, outcome: Outcome[Details]) -> Outcome[Details]:
    """Call it last in the transaction that commits the job's effect. From then on the job is done, come what may."""
    if not job.this_attempt().filter(cancelling=False).update(result=as_json(outcome)):
        raise Cancelled
    return outcome


def attach_file(job: Job, path: Path) -> None:
    """Offer a scratch file as the job's download."""
    with path.open("rb") as file:
        job.file.save(path.name, ScratchFile(file), save=False)
    job.save(update_fields=["file"])
