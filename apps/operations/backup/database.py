"""Putting a dump in the place of the database, all of it or none.

One transaction cannot do that: it would lock every table and index of every data set, and PostgreSQL has only a few
thousand locks. So the dump is loaded into a schema of its own, statement by statement. One transaction then moves the
old tables out and the new ones in, which locks the tables alone.
"""

import io
import re
import subprocess
from collections.abc import Iterable, Iterator
from typing import IO

from django.db import connection, transaction

from apps.operations.backup.archive import IDENTITY_TABLE, INCOMING, OUTGOING, client_program

# Extensions stay where they are, since on a hosted server the product's account may be unable to create them again.
# A column's sequence follows its table. Partitions come before their parents, whose dropping would lock them all.
OBJECTS = """
SELECT kind, format('%%I.%%I', nspname, name) || arguments FROM (
    SELECT oid, relnamespace, relname, '', relispartition,
        CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END
    FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
    UNION ALL
    SELECT oid, pronamespace, proname, format('(%%s)', pg_get_function_identity_arguments(oid)), false, 'ROUTINE'
    FROM pg_proc
) AS objects (id, schema, name, arguments, is_partition, kind) JOIN pg_namespace ON pg_namespace.oid = schema
WHERE nspname = %s AND name <> %s AND NOT EXISTS (
    SELECT FROM pg_depend WHERE objid = id AND (deptype = 'e' OR kind = 'SEQUENCE' AND deptype IN ('a', 'i'))
)
ORDER BY is_partition DESC
"""
SETTING = re.compile(rb"SET (\w+) = ")
PUBLIC = re.compile(rb"\bpublic\.")


def load(dump: IO[bytes]) -> None:
    """Load a dump beside the database, which stays as it is."""
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE SCHEMA {INCOMING}")
        known_settings = {name.encode() for (name,) in cursor.execute("SELECT name FROM pg_settings")}
    options = "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"
    with client_program("psql", *options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as psql:
        assert psql.stdin
        # The swap's own commit waits for all of this to reach the disk.
        psql.stdin.write(b"SET synchronous_commit = off;\n")
        psql.stdin.writelines(_redirected(io.BufferedReader(dump, 2**20), known_settings))  # type: ignore[type-var]


@transaction.atomic
def swap(carried: Iterable[str], columns: str) -> None:
    """Make what was loaded the database. These `columns` of the `carried` tables' present rows are added to it."""
    with connection.cursor() as cursor:
        for table in carried:
            cursor.execute(
                f"INSERT INTO {INCOMING}.{table} ({columns}) SELECT {columns} FROM {table} ON CONFLICT DO NOTHING"
            )
        cursor.execute(f"CREATE SCHEMA {OUTGOING}")
        for source, target in (("public", OUTGOING), (INCOMING, "public")):
            for kind, name in _objects_in(source):
                cursor.execute(f"ALTER {kind} {name} SET SCHEMA {target}")
        cursor.execute(f"DROP SCHEMA {INCOMING}")


def drop_work_schemas() -> None:
    """Drop what was replaced or only half loaded, one table at a time."""
    with connection.cursor() as cursor:
        for schema in (INCOMING, OUTGOING):
            for kind, name in _objects_in(schema):
                cursor.execute(f"DROP {kind} IF EXISTS {name} CASCADE")
            cursor.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


def _objects_in(schema: str) -> list[tuple[str, str]]:
    with connection.cursor() as cursor:
        return cursor.execute(OBJECTS, [schema, IDENTITY_TABLE]).fetchall()


def _redirected(lines: Iterator[bytes], known_settings: set[bytes]) -> Iterator[bytes]:
    """Rewrite a dump's statements to fill the incoming schema, on a server of any version. Rows pass unchanged.

    Names lose their schema. So new objects go into the first on the search path, and extensions' are found in the next.
    """
    for line in lines:
        if line.startswith(b"SELECT pg_catalog.set_config('search_path'"):
            yield f"SET search_path = {INCOMING}, public;\n".encode()
        elif line.startswith(b"CREATE SCHEMA "):  # a hosted server may keep its extensions in one
            yield line.replace(b"SCHEMA", b"SCHEMA IF NOT EXISTS", 1)
        elif not (setting := SETTING.match(line)) or setting[1] in known_settings:
            yield PUBLIC.sub(b"", line)
        if line.startswith(b"COPY ") and line.endswith(b" FROM stdin;\n"):
            yield from iter(lines.__next__, b"\\.\n")
            yield b"\\.\n"
