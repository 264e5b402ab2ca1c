"""Tests get a home of their own.

Those marked `quick` use only its database, and are rolled back. Any other that uses the database gets the whole product
running in that home, as `up` runs it.
"""

import os
import shutil
import tempfile
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.conf import settings

from locpromo import bootstrap
from locpromo.runtime import servers
from tests.support import PATIENCE, Site, free_port

if settings.configured:  # pytest-django has read them already, for the developer's own home
    pytest.exit("Unset DJANGO_SETTINGS_MODULE: tests must not touch your own data.", returncode=4)
HOME = tempfile.mkdtemp(prefix="locpromo-tests-")
for name in [name for name in os.environ if name.startswith("LOCPROMO_") or name in ("DATABASE_URL", "REDIS_URL")]:
    del os.environ[name]
os.environ.update(LOCPROMO_HOME=HOME, LOCPROMO_BASEMAP="none", LOCPROMO_PORT=str(free_port()))
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # Playwright keeps an event loop in the tests' thread
bootstrap.set_up_django()
del os.environ["DJANGO_SETTINGS_MODULE"]  # or pytest-xdist's processes would read the settings of this one's home
settings.WORKER_PATIENCE = PATIENCE  # in this process only, so that no test depends on the machine's speed


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give each test its tier's fixture, and keep in one of pytest-xdist's processes those that share servers."""
    for item in items:
        group = f"{item.path.parent.name}-{item.path.stem}"
        if item.get_closest_marker("quick"):
            assert "site" not in item.fixturenames, f"{item.nodeid} needs the running product, so it is not quick"
            group = "quick"
        elif "database" in item.fixturenames:
            item.fixturenames[:] = dict.fromkeys(["site", *item.fixturenames])
            group = "site"
        elif item.path.parent.name == "faults":
            group = "faults"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def database(django_db_blocker):
    """The home's own PostgreSQL, migrated."""
    from django.db import connections

    with servers.database(), django_db_blocker.unblock():
        bootstrap.migrate()
        yield
        connections.close_all()


@pytest.fixture(scope="session")
def site(database):
    """Workers must see what tests write, so nothing is rolled back. A test that changes data makes its own."""
    with Site(HOME, int(os.environ["LOCPROMO_PORT"])).running() as running:
        yield running


@pytest.fixture(autouse=True)
def rollback(request, monkeypatch):
    """Run a quick test in a transaction. Fixtures of a wider scope are made before it, and so are kept."""
    if not request.node.get_closest_marker("quick"):
        yield
        return
    from django.db import transaction

    from apps.jobs import broker, runner, waiting
    from tests.towns import run_in_this_process

    request.getfixturevalue("database")
    # No worker can see a job that is not committed, and neither could its own heartbeat.
    monkeypatch.setattr(waiting, "wait", lambda job, seconds: run_in_this_process(job))
    monkeypatch.setattr(broker, "present_workers", list)
    monkeypatch.setattr(runner, "HEARTBEAT_SECONDS", PATIENCE)
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture(scope="session")
def cast(database):
    """`owner` has the town's café, and `rival` another venue there."""
    from apps.accounts.services import add_user

    roles = {"owner": "owner", "rival": "owner", "analyst": "analyst", "admin": "admin"}
    return SimpleNamespace(**{name: add_user(username=f"the-{name}", role=role) for name, role in roles.items()})


@pytest.fixture(scope="session")
def town(cast):
    """A trained data set that tests only read."""
    from tests.towns import make_town

    return make_town("town", cast, people=600)


@pytest.fixture(scope="session")
def cafe(town, cast):
    from apps.venues.ownership import owned_by

    return owned_by(cast.owner).get(dataset=town)


@pytest.fixture
def name(database):
    """A data set's name that no other test has."""
    return f"set-{uuid4().hex[:8]}"


@pytest.fixture
def village(name, cast):
    """A small trained data set that this test may change."""
    from tests.towns import make_town

    return make_town(name, cast, people=120)


@pytest.fixture
def visit(database):
    """`visit(user)` is a client for pages, signed in as that user."""
    from django.test import Client

    def client_of(user):
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return client_of


@pytest.fixture
def api(database):
    """`api(user)` is a client for the API, with a token of that user's."""
    from rest_framework.test import APIClient

    from apps.accounts.services import issue_token

    return lambda user: APIClient(HTTP_AUTHORIZATION=f"Bearer {issue_token(user=user, name='test')}")


@pytest.fixture(scope="session")
def things(cast):
    from tests.routes import make_things

    return make_things(cast)
