"""What can be done to a schedule."""

from copy import copy
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from rest_framework import serializers

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.datasets.models import Dataset
from apps.jobs.models import Job, JobQuerySet
from apps.jobs.services import submit
from apps.schedules import jobs, timing
from apps.schedules.models import Schedule
from apps.training.models import RunStatus
from apps.training.serving import live_run
from locpromo import locks
from locpromo.engine import catalogue
from locpromo.errors import Link, Refusal
from locpromo.web.inputs import Number

CLOCK_PUT_BACK = timedelta(minutes=1)  # less than this may be skew between machines
TIMING_FIELDS = ("cron", "time_zone", "paused")
_LOCKED = Schedule.objects.select_for_update(of=["self"])


class Deleted(Refusal):
    """The schedule that a form acts on no longer exists."""

    def __init__(self) -> None:
        link = Link("See the schedules", reverse("schedules:index"))
        super().__init__("This schedule has been deleted meanwhile, so nothing was done.", next_step=link)


class ChangedMeanwhile(Refusal):
    """The schedule is no longer as the user's page showed it."""

    def __init__(self, schedule: Schedule) -> None:
        if schedule.pk:
            message = f"This schedule has been set meanwhile, and is left as it now is: {schedule.in_words}"
            super().__init__(message, next_step=Link("See the schedule", schedule.get_absolute_url()))
        else:
            super().__init__("This schedule has been deleted meanwhile, and is left so.")


class ChoicesSerializer(serializers.Serializer):
    cron = serializers.CharField(required=False, help_text="Five fields. At first, 0 3 * * *.")
    time_zone = serializers.CharField(required=False, max_length=64, help_text="At first, the server's.")
    paused = serializers.BooleanField(required=False)
    skip_unchanged = serializers.BooleanField(
        required=False, help_text="Skip a run if nothing changed. At first, true."
    )
    parameters = serializers.DictField(
        child=serializers.DictField(child=Number()),
        required=False,
        allow_null=True,
        help_text='Such as {"lore": {"decay": 0.1}}. Null keeps the live run\'s.',
    )


def blank_schedule(**fields: Any) -> Schedule:
    """Make an unsaved schedule with the default choices."""
    return Schedule(cron=next(iter(timing.PRESETS)), time_zone=settings.TIME_ZONE, **fields)


@transaction.atomic
def set_schedule(*, dataset: Dataset, user: User | None = None, shown: str | None = None, **choices: Any) -> Schedule:
    """Create the data set's schedule, or change the choices that are given: see `ChoicesSerializer`.

    `shown` is the fingerprint of the schedule as the user's page showed it.
    """
    # There may be no row to lock yet, and two first requests must still take turns.
    locks.lock_until_commit(locks.SCHEDULE.format(dataset_id=dataset.pk))
    before = _LOCKED.filter(dataset=dataset).first() or blank_schedule(dataset=dataset)
    schedule = _with_choices(before, choices)
    if shown not in (None, before.fingerprint) and not (before.pk and schedule.fingerprint == before.fingerprint):
        raise ChangedMeanwhile(before)
    return _save(schedule, before, user)


@transaction.atomic
def change(*, schedule: Schedule, user: User | None, **choices: Any) -> Schedule:
    """Change, pause or resume a schedule that exists. One that was deleted meanwhile is not brought back."""
    before = _locked(schedule)
    return _save(_with_choices(before, choices), before, user)


@transaction.atomic
def delete(*, schedule: Schedule, user: User | None, shown: str | None = None) -> None:
    """Delete a schedule. Deleting it again changes nothing."""
    if current := _LOCKED.filter(pk=schedule.pk).first():
        if shown not in (None, current.fingerprint):
            raise ChangedMeanwhile(current)
        record(Action.SCHEDULE, by=user, subject=current.dataset, detail=f"Deleted: {current.in_words}")
        current.delete()


def _locked(schedule: Schedule) -> Schedule:
    if current := _LOCKED.filter(pk=schedule.pk).first():
        return current
    raise Deleted


