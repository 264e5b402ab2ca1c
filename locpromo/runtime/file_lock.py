"""File locks, which the system releases however their holder ends."""

import fcntl
import os
from pathlib import Path
from typing import Self
from weakref import WeakSet


class FileLock:
    """An open lock file. Two of these exclude each other even within one process, and a forked child holds neither."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("a+b", buffering=0)
        _open_locks.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.file.close()

    def share(self) -> None:
        """Wait for the lock, and share it with others who do."""
        fcntl.flock(self.file, fcntl.LOCK_SH)

    def take(self) -> None:
        """Wait for the lock, and hold it alone."""
        fcntl.flock(self.file, fcntl.LOCK_EX)

    def try_to_take(self) -> bool:
        """Take the lock if nobody holds it, and say whether it was taken."""
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def _close_in_child() -> None:
    # Closing a copy leaves the parent's lock in place, whereas keeping it would make the lock outlive the parent.
    for lock in _open_locks:
        lock.file.close()


_open_locks: WeakSet[FileLock] = WeakSet()
os.register_at_fork(after_in_child=_close_in_child)
