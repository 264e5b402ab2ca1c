"""Every form and button that changes something, with how to reach it and how to count its effect.

Each function makes what its action needs, and returns an `Action`. `world` has a trained `dataset`, `venue` and its
`owner`, an `admin`, and a `name` that nothing has yet.
"""

from tests.browser.actions import accounts, operators, owners
from tests.browser.actions.base import ACTIONS

__all__ = ["ACTIONS", "accounts", "operators", "owners"]
