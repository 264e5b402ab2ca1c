"""What can be asked of a plan. The page's address, the API's query and the command's options all say the same."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any

from rest_framework import serializers

from locpromo.engine.seeding import MAX_SEEDS, POOLS
from locpromo.errors import Refusal
from locpromo.web.inputs import Number, checked

# The only radii that owners may use: moving one by small steps would measure how far away a person is.
RADII_KM = (2, 5, 10, 25, 50)
MAX_MONEY = 10**9
BUDGET_TOO_SMALL = "The budget does not cover one offer. Raise it, or lower the cost per offer."


@dataclass(frozen=True)
class PlanOptions:
    """How many to invite, from whom, and at what prices. `PlanOptionsSerializer` describes each field."""

    k: int = 10
    budget: float | None = None
    cost: float = 2.0
    worth: float = 60.0
    take_up: float | None = None
    pool: str = "nearby"
    radius_km: float | None = None
    pin: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    skip_days: int = 30
    model: str | None = None

    @classmethod
    def read(cls, data: Any) -> "PlanOptions":
        """Check a query, or a command's options, and raise `Invalid` if any is wrong."""
        return cls(**checked(PlanOptionsSerializer, data))

    @property
    def affordable_offers(self) -> int | None:
        """Count the offers that the budget covers, if there is one."""
        if self.budget is None:
            return None
        if self.budget < self.cost:
            raise Refusal(BUDGET_TOO_SMALL, options=["budget"])
        return int(Decimal(str(self.budget)) // Decimal(str(self.cost)))

    @property
    def seed_count(self) -> int:
        """Count the people to invite. A budget, if there is one, decides."""
        return min(self.affordable_offers or self.k, MAX_SEEDS)


_Money = partial(Number, min_value=0, max_value=MAX_MONEY)


def _people(label: str, purpose: str) -> serializers.Field:
    names = f"{purpose} Owners give pseudonyms, and analysts ids. Repeat it for more."
    return serializers.ListField(
        label=label, child=serializers.CharField(), max_length=MAX_SEEDS, required=False, help_text=names
    )


class PlanOptionsSerializer(serializers.Serializer):
    k = serializers.IntegerField(
        label="How many people to invite",
        min_value=1,
        max_value=MAX_SEEDS,
        default=PlanOptions.k,
        help_text="How many to invite.",
    )
    budget = _Money(required=False, help_text="Decides in place of k.")
    cost = _Money(label="Cost per offer", min_value=0.01, default=PlanOptions.cost, help_text="Per offer.")
    worth = _Money(label="Customer's worth", default=PlanOptions.worth, help_text="Of a new customer.")
    take_up = Number(
        label="Share who come",
        min_value=1,
        max_value=100,
        required=False,
        help_text="Per cent who come. Finished campaigns teach the default.",
    )
    pool = serializers.ChoiceField(list(POOLS.items()), default=PlanOptions.pool)
    radius_km = Number(
        label="Seen within",
        min_value=0.01,
        max_value=20_000,
        required=False,
        help_text=f"For owners, one of {RADII_KM}.",
    )
    pin = _people("Kept in", "People to keep in the plan.")
    exclude = _people("Left out", "People to leave out, even if pinned.")
    skip_days = serializers.IntegerField(
        label="Days between offers",
        min_value=0,
        max_value=3650,
        default=PlanOptions.skip_days,
        help_text="Skip whoever had this venue's offer so lately.",
    )
    model = serializers.CharField(required=False, help_text="Without it, the live default.")
