from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers

from apps.audit.models import Action, record
from apps.datasets import partitions, tombstones
from apps.datasets.models import KEY_SPAN, Dataset, OptOut, Person
from apps.datasets.signals import opt_out_changed


class PeopleSerializer(serializers.Serializer):
    q = serializers.CharField(required=False, max_length=200, help_text="How the id begins.")


def find_people(dataset: Dataset, q: str = "") -> QuerySet[Person]:
    """The most active first. In a search, ids are in order, so an exact match leads."""
    people = Person.objects.filter(dataset=dataset)
    return (
        people.filter(external_id__startswith=q).order_by("external_id")
        if q
        else people.order_by("-checkin_count", "id")
    )


def person_with(dataset: Dataset, user_id: str) -> Person | None:
    """For a transaction that acts on the answer: if there is nobody, no import can add them before it ends."""
    people = Person.objects.filter(dataset=dataset, external_id=user_id)
    if not people.exists():
        partitions.lock_soon(dataset.name)
    return people.first()


@transaction.atomic
def opt_out_id(*, dataset: Dataset, user_id: str, opted_out: bool = True, by: object = None) -> str:
    """Record a choice, which holds even if nobody has the id yet, and say what came of it."""
    if person := person_with(dataset, user_id):
        set_opted_out(person_key=person.pk, opted_out=opted_out, by=by)
        return "The person is never a seed from now on." if opted_out else "The person may be a seed again."
    _note_choice(dataset.name, user_id, opted_out)
    record(Action.OPT_OUT, by=by, subject=dataset, detail="An id that nobody had.")
    later = "will never be a seed" if opted_out else "may be a seed"
    return f"Nobody in {dataset} has that id. Whoever is imported with it later {later}."


@transaction.atomic
def set_opted_out(*, person_key: int, opted_out: bool, by: object = None) -> None:
    """Opt a person out of being a seed, or back in. `by` is who the audit log says did it."""
    people = Person.objects.filter(dataset=person_key // KEY_SPAN, pk=person_key)
    changed = people.exclude(opted_out=opted_out).update(opted_out=opted_out)
    for dataset_name, user_id in people.values_list("dataset__name", "external_id"):
        _note_choice(dataset_name, user_id, opted_out)
        if changed:
            opt_out_changed.send(Person, person_keys=[person_key], opted_out=opted_out)
            detail = "One person opted out." if opted_out else "One person opted back in."
            record(Action.OPT_OUT, by=by, subject=dataset_name, detail=detail)


def _note_choice(dataset_name: str, user_id: str, opted_out: bool) -> None:
    (tombstones.remember if opted_out else tombstones.release)(OptOut, dataset_name, user_id)
