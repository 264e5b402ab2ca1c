"""What a job can be. Each app declares its kinds in `jobs.py`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, get_type_hints

import msgspec

from apps.jobs.models import Details, Job, Outcome, Queue
from locpromo.errors import Refusal, TryAgain
from locpromo.progress import Progress, silent
from locpromo.storage import ScratchFile


class Cancelled(Exception):
    """The work is no longer wanted from this attempt."""


class Postponed(TryAgain):
    """The work needs what another job has yet to make. A job that raises this goes back into the queue."""

    status = 503


# Called with the job, its progress callback and its parameters, each of which is JSON or a dataclass.
# A lost job is run again, so it must be safe to repeat.
Work = Callable[..., Outcome[Details]]


@dataclass(frozen=True)
class JobKind(Generic[Details]):
    """A function that can be run as a job, and how it is queued. `job_kind` makes one."""

    name: str
    work: Work[Details]
    queue: Queue
    routine: bool  # it is listed only if it fails, and is kept for a day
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
    """Find the job's kind, or None if only an earlier version of the product had it."""
    module = f"apps.{job.kind.partition('.')[0]}.jobs"
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if not module.startswith(str(error.name)):
            raise
    return _kinds.get(job.kind)


def is_compulsory(job: Job) -> bool:
    """Say whether the job is of a kind that nobody may cancel."""
    kind = kind_of(job)
    return kind is not None and kind.compulsory


def perform(job: Job, progress: Progress) -> Outcome:
    """Call the job's function with its stored parameters, and return its outcome."""
    kind = kind_of(job)
    if kind is None or (parameters := _typed_parameters(kind.work, job)) is None:
        raise Refusal("This job was queued by another version of locpromo, and this one cannot do it. Start it again.")
    return kind.work(job, progress, **parameters)


def _typed_parameters(work: Work, job: Job) -> dict[str, Any] | None:
    """Read the job's parameters back into the dataclasses that `work` declares. None if they do not fit it."""
    signature, parameters = inspect.signature(work), dict(job.parameters)
    try:
        signature.bind(job, silent, **parameters)
        for name, declared in signature.parameters.items():
            if name in parameters and is_dataclass(declared.annotation):
                parameters[name] = msgspec.convert(parameters[name], declared.annotation)
    except (TypeError, msgspec.ValidationError):
        return None
    return parameters


def as_json(outcome: Outcome) -> dict[str, Any]:
    """Convert an outcome to what `Job.result` stores."""
    stored = msgspec.to_builtins(outcome)
    return stored | {"details": stored["details"] or {}}


def commit_result(job: Job, outcome: Outcome[Details]) -> Outcome[Details]:
    """Store the job's result, or raise `Cancelled` if the job is no longer wanted.

    Call it last in the transaction that commits the job's effect. From then on the job is done, come what may.
    """
    if not job.this_attempt().filter(cancelling=False).update(result=as_json(outcome)):
        raise Cancelled
    return outcome


def attach_file(job: Job, path: Path) -> None:
    """Offer a scratch file as the job's download."""
    with path.open("rb") as file:
        job.file.save(path.name, ScratchFile(file), save=False)
    job.save(update_fields=["file"])
