"""What a plan is told about a venue's earlier campaigns. Planning never looks them up itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TakeUp:
    """How many of the invited come."""

    share: float
    offers: int  # how many offers of finished campaigns it was learned from


@dataclass(frozen=True)
class CampaignHistory:
    """What a venue's campaigns mean for its next plan. People are given by key."""

    take_up: TakeUp
    offered_lately: set[int]  # skipped, unless pinned
    held_back: set[int]  # in a control group, and skipped even if pinned
