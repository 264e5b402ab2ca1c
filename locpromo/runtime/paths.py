"""Where things are kept."""

import hashlib
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from locpromo.errors import Refusal

# A socket's path holds 107 bytes on Linux and 103 on macOS, and needs room for its own name.
# libpq and the URL parsers also give a meaning to commas, spaces and the like.
FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9/._-]{1,85}")


def home() -> Path:
    """Return the folder that holds all state, and make it if need be."""
    chosen = os.environ.get("LOCPROMO_HOME") or platformdirs.user_data_dir("locpromo")
    return _private(Path(chosen).expanduser().resolve())


def folder(name: str) -> Path:
    """Return a private folder in the home, and make it if need be."""
    return _private(home() / name)


def _private(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        problem = error.strerror
    else:
        if os.access(path, os.R_OK | os.W_OK | os.X_OK):
            return path
        problem = "Permission denied"
    raise Refusal(f"Cannot keep data in {path} ({problem}). Set LOCPROMO_HOME to a folder that you can write to.")


def cache() -> Path:
    """Name the folder for downloads, which all of a user's homes share."""
    if os.geteuid() == 0:
        # PostgreSQL then runs as another user, who could not reach its programs in root's own cache.
        return Path("/var/cache/locpromo")
    return platformdirs.user_cache_path("locpromo")


def secret_key() -> str:
    """Read the home's own secret, which is generated on first use."""
    path = home() / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole, and never replaces the key of a process that came first.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def old_secret_keys() -> list[str]:
    """Read the keys that a restore has replaced or brought along. People may have been erased under them."""
    path = home() / "old_secret_keys"
    return path.read_text().splitlines() if path.exists() else []


def write_privately(path: Path, text: str) -> None:
    """Replace a file in one step."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def restore_marker() -> Path:
    """Name the file that exists from a restore's first change until its last."""
    return home() / "restoring"


def short_name(target: Path) -> Path:
    """Name the path by which clients reach the sockets in a folder: its own if that will do, or else a link's."""
    if FIT_FOR_SOCKETS.fullmatch(str(target)):
        return target
    # Not TMPDIR, which can be just as long.
    return Path(f"/tmp/locpromo-{os.geteuid()}") / hashlib.sha256(bytes(target)).hexdigest()[:16]


def link_short_name(target: Path) -> None:
    """Make `short_name(target)` lead to the folder."""
    link = short_name(target)
    if link == target:
        return
    with suppress(FileExistsError):
        link.parent.mkdir(mode=0o700)
    status = link.parent.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise Refusal(f"{link.parent} is not private to you. Remove it, or set LOCPROMO_HOME to a short, plain path.")
    with suppress(FileExistsError):
        link.symlink_to(target)
