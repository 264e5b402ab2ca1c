from django.conf import settings

from locpromo import locks
from locpromo.errors import TryAgain

RETRY_SECONDS = 5


def lock_dataset(name: str, *, wait: bool) -> None:
    """Take a data set's write lock until the transaction ends.

    Writers take turns, so rows become visible in the order of their keys. Without `wait`, it soon gives up with
    `TryAgain`, since a web request must not sit out an import.
    """
    key = locks.DATASET.format(name=name)
    if wait:
        locks.lock_until_commit(key)
    elif not locks.try_lock_until_commit(key, seconds=settings.WORKER_PATIENCE):
        raise TryAgain(f"An import into {name} is running. Try again when it is done.", RETRY_SECONDS)
