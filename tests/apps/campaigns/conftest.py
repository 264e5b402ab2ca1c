from itertools import count

import numpy as np
import pytest
from django.test import Client

from apps.campaigns import control, launch
from tests.campaigns import owned_shop
from tests.towns import busiest

numbers = count()


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    """Control groups and the blur come out the same each time."""
    random = np.random.default_rng(0)
    for module in (control, launch):
        monkeypatch.setattr(module, "default_rng", lambda: random)


@pytest.fixture
def shop(town):
    """A venue and its owner, for quick tests, which are rolled back."""
    return owned_shop(busiest(town)[4])


@pytest.fixture
def passer_by(database):
    """`passer_by()` is a new browser, not signed in. Those of one test share an address."""
    address = f"test-address-{next(numbers)}"
    return lambda: Client(enforce_csrf_checks=True, REMOTE_ADDR=address)
