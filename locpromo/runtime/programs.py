"""PostgreSQL, PostGIS and Valkey, installed from conda-forge into the user's cache on first use."""

import hashlib
import os
import platform
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from locpromo.errors import Refusal
from locpromo.runtime import paths
from locpromo.runtime.file_lock import FileLock

POSTGRES_MAJOR = "18"
CHANNEL = "conda-forge"
POSTGRES = f"postgresql {POSTGRES_MAJOR}.*"
VALKEY = "valkey-server 9.*"
OPENMP = "llvm-openmp" if sys.platform == "darwin" else "libgomp"
PACKAGES = (POSTGRES, "postgis 3.6.*", VALKEY, OPENMP)
COMPLETE = ".complete"


class NotBuiltForPlatform(Refusal):
    """The channel answered, and has no such packages for this kind of machine."""


def program(name: str) -> Path:
    """Find a program such as pg_dump or psql, after installing it if need be."""
    return prefix_with(VALKEY if name.startswith("valkey") else POSTGRES) / "bin" / name


def prefix_with(package: str) -> Path:
    """Return the folder that one of `PACKAGES` is in. A platform that lacks another of them gets this one alone."""
    if not (_folder_for((package,)) / COMPLETE).exists():
        with suppress(NotBuiltForPlatform):
            return prefix()
    return prefix((package,))


def prefix(packages: tuple[str, ...] = PACKAGES) -> Path:
    """Install the packages if need be, and return the folder that they are in."""
    target = _folder_for(packages)
    # The programs have their folder's path built in, so a marker has to stand in for an atomic rename.
    complete = target / COMPLETE
    if complete.exists():
        return target
    umask = os.umask(0o022)  # Under root, another user runs them.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.parent / "install.lock") as lock:
            lock.take()
            if not complete.exists():
                names = "PostgreSQL, PostGIS and Valkey" if packages == PACKAGES else ", ".join(packages)
                print(f"Installing {names} (first run only)...", file=sys.stderr, flush=True)
                shutil.rmtree(target, ignore_errors=True)
                _install(packages, target)
                complete.touch()
    except OSError as error:
        raise Refusal(f"Cannot install PostgreSQL and Valkey in {target.parent} ({error.strerror}).") from error
    finally:
        os.umask(umask)
    return target


def _folder_for(packages: tuple[str, ...]) -> Path:
    return paths.cache() / f"programs-{hashlib.sha256(repr(packages).encode()).hexdigest()[:8]}"


def _install(packages: tuple[str, ...], target: Path) -> None:
    import asyncio

    import rattler
    from rattler.exceptions import SolverError

    async def solve_and_install() -> None:
        gateway = rattler.Gateway(cache_dir=target.parent / "index")
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve([CHANNEL], packages, gateway=gateway, virtual_packages=machine)
        await rattler.install(records, target, cache_dir=target.parent / "packages", show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except SolverError as error:
        raise NotBuiltForPlatform(
            f"conda-forge has no build of {', '.join(packages)} that suits this machine ({platform.system()} on "
            f"{platform.machine()}). Install PostgreSQL with PostGIS, and Redis, from your system's packages, and "
            "set DATABASE_URL and REDIS_URL."
        ) from error
    except Exception as error:  # rattler's other errors share no narrower base class.
        cause = str(error).strip().partition("\n")[0]
        raise Refusal(
            f"Could not download PostgreSQL and Valkey from conda-forge ({cause}): check the connection and "
            "try again, or set DATABASE_URL and REDIS_URL to servers of your own."
        ) from error
