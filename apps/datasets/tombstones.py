"""Recognising people who were erased or opted out, without keeping their ids. A request is either of the two."""

import hashlib
import hmac
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from django.conf import settings
from django.db.models import QuerySet

from apps.datasets.models import KEY_SPAN, Dataset, HashedId, OptOut, Tombstone
from locpromo.errors import Refusal

# Past this many ids, reading every request beats looking each one up.
LOOKUP_LIMIT = 2000


def record_request(model: type[HashedId], dataset_name: str, user_id: str, **fields: Any) -> bool:
    """Record a request, and say whether it is new. With `fields`, it replaces an earlier record."""
    key = _key(settings.SECRET_KEY)
    requests = model._default_manager
    if fields:
        delete_request(model, dataset_name, user_id)
    defaults = {"key_id": _key_id(key), **fields}
    return requests.get_or_create(dataset_name=dataset_name, digest=_digest(key, user_id), defaults=defaults)[1]


def delete_request(model: type[HashedId], dataset_name: str, user_id: str) -> bool:
    """Forget a request, and say whether there was one."""
    return bool(_requests_of(model, dataset_name, user_id).delete()[0])


def opt_out_key(dataset_name: str, user_id: str) -> int:
    """Return the primary key of an id's latest opt-out, or 0 if it has none. Opting out anew gives a new one."""
    return max(_requests_of(OptOut, dataset_name, user_id).values_list("pk", flat=True), default=0)


def share(names: Collection[str]) -> None:
    """Give each of some data sets the requests of all."""
    for model in (Tombstone, OptOut):
        requests = set(model.objects.filter(dataset_name__in=names).values_list("digest", "key_id"))
        copies: list[Any] = [
            model(dataset_name=name, digest=digest, key_id=key_id) for name in names for digest, key_id in requests
        ]
        model.objects.bulk_create(copies, ignore_conflicts=True, batch_size=5000)


def any_erased() -> bool:
    """Say whether anyone has been erased from any data set."""
    return Tombstone.objects.exists()


def any_beside(dataset_name: str) -> bool:
    """Say whether anyone was erased or opted out under another name."""
    return any(model.objects.exclude(dataset_name=dataset_name).exists() for model in (Tombstone, OptOut))


def further_requests(dataset_name: str, user_ids: pl.Series) -> dict[str, set[str]]:
    """Find the ids that have asked for more elsewhere than in this data set, by the name of the other one."""
    erased, opted_out = (_match_requests(model.objects.all(), user_ids) for model in (Tombstone, OptOut))
    ids_by_name: dict[str, set[str]] = {}
    for user_id, names in [*erased.items(), *opted_out.items()]:
        if dataset_name not in names and dataset_name not in erased.get(user_id, ()):
            for name in names:
                ids_by_name.setdefault(name, set()).add(user_id)
    return ids_by_name


def erased_numbers(dataset: Dataset) -> np.ndarray:
    """Return the numbers of the people erased from a data set, in the order of erasure, as int64."""
    span = (dataset.key(0), dataset.key(KEY_SPAN - 1))
    stones = Tombstone.objects.filter(dataset_name=dataset.name, person_key__range=span).order_by("pk")
    return np.array(stones.values_list("person_key", flat=True), np.int64) % KEY_SPAN


def requested_among(model: type[HashedId], dataset_name: str, user_ids: pl.Series) -> list[str]:
    """Pick out the ids that have a request of one kind in a data set. Refuse if its secret key is missing."""
    if user_ids.is_empty():
        return []
    requests = model._default_manager.filter(dataset_name=dataset_name)
    if requests.exclude(key_id__in=_keys()).exists():
        raise Refusal(
            "People were erased or opted out of this data set under another secret key, and could not be recognised."
            " Add that key to LOCPROMO_OLD_SECRET_KEYS."
        )
    return list(_match_requests(requests, user_ids))


def erased_among(dataset_name: str, user_ids: pl.Series) -> list[str]:
    """Pick out the ids that were erased from a data set."""
    return requested_among(Tombstone, dataset_name, user_ids)


def erased_from(names: Collection[str] | None, values: pl.Series) -> list[str]:
    """Pick out the ids that were erased from these data sets, or with None from any, under a key that is known."""
    stones = Tombstone.objects.all()
    return list(_match_requests(stones if names is None else stones.filter(dataset_name__in=names), values))


def _requests_of(model: type[HashedId], dataset_name: str, user_id: str) -> QuerySet[Any]:
    digests = [_digest(key, user_id) for key in _keys().values()]
    return model._default_manager.filter(dataset_name=dataset_name, digest__in=digests)


def _match_requests(requests: QuerySet[Any], user_ids: pl.Series) -> dict[str, set[str]]:
    """Find the ids that have one of the requests, each with the names of the data sets where it does."""
    names_by_id: dict[str, set[str]] = {}
    for key_id, key in _keys().items():
        made = requests.filter(key_id=key_id)
        if user_ids.is_empty() or not made.exists():
            continue
        ids = {_digest(key, user_id): user_id for user_id in user_ids.unique()}
        if len(ids) <= LOOKUP_LIMIT:
            made = made.filter(digest__in=ids)
        for digest, name in made.values_list("digest", "dataset_name"):
            if digest in ids:
                names_by_id.setdefault(ids[digest], set()).add(name)
    return names_by_id


def _keys() -> dict[str, bytes]:
    return {_key_id(key): key for key in map(_key, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])}


def _key(secret: str) -> bytes:
    return hashlib.sha256(b"tombstone" + secret.encode()).digest()


def _key_id(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:16]


def _digest(key: bytes, user_id: str) -> str:
    return hmac.digest(key, user_id.encode(), "sha256").hex()
