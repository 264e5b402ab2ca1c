"""What a job can be. Each app declares its kinds in `jobs.py`."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from apps.jobs.models import Job, Queue
from locpromo.errors import Refusal, TryAgain
from locpromo.progress import Progress
from locpromo.storage import ScratchFile


class Cancelled(Exception):
    """The work is no longer wanted from this attempt."""


class Postponed(TryAgain):
    """The work needs what another job has yet to make. A job that raises this goes back into the queue."""

    status = 503


@dataclass(frozen=True)
class Outcome:
    summary: str
    notes: list[str] = field(default_factory=list)
    # The view that shows what was made, and its argument. An address would make a command import every view.
    page: tuple[str, str | int] | None = None
    details: dict[str, Any] = field(default_factory=dict)


# Called with the job, its progress callback and its parameters. A lost job is run again, so it must be safe to repeat.
Work = Callable[..., Outcome]


@dataclass(frozen=True)
class Kind:
    name: str
    work: Work
    queue: Queue
    routine: bool
    compulsory: bool  # nobody may cancel it
    lane: str


_kinds: dict[str, Kind] = {}


def job_kind(
    queue: Queue = Queue.LONG, routine: bool = False, compulsory: bool = False, lane: str = ""
) -> Callable[[Work], Kind]:
    """Declare a kind. It is named `app.function`, so that a worker imports only the app that it needs.

    Jobs with the same `lane` run one at a time, and the rest wait in the queue. It is a format string that may name
    `dataset` and the job's parameters.
    """

    def register(work: Work) -> Kind:
        name = f"{work.__module__.split('.')[1]}.{work.__name__}"
        _kinds[name] = Kind(name, work, queue, routine, compulsory, lane)
        return _kinds[name]

    return register


def kind_of(job: Job) -> Kind | None:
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


def conclude(job: Job, outcome: Outcome) -> Outcome:
    """Call it last in the transaction that commits the job's effect. From then on the job is done, come what may."""
    if not job.this_attempt().filter(cancelling=False).update(result=asdict(outcome)):
        raise Cancelled
    return outcome


def attach(job: Job, path: Path) -> None:
    """Offer a scratch file as the job's download."""
    with path.open("rb") as file:
        job.file.save(path.name, ScratchFile(file), save=False)
    job.save(update_fields=["file"])
