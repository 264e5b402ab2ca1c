"""From what a request or a command names to the row, if the user may see it."""

from functools import cached_property
from typing import Any, TypeVar

from django.shortcuts import get_object_or_404

from apps.accounts.models import User
from apps.datasets.models import KEY_SPAN, Dataset, Person, Venue
from locpromo.errors import Refusal

Named = TypeVar("Named", Person, Venue)


def dataset_for(user: User, name: str) -> Dataset:
    """Fetch a data set that the user may see, or raise 404."""
    return get_object_or_404(Dataset.objects.visible_to(user), name=name)


def person_for(user: User, key: int) -> Person:
    """Fetch a person whom the user may see, or raise 404. The key names the data set, and so the one partition."""
    people = Person.objects.visible_to(user).select_related("dataset")
    return get_object_or_404(people, dataset=key // KEY_SPAN, pk=key)


def named_dataset(name: str) -> Dataset:
    """Fetch a data set for a command, or refuse with the names that there are."""
    if dataset := Dataset.objects.filter(name=name).first():
        return dataset
    names = ", ".join(Dataset.objects.values_list("name", flat=True)[:20])
    raise Refusal(f"There is no data set named {name}. " + (f"There are: {names}." if names else "Import one first."))


def with_id(model: type[Named], dataset: Dataset, external_id: str) -> Named:
    """Fetch a person or a venue by the user's own id, or refuse."""
    row = model.objects.filter(dataset=dataset, external_id=external_id).first()
    if row is None:
        raise Refusal(f"{dataset} has no {model._meta.verbose_name} with the id {external_id}.")
    row.dataset = dataset
    return row


class InDataset:
    """Gives an API view under `datasets/<dataset>/` its data set."""

    request: Any
    kwargs: dict[str, Any]

    @cached_property
    def dataset(self) -> Dataset:
        return dataset_for(self.request.user, self.kwargs["dataset"])
