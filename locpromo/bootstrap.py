"""Getting from a bare process to Django on a migrated database."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from locpromo.errors import Refusal
from locpromo.runtime import outages, paths, servers


def set_up_django() -> None:
    """Load Django with the product's settings."""
    import django

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "locpromo.settings")
    django.setup()


def require_known(migrations: Iterable[Sequence[str]], of: str) -> None:
    """Refuse data with migrations that this code lacks, since older code must not touch what newer code migrated."""
    from django.apps import apps
    from django.db.migrations.loader import MigrationLoader

    ours = {app.label for app in apps.get_app_configs() if app.name.startswith("apps.")}
    known = MigrationLoader(None).disk_migrations
    if any(app in ours and (app, name) not in known for app, name in migrations):
        raise Refusal(f"{of} is from a newer locpromo than this one, and has not been touched. Upgrade locpromo.")


def is_migrated() -> bool:
    """Say whether the database has every migration. One from a newer release is refused."""
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    loader = (executor := MigrationExecutor(connection)).loader
    if loader.applied_migrations.keys() - loader.disk_migrations.keys():
        require_known(loader.applied_migrations, "The database")
    return not executor.migration_plan(loader.graph.leaf_nodes())


def migrate() -> None:
    """Apply the migrations that are missing. Two processes may start at once, so they take turns."""
    from django.core.management import call_command

    from locpromo import locks

    with locks.session_lock(locks.MIGRATIONS, wait=True):
        if not is_migrated():
            call_command("migrate", verbosity=0, interactive=False)


def require_restored() -> None:
    """Refuse to go on after a restore that was interrupted."""
    if paths.restore_marker().exists():
        raise Refusal("A restore was interrupted. Run `locpromo restore FILE --overwrite` again.")


@contextmanager
def connected() -> Iterator[None]:
    """Provide Django and its database as it stands, for the length of one command."""
    from django.db import connections

    try:
        with servers.database():
            set_up_django()
            try:
                yield
            finally:
                connections.close_all()
    except Refusal:
        raise
    except Exception as error:
        if outage := outages.explain(error):
            raise Refusal(outage) from error
        raise


@contextmanager
def ready() -> Iterator[None]:
    """Provide Django on a migrated database, and first clear up after any command that was killed."""
    require_restored()
    with connected():
        migrate()
        from apps.jobs.services import recover_lost_jobs
        from locpromo import storage

        recover_lost_jobs()
        storage.sweep()
        yield


def manage(argv: list[str]) -> None:
    """Run a Django management command, with the servers running."""
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "locpromo.settings")
    try:
        with servers.database(), servers.broker():
            if argv[1:2] == ["dbshell"]:
                os.environ["PATH"] += os.pathsep + str(servers.program("psql").parent)
            execute_from_command_line(argv)
    except Refusal as refusal:
        sys.exit(str(refusal))
