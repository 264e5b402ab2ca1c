"""Where higher apps add to a data set's pages, or veto its deletion. Each registers itself when it is ready."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import QuerySet

from apps.datasets.models import Dataset
from locpromo.errors import Refusal


@dataclass(frozen=True)
class DeletionVeto:
    """Why a data set may not be deleted yet."""

    refusal: Refusal
    blockers: QuerySet
    template: str  # lists a `page` of the blockers, in place of the form


deletion_checks: list[Callable[[Dataset], DeletionVeto | None]] = []
# Templates at the top of a data set's page.
overview_notices: list[str] = []
# Templates on a data set's tile in the list, each with the relation that it needs selected.
tile_tags: dict[str, str] = {}


def deletion_veto(dataset: Dataset) -> DeletionVeto | None:
    """Return the first objection that a higher app has to deleting a data set."""
    return next(filter(None, (check(dataset) for check in deletion_checks)), None)