def _with_choices(before: Schedule, choices: dict[str, Any]) -> Schedule:
    schedule = copy(before)
    for name, value in choices.items():
        setattr(schedule, name, value)
    schedule.cron = " ".join(schedule.cron.lower().split())
    if schedule.parameters is not None:
        schedule.parameters = catalogue.checked_parameters(schedule.parameters, catalogue.SERVED)
    return schedule


def _save(schedule: Schedule, before: Schedule, user: User | None) -> Schedule:
    changes = []
    if not before.pk or schedule.fingerprint != before.fingerprint:
        changes.append(f"Set: {schedule.in_words}")
    if schedule.paused != before.paused:
        changes.append("Paused." if schedule.paused else "Resumed.")
    if not before.pk or any(getattr(schedule, name) != getattr(before, name) for name in TIMING_FIELDS):
        _set_next_run(schedule)
    if changes:
        schedule.save()
        record(Action.SCHEDULE, by=user, subject=schedule.dataset, detail=" ".join(changes))
    return schedule


def _set_next_run(schedule: Schedule) -> None:
    """Count from now, so that a run which a pause missed is not made up."""
    (first,) = timing.next_runs(schedule.cron, schedule.time_zone, timezone.now())
    schedule.next_run_at = None if schedule.paused else first


def runs_of(dataset: Dataset) -> JobQuerySet:
    """List the jobs that the data set's schedule started, the newest first."""
    return Job.objects.filter(dataset=dataset, kind=jobs.retrain.name)


@transaction.atomic
def run_now(*, schedule: Schedule, user: User | None) -> Job:
    """Start a run, even if the schedule is paused or nothing has changed. One that is under way is not doubled."""
    schedule = _locked(schedule)
    if under_way := runs_of(schedule.dataset).unfinished().first():
        return under_way
    Schedule.objects.filter(pk=schedule.pk).update(skipped_at=None, skipped_because="")
    return _submit(schedule, user, how="Started with Run now")


def correct_next_runs() -> None:
    """Bring forward each next run that passes over an earlier one, as it does after the clock is put back."""
    for key in Schedule.objects.filter(paused=False).values_list("pk", flat=True):
        with transaction.atomic():
            schedule = _LOCKED.filter(pk=key).first()
            if not (schedule and schedule.next_run_at):
                continue
            (latest,) = timing.next_runs(schedule.cron, schedule.time_zone, timezone.now() + CLOCK_PUT_BACK)
            if schedule.next_run_at > latest:
                _set_next_run(schedule)
                schedule.save()


def start_due_runs() -> None:
    """Start each schedule's run that is due. Missed runs are made up once.

    Moving `next_run_at` on claims a run, so any number of workers may call this.
    """
    now = timezone.now()
    due = Schedule.objects.filter(next_run_at__lte=now)
    for key in due.values_list("pk", flat=True):
        with transaction.atomic():
            if not (schedule := due.select_for_update(of=["self"]).filter(pk=key).first()):
                continue
            schedule.next_run_at = timing.next_runs(schedule.cron, schedule.time_zone, now)[0]
            schedule.skipped_because = _why_skip(schedule)
            schedule.skipped_at = now if schedule.skipped_because else None
            schedule.save()
            if not schedule.skipped_at:
                _submit(schedule, None, how="Started by the schedule")


def _why_skip(schedule: Schedule) -> str:
    dataset = schedule.dataset
    if runs_of(dataset).unfinished().exists():
        return "The run before it had not finished."
    if not (schedule.skip_unchanged and (live := live_run(dataset))):
        return ""
    # Any kept run counts, live or not: making it again would repeat a held run, or undo a roll-back.
    parameters = live.parameters if schedule.parameters is None else schedule.parameters
    alike = dataset.runs.filter(data_version=dataset.version, parameters=parameters, seed=live.seed)
    same = alike.exclude(status=RunStatus.UNCHECKED).first()
    return f"Nothing had changed since run {same.pk}." if same else ""


def _submit(schedule: Schedule, user: User | None, how: str) -> Job:
    dataset = schedule.dataset
    title = f"Retrain {dataset}"
    job = submit(jobs.retrain, {"parameters": schedule.parameters}, title=title, user=user, dataset=dataset)
    record(Action.TRAINING, by=user, subject=dataset, detail=f"{how}, as job {job.pk}.")
    return job
