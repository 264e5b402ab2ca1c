"""What a long-running process asks of the operating system, so that the quick work stays quick."""

import ctypes
import os
import platform
from contextlib import suppress
from pathlib import Path

NICENESS = 10
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # glibc's malloc.h


def lower_priority() -> None:
    """Make a worker's child run mostly on time that other processes leave.

    Measured with two busy processes on one core, in sessions of their own as under `up`: with `nice` alone the other
    got 50% of their CPU time, and with the autogroup's niceness too, 90%.
    """
    os.nice(max(NICENESS - os.nice(0), 0))
    # Linux may share time between sessions first, whatever their processes' niceness. A shell's is not ours to change.
    if os.getsid(0) == os.getppid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(NICENESS))


def reuse_memory() -> None:
    """Make malloc keep up to 256 MiB that was freed, so that each array need not fetch fresh pages.

    Measured on plans of ten seeds among 20,000 people: about 120 ms of CPU time and 8 page faults each, against 145 ms
    and 1,800 without it.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in {M_TRIM_THRESHOLD: 2**28, M_MMAP_THRESHOLD: 2**25, M_ARENA_MAX: 1}.items():
            ctypes.CDLL(None).mallopt(option, value)
