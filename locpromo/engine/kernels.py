"""How compiled code is declared and spread over cores."""

import os
import re
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching

Result = TypeVar("Result")

_kernels: set[Callable[..., Any]] = set()


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, cache on disk, and release the GIL. `options` go to `numba.njit`.

    Kernels are never `parallel=True`: numba's thread pools survive neither a fork nor a threaded web server.
    """
    # The setting NUMBA_CACHE_LOCATOR_CLASSES. It is set each time, since numba may read its settings again.
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.CacheLocator"  # type: ignore[attr-defined]
    _kernels.add(function)
    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a kernel for other kernels' inner loops. It must neither allocate nor return an array.

    It is inlined and counts no references, which would otherwise cost more than a small function's own work.
    """
    return kernel(function, forceinline=True, _nrt=False)


class CacheLocator:
    """Caches a function where numba would, but names a kernel's files after all the source that it draws on.

    numba watches only a kernel's own file, yet compiles in the helpers and constants of other files. A new name, and
    not just a new stamp, because numba unpickles an old index before it looks at the stamp, and so fails on one that
    mentions a named tuple which has since been renamed.
    """

    @staticmethod
    def from_function(function: Callable[..., Any], file: str) -> Any:
        """Give the first of numba's own locators that can cache `function`, or None."""
        places = "UserProvided", "InTree", "UserWide", "IPython", "Zip"
        locators = (getattr(caching, f"{place}CacheLocator").from_function(function, file) for place in places)
        locator = next(filter(None, locators), None)
        if locator and function in _kernels:
            checksum = _checksum(Path(file).parents[function.__module__.count(".")], function.__module__)
            name = f"{locator.get_disambiguator()}-{checksum:08x}"
            locator.get_disambiguator = lambda: name
        return locator


@cache
def _checksum(root: Path, module: str) -> int:
    """Digest a module's source, and that of all that it imports from its own package, however indirectly."""
    modules, checksum = [module], 0
    for name in modules:
        path = root.joinpath(*name.split("."))
        if (file := path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).exists():
            source = file.read_text("utf-8")
            checksum = zlib.crc32(source.encode(), checksum)
            for parent, names in re.findall(rf"^from ({module.partition('.')[0]}\S*) import (.*)", source, re.M):
                imported = [parent, *(f"{parent}.{each}" for each in re.findall(r"\b[a-z_]+\b", names))]
                modules += [each for each in imported if each not in modules]
    return checksum


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_blocks(work: Callable[[int, int], Result], count: int, block: int) -> list[Result]:
    """Call `work(start, stop)` for each block of `range(count)` on all cores, and list the results in order.

    Blocks do not depend on the number of cores, so neither do results.
    """
    starts = range(0, count, block)
    if len(starts) <= 1:
        return [work(0, count)]
    with ThreadPoolExecutor(cores()) as threads:
        return list(threads.map(lambda start: work(start, min(start + block, count)), starts))
