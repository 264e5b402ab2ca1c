from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from django.test import Client

from apps.accounts.services import add_user
from apps.campaigns import control, launch
from apps.venues import claims
from tests.towns import busiest, make_town

numbers = count(5)


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    """Control groups and the blur come out the same each time."""
    random = np.random.default_rng(0)
    for module in (control, launch):
        monkeypatch.setattr(module, "default_rng", lambda: random)


@pytest.fixture(scope="session")
def market(cast):
    """A trained data set for the tests that are not rolled back."""
    return make_town("market", cast, people=400)


@pytest.fixture
def shop(request):
    """A venue and its owner, which no other test has changed. Quick tests are rolled back, so they all get the same."""
    name, number = ("town", 4) if request.node.get_closest_marker("quick") else ("market", next(numbers))
    owner, venue = (
        add_user(username=f"shopkeeper-{number}", role="owner"),
        busiest(request.getfixturevalue(name))[number],
    )
    claims.decide(claim=claims.ask_for(owner=owner, venue=venue), approve=True)
    return SimpleNamespace(owner=owner, venue=venue)


@pytest.fixture
def passer_by(database):
    """`passer_by()` is a new browser, not signed in. Those of one test share an address."""
    address = f"test-address-{next(numbers)}"
    return lambda: Client(enforce_csrf_checks=True, REMOTE_ADDR=address)
