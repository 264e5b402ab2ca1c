"""What a recommender is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from locpromo.engine.recommend.filters import CompiledFilter, Filters
from locpromo.engine.recommend.network_view import NetworkView
from locpromo.engine.recommend.popularity_index import PopularityTree
from locpromo.engine.recommend.sparse_rows import SparseRows
from locpromo.errors import Refusal

MAX_K = 100
NO_FILTERS = Filters()


@dataclass(frozen=True, eq=False)
class Query:
    """Who wants a list, how long, when, where and of which venues."""

    person: int | None = None  # None, or someone with no check-in, gets what is popular near `filters.near`
    k: int = 10
    filters: Filters = NO_FILTERS
    time: int | None = None  # seconds since 1970 in UTC, to ask as of a moment later than the latest check-in
    claimed: Sequence[int] | np.ndarray = ()  # the venues with an approved owner, for `may_show`
    unfiltered: bool = False  # also rank the venues that `may_show` forbids, as the papers do

    def __post_init__(self) -> None:
        if not 1 <= self.k <= MAX_K:
            raise Refusal(f"A list holds from 1 to {MAX_K} venues, not {self.k}.")


class CompiledQuery(NamedTuple):
    """A query for some people, with the data as it now is, in the form that scorers and their kernels read."""

    people: np.ndarray  # (people,) int64
    k: int
    time: int  # seconds since 1970 in UTC, no earlier than the end of the training data
    filter: CompiledFilter
    network: NetworkView
    transitions: SparseRows  # the current counts of the model's transition graph, if it has one
    popularity: PopularityTree
