"""Backups on an operator's own server: an older version, with few locks."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.faults.cluster import postgres_server
from tests.faults.rig import Rig

pytestmark = pytest.mark.faults

# The server's locks go with its connections. With 10, 100 data sets are more than 450 are with the default 100.
DATA_SETS, CONNECTIONS = 100, 10
FILL = f"""
from locpromo import bootstrap
with bootstrap.ready():
    from apps.datasets.services import add_tables
    from tests.towns import tables
    rows = tables([("ada", "v", "2024-01-02T03:04:05Z")], [("v", 1.5, 2.5, "public.house", [])], [("ada", "bo")])
    for number in range({DATA_SETS}):
        add_tables(name=f"set-{{number}}", tables=rows)
"""


def installation_on(address, home):
    return Rig(home, settings={"DATABASE_URL": address}, database=address)


@pytest.fixture(scope="module")
def crowded(short_folder):
    with postgres_server(16, max_connections=CONNECTIONS) as address:
        site = installation_on(address, short_folder())
        subprocess.run([sys.executable, "-c", FILL], env=site.env, cwd=Path(__file__).parents[2], check=True)
        site.backup = short_folder() / "backup.zip"
        site.run("backup", site.backup)
        yield site


def schemas(site):
    return {row.nspname for row in site.sql("SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|info)'")}


def test_many_data_sets_are_restored_over_themselves_on_postgresql_16(crowded):
    crowded.sql("UPDATE datasets_venue_1 SET name = 'changed since'")
    crowded.run("restore", crowded.backup, "--overwrite")
    assert crowded.count("datasets_venue WHERE name = 'public.house'") == DATA_SETS
    assert crowded.count("audit_event WHERE action = 'restore' AND detail LIKE %s", "Restored the backup of %") == 1
    assert schemas(crowded) == {"public"}


def test_a_restore_that_fails_at_its_last_statement_changes_nothing(crowded, tmp_path):
    crowded.sql("UPDATE datasets_venue_1 SET name = 'changed since'")
    with zipfile.ZipFile(crowded.backup) as sound, zipfile.ZipFile(tmp_path / "faulty.zip", "w") as faulty:
        for name in sound.namelist():
            faulty.writestr(name, sound.read(name) + (b"SELECT 1 / 0;\n" if name == "database.sql" else b""))
    failed = crowded.call("restore", tmp_path / "faulty.zip", "--overwrite")
    assert "division by zero" in failed.stderr and "The database is as it was" in failed.stderr
    assert crowded.sql("SELECT name FROM datasets_venue_1") == [("changed since",)]
    assert schemas(crowded) == {"public"}
    assert not (crowded.home / "restoring").exists()


def test_many_data_sets_are_restored_into_an_empty_home(crowded, short_folder):
    crowded.sql("CREATE DATABASE empty")
    empty = installation_on(crowded.database.removesuffix("postgres") + "empty", short_folder())
    empty.run("restore", crowded.backup)
    assert empty.count("datasets_checkin") == DATA_SETS
