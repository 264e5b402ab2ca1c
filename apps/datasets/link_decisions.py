"""Deciding, for rows on their way into a data set, which other data sets hold the same people.

A question is raised when the rows bring a new id that was erased or opted out elsewhere. `decide` only reads, so a
preview can call it. `apply` records the decision, under the data set's lock.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from apps.datasets import links, rows, tombstones
from apps.datasets.models import Dataset, OptOut, Person, Tombstone
from apps.datasets.people_matching import are_same_people
from locpromo.errors import Refusal
from locpromo.intake.tables import Tables

# By another data set's name, whether it holds the same people. None is a question that is still open.
Answers = Mapping[str, bool | None]


class UnclearPeople(Refusal):
    """The user must say whether the data sets in `names` hold the same people as the arriving rows."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"These rows have the id of someone who was erased or opted out in {' and in '.join(names)}, and they do"
            " not show whether it is the same person. Say whether these are the same people as there, or other people.",
            options=["same_people_as", "other_people_than"],
        )
        self.names = names


@dataclass(frozen=True)
class LinkDecision:
    """How arriving rows stand to other data sets, which are given by name."""

    answers: dict[str, bool]  # the user's
    questioned: set[str]  # those about which the rows raise a question
    proven: list[str]  # those that the rows themselves show to hold the same people
    same: set[str]  # those that are proven, or answered so while still unsettled
    unclear: list[str]  # those that are questioned, and neither proven nor answered
    unclear_ids: set[str]  # the arriving ids that were erased or opted out in an unclear one


@dataclass
class DecisionEffects:
    """What recording a decision means for the arriving rows."""

    notes: list[str] = field(default_factory=list)
    erased_ids: list[str] = field(default_factory=list)  # erased elsewhere, and to be left out although no link is made


def as_answers(same_people_as: Iterable[str] = (), other_people_than: Iterable[str] = ()) -> dict[str, bool | None]:
    """Turn the two lists of names that the command and the API take into `Answers`."""
    same, other = set(same_people_as), set(other_people_than)
    if both := same & other:
        raise Refusal(f"The people of {min(both)} cannot be both the same and others.", options=["same_people_as"])
    return {name: name in same for name in sorted(same | other)}


def decide(name: str, arriving: Tables, answers: Answers) -> LinkDecision:
    """Work out which questions some rows raise, and which of them the rows or the user's answers settle."""
    dataset = Dataset.objects.filter(name=name).first()
    given = {other: same for other, same in answers.items() if same is not None and other != name}
    for other, same in given.items():
        if same and not _is_known(other):
            raise Refusal(f"There is no data set named {other}.", options=["same_people_as"])
    requests = {}
    if tombstones.any_beside(name):
        requests = tombstones.further_requests(name, _new_ids(dataset, arriving))
    settled = links.datasets_with_known_link(name) if dataset and (requests or given) else set()
    questioned = links.with_linked(requests.keys() - settled)
    unanswered, proven = questioned - links.with_linked(given), []
    for source in Dataset.objects.filter(name__in=unanswered).exclude(name=name):
        if source.name in unanswered and are_same_people(dataset, arriving, source):
            proven.append(source.name)
            unanswered -= links.linked_names(source.name)
    unclear = unanswered & requests.keys()
    # Invented people are someone else's only in a copy of their rows.
    if dataset and dataset.generated:
        unclear = set()
    unclear -= set(Dataset.objects.filter(name__in=unclear, generated=True).values_list("name", flat=True))
    return LinkDecision(
        answers=given,
        questioned=questioned,
        proven=proven,
        same={*proven, *(other for other in given.keys() - settled if given[other])},
        # One answer holds for all the data sets of the same people.
        unclear=sorted({min(links.linked_names(other) & unclear) for other in unclear}),
        unclear_ids={user_id for other in unclear for user_id in requests[other]},
    )


def apply(dataset: Dataset, arriving: Tables, decision: LinkDecision, *, by: object, by_admin: bool) -> DecisionEffects:
    """Record a decision's links and open questions, before its rows are stored.

    A settled link is never changed. A link can erase stored people, which is for admins. So anyone else's answer
    settles only a question that the rows raised and that touches nobody who is stored. Otherwise it holds for the
    arriving rows alone, and the question is left open.
    """
    name, applied = dataset.name, DecisionEffects()
    # "The same people" goes first, since a link may settle the questions after it.
    verdicts = sorted((dict.fromkeys(decision.proven, True) | decision.answers).items(), key=lambda pair: not pair[1])
    for other, same in verdicts:
        if other in links.datasets_with_known_link(name):
            if same != (other in links.linked_names(name)):
                people = "other people than" if same else "the same people as"
                applied.notes.append(f"It is settled that {name} holds {people} {other}, so the answer was not used.")
        elif by_admin or other in decision.proven or (other in decision.questioned and _is_harmless(name, other, same)):
            links.settle(name, other, same=same, by=by)
            if same:
                applied.notes.append(
                    f"These are the same people as in {other}, so each one's erasures and opt-outs hold in both."
                )
        elif same or other in decision.questioned:
            links.leave_open(name, other)
            applied.notes.append(
                f"The answer about {other} holds for these rows only. An admin can settle it on the page of {name}."
            )
            if same:
                applied.erased_ids += tombstones.erased_among(other, arriving.user_ids())
                for user_id in tombstones.requested_among(OptOut, other, _new_ids(dataset, arriving)):
                    tombstones.record_request(OptOut, name, user_id)
    for other in decision.unclear:
        links.leave_open(name, other)
    return applied


def _is_harmless(name: str, other: str, same: bool) -> bool:
    """Say whether an answer leaves every stored person as they are."""
    if other in links.open_questions(name):
        return False
    ours, theirs = links.linked_names(name), links.linked_names(other)
    datasets = Dataset.objects.filter(name__in=ours | theirs)
    peopled = {dataset.name: dataset for dataset in datasets if Person.objects.filter(dataset=dataset).exists()}
    if same and ours & peopled.keys() and theirs & peopled.keys():
        return False  # each later erasure on one side would reach the other
    return not any(
        tombstones.further_requests(dataset.name, rows.user_ids(dataset)).keys() & (ours | theirs)
        for dataset in peopled.values()
    )


def _new_ids(dataset: Dataset | None, arriving: Tables) -> pl.Series:
    user_ids = arriving.user_ids().unique()
    return user_ids.filter(rows.numbers_of(Person, dataset, user_ids).is_null()) if dataset else user_ids


def _is_known(name: str) -> bool:
    """Say whether a data set exists, or has left erasures or opt-outs behind."""
    requests = (model.objects.filter(dataset_name=name) for model in (Tombstone, OptOut))
    return Dataset.objects.filter(name=name).exists() or any(each.exists() for each in requests)
