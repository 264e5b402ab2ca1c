"""Which data sets hold the same people, and so share their erasures and opt-outs.

The question comes up only when a request is at stake: rows arrive with an id that asked elsewhere, or a request names
an id that another data set has too. The rows may answer it (people_matching.py). If they do not, a user is asked, once.
"""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q

from apps.audit.models import Action, record
from apps.datasets import rows, tombstones
from apps.datasets.models import Dataset, PeopleLink, Person
from apps.datasets.people_matching import are_same_people
from apps.datasets.signals import links_pending
from locpromo.intake.tables import Tables


def linked_names(name: str) -> set[str]:
    """Name a data set and all that hold its people. Some may have been deleted."""
    names, newest = {name}, {name}
    while newest:
        links = PeopleLink.objects.filter(dataset_name__in=newest, same=True)
        newest = set(links.values_list("other_name", flat=True)) - names
        names |= newest
    return names


def open_questions(name: str) -> list[str]:
    """Name the data sets that may or may not hold this one's people."""
    names = set(PeopleLink.objects.filter(dataset_name=name, same=None).values_list("other_name", flat=True))
    return sorted(names and names - datasets_with_known_link(name))


def settle(name: str, other: str, *, same: bool, by: object) -> None:
    """Record whether two data sets hold the same people. If so, each gets the other's erasures and opt-outs."""
    _set_link(name, other, same)
    detail = f"It holds the same people as {other}." if same else f"It holds other people than {other}."
    record(Action.IMPORT, by=by, subject=name, detail=detail)
    if same:
        tombstones.share(linked_names(name))
        transaction.on_commit(_announce_pending)


def leave_open(name: str, other: str) -> None:
    """Ask an admin whether two data sets hold the same people, unless that is settled."""
    if other not in datasets_with_known_link(name):
        _set_link(name, other, None)


def _announce_pending() -> None:
    if PeopleLink.objects.filter(pending=True).exists():
        links_pending.send_robust(PeopleLink)


def compare_for_request(dataset: Dataset, user_id: str) -> None:
    """Before a request is carried out, compare the data set with each other one that has the id."""
    others = Dataset.objects.exclude(name__in=datasets_with_known_link(dataset.name)).values_list("name", flat=True)
    _compare(dataset, {person.dataset.name for person in people_with(others, user_id)})


def compare_with_requesters(dataset: Dataset) -> None:
    """Compare a data set with each other one in which any of its stored people has made a request.

    This finds what an import's own check could not: requests made while it ran, or before there were links.
    """
    if tombstones.any_beside(dataset.name):
        _compare(dataset, set(tombstones.further_requests(dataset.name, rows.user_ids(dataset))))
    transaction.on_commit(_announce_pending)  # a link made elsewhere may have found this data set locked


def _compare(dataset: Dataset, names: set[str]) -> None:
    """Link a data set to those that its rows show to be of the same people, and ask about the rest."""
    others = Dataset.objects.defer("summary").in_bulk(names, field_name="name")
    for name in sorted(names - set(open_questions(dataset.name))):
        other = others.get(name)
        if name in datasets_with_known_link(dataset.name):  # perhaps by a link that this loop has just made
            continue
        if dataset.generated and (other is None or other.generated):  # they all number their people alike
            continue
        if other and are_same_people(dataset, Tables(), other):
            settle(dataset.name, name, same=True, by=None)
        elif not (dataset.generated or (other and other.generated)):
            leave_open(dataset.name, name)


def people_with(names: Iterable[str], user_id: str) -> list[Person]:
    """Find whoever has an id in some data sets."""
    datasets = list(Dataset.objects.filter(name__in=names).values_list("pk", flat=True))
    return list(Person.objects.filter(dataset__in=datasets, external_id=user_id).select_related("dataset"))


def describe_reach(dataset: Dataset, user_id: str) -> str:
    """Say where else a request holds, and where it may have to be repeated."""
    linked = Dataset.objects.filter(name__in=linked_names(dataset.name) - {dataset.name})
    words = ""
    if names := ", ".join(linked.values_list("name", flat=True)):
        words += f" That holds in {names} too, where the people are the same."
    if names := ", ".join(sorted(str(person.dataset) for person in people_with(open_questions(dataset.name), user_id))):
        words += (
            f" Someone in {names} has that id too, and may be another person, so nothing was changed there."
            f" If the people are the same, an admin can say so on the page of {dataset}."
        )
    return words


def delete_links(name: str) -> None:
    """Drop a deleted data set's links when its name is used again. It keeps the requests that it was given."""
    PeopleLink.objects.filter(Q(dataset_name=name) | Q(other_name=name)).delete()


def datasets_with_known_link(name: str) -> set[str]:
    """Name the data sets that are known to hold this one's people, or known not to."""
    same = linked_names(name)
    strangers = PeopleLink.objects.filter(dataset_name__in=same, same=False).values_list("other_name", flat=True)
    return same | with_linked(strangers)


def with_linked(names: Iterable[str]) -> set[str]:
    """Name some data sets and all that hold their people."""
    return {linked for name in names for linked in linked_names(name)}


def _set_link(name: str, other: str, same: bool | None) -> None:
    for first, second in sorted([(name, other), (other, name)]):
        fields = {"same": same, "pending": bool(same)}
        PeopleLink.objects.update_or_create(dataset_name=first, other_name=second, defaults=fields)
