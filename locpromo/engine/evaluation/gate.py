"""Whether freshly trained models may replace the live ones, judged on the latest period. See docs/schedules.md."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from locpromo.engine import catalogue
from locpromo.engine.catalogue import INFLUENCE, RECOMMEND
from locpromo.engine.evaluation.influence import cases_after
from locpromo.engine.evaluation.influence_curves import ratio
from locpromo.engine.evaluation.recommend import judged_people
from locpromo.engine.evaluation.study import CONTROLS
from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_DAY, Network
from locpromo.engine.recommend import Query, recommend_all
from locpromo.engine.ties import split_with_ties
from locpromo.progress import Progress, silent, sub_progress

HELD_OUT_DAYS = 30
MIN_PEOPLE = 30  # people behind a comparison
LIST_LENGTH = 20
MEASURES = {INFLUENCE: "AUC", RECOMMEND: f"recall at {LIST_LENGTH}"}


@dataclass(frozen=True)
class Check:
    """One test of the new models, and its outcome in words."""

    passed: bool
    text: str


@dataclass(frozen=True)
class Lead:
    """One model's figure beside another's on the same cases, with a 95% interval for the difference."""

    people: int
    ours: float = 0
    theirs: float = 0
    low: float = -np.inf
    high: float = np.inf

    @property
    def judged(self) -> bool:
        """Tell whether enough people are behind the comparison."""
        return self.people >= MIN_PEOPLE

    def __str__(self) -> str:
        return f"{self.ours:.3f} against {self.theirs:.3f}"


class HeldOut:
    """A network's last 30 days, but from a tenth to a quarter of its check-ins, and models fitted on the rest."""

    def __init__(self, network: Network, random_seed: int, progress: Progress = silent) -> None:
        network = network.without_strays()
        self.cut = int(
            np.clip(network.now - HELD_OUT_DAYS * SECONDS_PER_DAY, network.time_at(0.75), network.time_at(0.9))
        )
        past, self.network = split_with_ties(network, self.cut)
        self.training = Training(past, random_seed, progress)

    def lead(self, key: str, values: dict[str, float], rival: str, rival_values: dict[str, float]) -> Lead:
        """Fit two models and compare them case by case, so that the luck of the period cancels out."""
        if not len(self.training.network.time):
            return Lead(0)
        people, per_case = self._follows() if catalogue.task_of(key) == INFLUENCE else self._discoveries()
        if (count := len(np.unique(people))) < MIN_PEOPLE:
            return Lead(count)
        pairs = (key, values), (rival, rival_values)
        ours, theirs = (per_case(catalogue.MODELS[name].train(self.training, **chosen)) for name, chosen in pairs)
        gap = ratio(ours - theirs, np.ones(len(people)), people, self.training.random_seed)
        assert gap.low is not None and gap.high is not None
        return Lead(count, float(ours.mean()), float(theirs.mean()), gap.low, gap.high)

    def lead_over_control(self, key: str, parameters: catalogue.Parameters) -> Lead:
        """Compare a model with its task's control."""
        return self.lead(key, parameters.get(key, {}), CONTROLS[catalogue.task_of(key)], {})

    def _follows(self) -> tuple[np.ndarray, Callable[[Any], np.ndarray]]:
        """List each follow's seed, with a way to get the share of non-follows ranked below it. Its mean is the AUC."""
        cases = self.training.once(cases_after, network=self.network, cut=self.cut)
        cases = cases.where(cases.not_yet_visited)

        def per_case(model: Any) -> np.ndarray:
            score = model.score(cases.seed, cases.friend, cases.venue)[0]
            others, follows = np.sort(score[~cases.followed]), score[cases.followed]
            below = np.searchsorted(others, follows) + np.searchsorted(others, follows, side="right")
            return below / max(2 * len(others), 1)

        return cases.seed[cases.followed], per_case

    def _discoveries(self) -> tuple[np.ndarray, Callable[[Any], np.ndarray]]:
        """List those who went somewhere new, with a way to get the recall of each one's list."""
        judged, _ = judged_people(self.training, self.network, self.cut)

        def per_case(model: Any) -> np.ndarray:
            lists = recommend_all(model, judged.people, Query(k=LIST_LENGTH, unfiltered=True))
            return judged.hits(lists.venues).sum(axis=1) / judged.counts

        return judged.people, per_case


def run_checks(
    network: Network,
    *,
    parameters: catalogue.Parameters,
    live_parameters: catalogue.Parameters,
    live_network: Callable[[], Network],
    random_seed: int,
    progress: Progress = silent,
) -> list[Check]:
    """Check new parameters against the live ones, and each default model against its control.

    The new models may go live if every check passed. `live_network` is loaded only if a collapse is suspected.
    """
    latest = HeldOut(network, random_seed, sub_progress(progress, 0, 0.8))
    checks = []
    for key in catalogue.SERVED:
        values, live_values = parameters.get(key, {}), live_parameters.get(key, {})
        if values != live_values:  # equal ones give the same model, which needs no fit to be no worse than itself
            checks.append(against_live(key, latest.lead(key, values, key, live_values)))

    @cache
    def earlier() -> HeldOut:
        return HeldOut(live_network(), random_seed, sub_progress(progress, 0.8, 1))

    for task, name in catalogue.DEFAULTS.items():
        key = f"{task}.{name}"
        now = latest.lead_over_control(key, parameters)
        before = now if now.low > 0 else earlier().lead_over_control(key, live_parameters)
        checks.append(against_control(key, now, before))
    return checks


def against_live(key: str, lead: Lead) -> Check:
    """Pass new parameters unless they do clearly worse than the live ones, or cannot be judged."""
    label, measure = catalogue.label_of(key), MEASURES[catalogue.task_of(key)]
    if not lead.judged:
        return Check(False, f"{label} has new parameters, and {_too_few(lead)} to show that they do no worse.")
    verdict = "worse" if lead.high < 0 else "better" if lead.low > 0 else "about as well"
    return Check(lead.high >= 0, f"{label} does {verdict} with the new parameters: {measure} {lead} with the live.")


def against_control(key: str, now: Lead, before: Lead) -> Check:
    """Fail a model whose lead over its control has collapsed. `before` is that lead on the live run's data."""
    task = catalogue.task_of(key)
    label, control = catalogue.label_of(key), f"the {catalogue.label_of(CONTROLS[task])} control"
    figures, check = f"{MEASURES[task]} {now}", "Check the latest data."
    if now.low > 0:
        return Check(True, f"{label} beats {control}: {figures}.")
    if now.high < 0 <= before.high:
        return Check(False, f"{label} does worse than {control}: {figures}. {check}")
    if now.high < before.low and before.low > 0:
        return Check(False, f"{label} has lost its lead over {control}: {figures}, where it was {before}. {check}")
    if not now.judged and before.low > 0 and before.people >= 3 * MIN_PEOPLE:
        return Check(False, f"For {label}, {_too_few(now)} to judge by, where it had {before.people:,}. {check}")
    if not now.judged:
        return Check(True, f"{label} was not checked: {_too_few(now)} to judge by.")
    return Check(True, f"{label} has no clear lead over {control} ({figures}), and no clear fall since the live run.")


def _too_few(lead: Lead) -> str:
    return f"the latest period has too few people ({lead.people} of the {MIN_PEOPLE} needed)"
