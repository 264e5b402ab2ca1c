from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers

from apps.audit.models import Action, record
from apps.datasets import links, rows, tombstones
from apps.datasets.locking import lock_dataset
from apps.datasets.models import KEY_SPAN, Dataset, OptOut, Person
from apps.datasets.signals import opt_out_changed
from locpromo.errors import Refusal


class PeopleSerializer(serializers.Serializer):
    """A search for people."""

    q = serializers.CharField(label="Person id", required=False, max_length=200, help_text="How the id begins.")


def find_people(dataset: Dataset, q: str = "") -> QuerySet[Person]:
    """List a data set's people, the most active first, or in order those whose id begins with `q`."""
    people = Person.objects.filter(dataset=dataset)
    if q:
        return people.filter(external_id__startswith=q).order_by("external_id")
    return people.order_by("-checkin_count", "id")


@transaction.atomic
def opt_out_id(
    *, dataset: Dataset, user_id: str, opted_out: bool = True, shown: int | None = None, by: object = None
) -> str:
    """Record a choice, which holds even if nobody has the id yet, and say what came of it.

    `shown` is the `opt_out_key` that a page showed. Opting back in is refused if a later opt-out has taken its place.
    """
    people = Person.objects.filter(dataset=dataset, external_id=user_id)
    if not people.exists():
        lock_dataset(dataset.name, wait=False)  # so that no import adds them meanwhile
    is_stored = people.exists()
    if not opted_out and shown is not None and tombstones.opt_out_key(dataset.name, user_id) not in (0, shown):
        raise Refusal("The person has opted out again since this page was opened, so they stay opted out.")
    changed = _record_choice(dataset, user_id, opted_out, by)
    if not is_stored:
        later = "will never be a seed" if opted_out else "may be a seed"
        outcome = f"Nobody in {dataset} has that id. Whoever is imported with it later {later}."
    elif opted_out:
        outcome = "The person is never a seed from now on." if changed else "The person had opted out already."
    else:
        outcome = "The person may be a seed again." if changed else "The person is not opted out, so nothing changed."
    return outcome + links.describe_reach(dataset, user_id)


@transaction.atomic
def set_opted_out(*, person_key: int, opted_out: bool, by: object = None) -> None:
    """Opt a person out of being a seed, or back in. `by` is who the audit log says did it."""
    for person in Person.objects.filter(dataset=person_key // KEY_SPAN, pk=person_key).select_related("dataset"):
        _record_choice(person.dataset, person.external_id, opted_out, by)


@transaction.atomic
def apply_opt_outs(dataset: Dataset) -> int:
    """Opt out those whose request came from elsewhere, such as another data set, and say how many they were."""
    user_ids = rows.user_ids(dataset)
    asked = tombstones.requested_among(OptOut, dataset.name, user_ids)
    if count := _mark(Person.objects.filter(dataset=dataset, external_id__in=asked), opted_out=True):
        record(Action.OPT_OUT, by=None, subject=dataset, detail=f"Earlier opt-outs were applied: {count:,}.")
    return count


def _record_choice(dataset: Dataset, user_id: str, opted_out: bool, by: object) -> bool:
    """Record a choice in every data set of the same people, and say whether anything changed."""
    links.compare_for_request(dataset, user_id)
    detail = "One person opted out." if opted_out else "One person opted back in."
    changed = False
    for name in sorted(links.linked_names(dataset.name)):
        noted = (tombstones.record_request if opted_out else tombstones.delete_request)(OptOut, name, user_id)
        marked = [
            _mark(Person.objects.filter(dataset=person.dataset, pk=person.pk), opted_out)
            for person in links.people_with([name], user_id)
        ]
        if noted or any(marked):
            record(Action.OPT_OUT, by=by, subject=name, detail=detail)
            changed = True
    return changed


def _mark(people: QuerySet[Person], opted_out: bool) -> int:
    changing = people.exclude(opted_out=opted_out)
    if keys := list(changing.select_for_update().values_list("pk", flat=True)):
        changing.update(opted_out=opted_out)
        opt_out_changed.send(Person, person_keys=keys, opted_out=opted_out)
    return len(keys)
