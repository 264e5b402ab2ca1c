from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from apps.accounts.models import User
from apps.audit.models import Action, record
from apps.campaigns.services import forget_person
from apps.datasets import links, rows, tombstones
from apps.datasets.locking import lock_dataset
from apps.datasets.models import CheckIn, Dataset, Friendship, PeopleLink, Person, Tombstone
from apps.datasets.people import apply_opt_outs
from apps.datasets.services import require_undeleted
from apps.jobs import services
from apps.jobs.models import Job, JobStatus
from apps.privacy import copies, jobs
from apps.training import rebuilding
from apps.venues.models import Pseudonym
from locpromo.errors import Refusal, TryAgain

RETRY_AFTER = timedelta(hours=6)


@dataclass(frozen=True)
class Erasure:
    """What came of a request to erase an id."""

    message: str
    job: Job | None = None  # none if nobody had the id


@transaction.atomic
def erase_id(*, dataset: Dataset, user_id: str, user: User | None, wait: bool = False) -> Erasure:
    """Remove a person from all that is stored or served, in every data set of the same people.

    A request may come before the person's rows do, so it holds even if nobody has the id yet. With `wait`,
    it sits out a running import, and does not raise `TryAgain`.
    """
    links.compare_for_request(dataset, user_id)
    names = sorted(links.linked_names(dataset.name))
    for name in names:
        lock_dataset(name, wait=wait)
    require_undeleted(dataset)
    started = {person.dataset.name: _erase_person(person, user) for person in links.people_with(names, user_id)}
    noted = [name for name in names if name not in started and tombstones.record_request(Tombstone, name, user_id)]
    for name in noted:
        record(Action.ERASURE, by=user, subject=name, detail="An id that nobody had.")
    for without_them in Dataset.objects.filter(name__in=noted):
        copies.delete_made_from(without_them)
    copies.remove_mentions(user_id, names)
    if job := started.get(dataset.name):
        message = f"The person is erased. Job {job.pk} rebuilds the models without them."
    elif dataset.name in noted:
        message = f"Nobody in {dataset} has that id. Imports will drop its rows from now on."
    else:
        message = f"Nobody in {dataset} has that id: it has been erased already."
    return Erasure(message + links.describe_reach(dataset, user_id), job)


@transaction.atomic
def erase(*, person: Person, user: User | None) -> Job:
    """Erase someone who is in the data, and return the job that rebuilds the models without them."""
    if job := erase_id(dataset=person.dataset, user_id=person.external_id, user=user).job:
        return job
    raise Refusal("This person has been erased already.")


@transaction.atomic
def answer_question(*, dataset: Dataset, other: str, same: bool, user: User) -> str:
    """Settle whether another data set holds the same people, and say what came of it."""
    if other not in links.open_questions(dataset.name):
        known = "the same people" if other in links.linked_names(dataset.name) else "not known to be the same people"
        raise Refusal(f"That question is no longer open: those of {dataset} and {other} are {known}.")
    links.settle(dataset.name, other, same=same, by=user)
    if not same:
        return f"Erasures and opt-outs in {dataset} and in {other} stay apart."
    _apply_inherited(dataset.name, user)
    return f"Each erasure and opt-out in {dataset} or in {other} now holds in both."


@transaction.atomic
def _apply_inherited(name: str, user: User | None) -> None:
    """Carry out, on the people who were stored already, the requests that a link has brought."""
    names = sorted(links.linked_names(name))
    for each in names:
        lock_dataset(each, wait=False)
    tombstones.share(names)
    for dataset in Dataset.objects.filter(name__in=names):
        for user_id in tombstones.erased_among(dataset.name, rows.user_ids(dataset)):
            erase_id(dataset=dataset, user_id=user_id, user=user)
        apply_opt_outs(dataset)
    PeopleLink.objects.filter(dataset_name__in=names).update(pending=False)


def _erase_person(person: Person, user: User | None) -> Job:
    dataset = person.dataset
    tombstones.record_request(
        Tombstone, dataset.name, person.external_id, person_key=person.pk, data_version=dataset.version + 1
    )
    forget_person(person.pk)
    Pseudonym.objects.filter(person=person).delete()
    _delete_rows(dataset, person)
    copies.delete_made_from(dataset)
    record(Action.ERASURE, by=user, subject=dataset, detail="One person.")
    return _retrain(dataset, user)


def apply_new_links() -> None:
    """Carry out inherited requests wherever data sets have been linked. A busy one waits for the next call."""
    pending = PeopleLink.objects.filter(pending=True)
    for name in set(pending.values_list("dataset_name", flat=True)):
        if pending.filter(dataset_name=name).exists():
            with suppress(TryAgain):
                _apply_inherited(name, None)


def finish_erasures() -> None:
    """Retrain again wherever a model still knows an erased person, because the job failed or was lost."""
    for dataset in Dataset.objects.filter(name__in=Tombstone.objects.values("dataset_name")):
        knowing = rebuilding.runs_that_know_erased_people(dataset).exists()
        lately = Q(finished_at=None) | Q(status=JobStatus.FAILED, finished_at__gt=Now() - RETRY_AFTER)
        if knowing and not dataset.jobs.filter(lately, kind=jobs.forget.name).exists():
            with transaction.atomic():
                _retrain(dataset, None)


def _retrain(dataset: Dataset, user: User | None) -> Job:
    """Return a job that will rebuild the models without the erased people."""
    # One that has never begun will see this erasure too. It is locked, so that it cannot begin before the commit.
    unbegun = dataset.jobs.filter(kind=jobs.forget.name, status=JobStatus.QUEUED, attempts=0)
    title = f"Retrain {dataset} after an erasure"
    return unbegun.select_for_update().first() or services.submit(
        jobs.forget, {}, title=title, user=user, dataset=dataset
    )


def _delete_rows(dataset: Dataset, person: Person) -> None:
    friendships = Friendship.objects.filter(Q(person=person) | Q(friend=person), dataset=dataset)
    dataset.counts.checkins -= CheckIn.objects.filter(dataset=dataset, person=person).delete()[0]
    dataset.counts.friendships -= friendships.delete()[0]
    dataset.counts.people -= Person.objects.filter(dataset=dataset, pk=person.pk).delete()[0]
    dataset.version += 1
    dataset.save(update_fields=["counts", "version"])
