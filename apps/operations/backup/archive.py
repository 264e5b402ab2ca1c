"""What a backup holds, and the PostgreSQL programs that write and read its dump."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from psycopg.conninfo import make_conninfo

from locpromo.errors import Refusal
from locpromo.runtime import servers

FORMAT = 1
MANIFEST, DATABASE, FILES = "locpromo-backup.json", "database.sql", "files/"
# Which installation a database is. It has no model and no migration: no backup holds it, and a restore leaves it.
IDENTITY_TABLE = "locpromo_installation"
INCOMING, OUTGOING = "locpromo_incoming", "locpromo_outgoing"  # the schemas that a restore works in


class RetryableBackupError(Refusal):
    """This try failed, and another may not."""


@contextmanager
def client_program(name: str, *options: str, **pipes: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run one of PostgreSQL's programs, connected to the database, and raise unless it succeeds."""
    parameters = servers.connection_parameters()
    # Other users can read a command line, but not an environment.
    secret = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    command = [str(servers.program(name)), f"--dbname={make_conninfo(**parameters)}", "--no-password", *options]
    with tempfile.TemporaryFile() as errors:
        with (
            suppress(BrokenPipeError),  # its own words say more
            subprocess.Popen(command, env=os.environ | secret, stderr=errors, **pipes) as process,
        ):
            yield process
        if process.wait():
            errors.seek(0)
            raise RetryableBackupError(f"{name} failed: {errors.read().decode(errors='replace').strip()[-500:]}")
