"""One installation of their own for the tests that break things. Each leaves it in working order."""

import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from locpromo.demo import generate
from locpromo.intake.writing import write
from tests.faults.cluster import s3_server
from tests.faults.rig import Rig
from tests.support import eventually


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A small generated city, as files."""
    folder, tables = tmp_path_factory.mktemp("sample"), generate(people=120, end=datetime(2026, 6, 1, tzinfo=UTC))
    write(tables, folder)
    return SimpleNamespace(folder=folder, checkins=len(tables.checkins), tables=tables)


@pytest.fixture(scope="session")
def short_folder():
    """Makes folders whose paths are short enough for sockets."""
    root = Path(tempfile.mkdtemp(prefix="locpromo-faults-", dir="/tmp"))
    yield lambda: Path(tempfile.mkdtemp(dir=root))
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture(scope="package")
def installation(sample, short_folder):
    """With the trained data set `town`. Its home is a small disk of its own, if this machine lets us mount one."""
    rig = Rig(short_folder())
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g,mode=700", "tmpfs", rig.home], capture_output=True)
    try:
        with rig.stack:
            rig.up()
            # A killed client's query would stall on for up to two seconds. The restored home keeps that default.
            rig.sql("ALTER ROLE locpromo SET client_connection_check_interval = '100ms'")
            rig.token = rig.run("user", "token", "admin").strip()
            rig.succeeded(rig.start_import("town", sample.folder))
            rig.succeeded(rig.start("datasets/town/runs/"))
            yield rig
    finally:
        subprocess.run(["umount", "--lazy", rig.home], capture_output=True)


@pytest.fixture(scope="package")
def s3(short_folder):
    with s3_server(short_folder()) as (client, settings):
        yield SimpleNamespace(client=client, settings=settings)


@pytest.fixture
def rig(installation):
    """After each fault, no job is stuck, everything is up, and the live model serves."""
    with installation.showing_logs():
        yield installation
    eventually(installation.is_healthy)
    installation.remove_stalls()
    eventually(lambda: not installation.count("jobs_job WHERE finished_at IS NULL"))
    assert len(installation.suggestions()) == 10
