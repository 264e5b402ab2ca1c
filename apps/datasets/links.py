"""Which data sets hold the same people, and so share their erasures and opt-outs.

The question comes up only when a request is at stake: rows arrive with an id that asked elsewhere, or a request names
an id that another data set has too. The rows may answer it (likeness.py). If they do not, a user is asked, once.
"""

from collections.abc import Iterable, Mapping

from django.db.models import Q

from apps.audit.models import Action, record
from apps.datasets import rows, tombstones
from apps.datasets.likeness import are_same_people
from apps.datasets.models import Dataset, OptOut, PeopleLink, Person, Tombstone
from locpromo.errors import Refusal
from locpromo.intake.tables import Tables

# By another data set's name, whether it holds the same people. None is a question that is still open.
Answers = Mapping[str, bool | None]


class UnclearPeople(Refusal):
    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"These rows have the id of someone who was erased or opted out in {' and in '.join(names)}, and they do"
            " not show whether it is the same person. Say whether these are the same people as there, or other people.",
            options=["same_people_as", "other_people_than"],
        )
        self.names = names


def as_answers(same_people_as: Iterable[str] = (), other_people_than: Iterable[str] = ()) -> dict[str, bool | None]:
    same, other = set(same_people_as), set(other_people_than)
    if both := same & other:
        raise Refusal(f"The people of {min(both)} cannot be both the same and others.", options=["same_people_as"])
    return {name: name in same for name in sorted(same | other)}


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
    return sorted(names and names - _settled_names(name))


def decide(name: str, arriving: Tables, answers: Answers) -> dict[str, bool]:
    """Work out the links that some rows need before they are stored, or refuse with `UnclearPeople`."""
    dataset = Dataset.objects.filter(name=name).first()
    decided = {other: same for other, same in answers.items() if same is not None and other != name}
    for other, same in decided.items():
        if same and not _is_known(other):
            raise Refusal(f"There is no data set named {other}.", options=["same_people_as"])
    if not tombstones.any_beside(name):
        return decided
    user_ids = tombstones.user_ids_in(arriving).unique()
    if dataset:
        user_ids = user_ids.filter(rows.numbers_of(Person, dataset, user_ids).is_null())
    doubted = tombstones.names_with_further_requests(name, user_ids)
    doubted -= _settled_names(name) if dataset else set()
    doubted -= _with_links(decided)
    for source in Dataset.objects.filter(name__in=_with_links(doubted)).exclude(name=name):
        if source.name not in _with_links(decided) and are_same_people(dataset, arriving, source):
            decided[source.name] = True
    # Invented people are someone else's only in a copy of their rows.
    doubted -= set(Dataset.objects.filter(generated=True).values_list("name", flat=True))
    if (unclear := doubted - _with_links(decided)) and not (dataset and dataset.generated):
        # One answer holds for all the data sets of the same people.
        raise UnclearPeople(sorted({min(linked_names(other) & unclear) for other in unclear}))
    return decided


def save(name: str, decided: Mapping[str, bool], by: object) -> None:
    """Record answers, and give each data set of the same people the requests of all."""
    for other, same in decided.items():
        if not PeopleLink.objects.filter(dataset_name=name, other_name=other, same=same).exists():
            _set_link(name, other, same)
            detail = f"It holds the same people as {other}." if same else f"It holds other people than {other}."
            record(Action.IMPORT, by=by, subject=name, detail=detail)
            tombstones.share(linked_names(name))


def link_holders(dataset: Dataset, user_id: str) -> None:
    """Before a request is carried out, compare the data set with each other one that has the id."""
    others = Dataset.objects.exclude(name__in=_settled_names(dataset.name)).values_list("name", flat=True)
    _compare(dataset, {person.dataset.name for person in people_with(others, user_id)})


def link_to_requests(dataset: Dataset) -> None:
    """Compare a data set with each other one in which any of its stored people has made a request.

    This finds what `decide` could not: requests that were made while an import ran, or before there were links.
    """
    if tombstones.any_beside(dataset.name):
        user_ids = rows.read(Person, dataset, "external_id")["external_id"]
        _compare(dataset, tombstones.names_with_further_requests(dataset.name, user_ids))


def _compare(dataset: Dataset, names: set[str]) -> None:
    """Link a data set to those that its rows show to be of the same people, and ask about the rest."""
    others = Dataset.objects.defer("summary").in_bulk(names, field_name="name")
    known = _settled_names(dataset.name) | set(open_questions(dataset.name))
    for name in sorted(names - known):
        other = others.get(name)
        if dataset.generated and (other is None or other.generated):  # they all number their people alike
            continue
        if other and are_same_people(dataset, Tables(), other):
            save(dataset.name, {name: True}, by=None)
        elif not (dataset.generated or (other and other.generated)):
            _set_link(dataset.name, name, None)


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


def forget(name: str) -> None:
    """Drop a deleted data set's links when its name is used again. It keeps the requests that it was given."""
    PeopleLink.objects.filter(Q(dataset_name=name) | Q(other_name=name)).delete()


def _settled_names(name: str) -> set[str]:
    """Those that are known to hold the same people, or known not to."""
    same = linked_names(name)
    strangers = PeopleLink.objects.filter(dataset_name__in=same, same=False).values_list("other_name", flat=True)
    return same | _with_links(strangers)


def _with_links(names: Iterable[str]) -> set[str]:
    return {linked for name in names for linked in linked_names(name)}


def _is_known(name: str) -> bool:
    requests = (model.objects.filter(dataset_name=name) for model in (Tombstone, OptOut))
    return Dataset.objects.filter(name=name).exists() or any(each.exists() for each in requests)


def _set_link(name: str, other: str, same: bool | None) -> None:
    for first, second in sorted([(name, other), (other, name)]):
        fields = {"same": same, "pending": bool(same)}
        PeopleLink.objects.update_or_create(dataset_name=first, other_name=second, defaults=fields)
