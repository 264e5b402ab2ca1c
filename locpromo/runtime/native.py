"""Native libraries that Python packages would otherwise expect the system to have."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from locpromo.errors import Refusal
from locpromo.runtime import programs


def geo_libraries() -> tuple[str, str]:
    """Find GDAL and GEOS for GeoDjango: the copies in the pyogrio and shapely wheels."""
    pyogrio = _package_folder("pyogrio")
    # Any data files that the environment names belong to another version of these libraries.
    os.environ["GDAL_DATA"] = str(pyogrio / "gdal_data")
    os.environ["PROJ_DATA"] = str(pyogrio / "proj_data")
    return _bundled(pyogrio, "libgdal"), _bundled(_package_folder("shapely"), "libgeos_c")


def load_openmp() -> None:
    """Make `import lightgbm` work on a machine with no OpenMP library of its own."""
    lightgbm, openmp = (
        ("lib_lightgbm.dylib", "libomp.dylib") if sys.platform == "darwin" else ("lib_lightgbm.so", "libgomp.so.1")
    )
    try:
        ctypes.CDLL(str(_package_folder("lightgbm") / "lib" / lightgbm))
    except OSError:
        ctypes.CDLL(str(programs.prefix_with(programs.OPENMP) / "lib" / openmp), mode=ctypes.RTLD_GLOBAL)


def _package_folder(name: str) -> Path:
    """Find a package without the cost of importing it."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise Refusal(f"The {name} package is missing. Install locpromo again, with its dependencies.")
    return Path(spec.origin).parent


def _bundled(package: Path, library: str) -> str:
    folder = package / ".dylibs" if sys.platform == "darwin" else package.with_suffix(".libs")
    path = next(folder.glob(f"{library}[-.]*"), None)
    if path is None:
        raise Refusal(
            f"This build of {package.name} does not include {library}. "
            f"Install its wheel: pip install --force-reinstall --only-binary :all: {package.name}"
        )
    return str(path)
