"""What `up` asks about the demo. It loads none of the models' code."""

from apps.accounts.models import Role, User
from apps.accounts.services import add_user
from apps.datasets.models import Dataset

NAME = "demo"


def is_prepared() -> bool:
    """Say whether the demo is ready. Its evaluation is the last step."""
    return Dataset.objects.filter(name=NAME, generated=True, evaluations__isnull=False).exists()


def accounts() -> dict[str, User]:
    """Give the demo's account for each role. They are made on first use."""
    names = {role: f"{NAME}-{role}" for role in Role.values}
    return {r: User.objects.filter(username=n).first() or add_user(username=n, role=r) for r, n in names.items()}
