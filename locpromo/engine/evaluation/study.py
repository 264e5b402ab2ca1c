"""A whole evaluation, as parts that do not depend on each other."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

from locpromo.engine import catalogue
from locpromo.engine.catalogue import INFLUENCE, RECOMMEND
from locpromo.engine.evaluation import influence_experiments, recommend_experiments, ties_experiment
from locpromo.engine.evaluation.influence import evaluate_influence
from locpromo.engine.evaluation.recommend import evaluate_recommender
from locpromo.engine.fitting import Training
from locpromo.engine.network import Network
from locpromo.engine.report import Report
from locpromo.engine.ties import split_with_ties
from locpromo.errors import Refusal
from locpromo.progress import Progress, silent

PAPERS_SPLITS = {INFLUENCE: 0.8, RECOMMEND: 0.5}
SPLIT_BOUNDS = (0.1, 0.95)
# No result means much without these beside it.
CONTROLS = {INFLUENCE: f"{INFLUENCE}.constant", RECOMMEND: f"{RECOMMEND}.popular"}
_EXPERIMENTS_BY_TASK = {
    INFLUENCE: influence_experiments.EXPERIMENTS | ties_experiment.EXPERIMENTS,
    RECOMMEND: recommend_experiments.EXPERIMENTS,
}
EXPERIMENTS = {name: each for group in _EXPERIMENTS_BY_TASK.values() for name, each in group.items()}
INFERRED = "The data has no friend list, so these figures rest on ties inferred from visits together before the cut."
StudyPart = tuple[str, float | None]  # a model or an experiment, and for a sweep one of its values


@dataclass(frozen=True)
class Study:
    """What to evaluate. Its fields are stored with each evaluation, and shown by the API."""

    models: list[str]
    experiments: list[str] = field(default_factory=list)
    parameters: catalogue.Parameters = field(default_factory=dict)
    splits: dict[str, float] = field(default_factory=PAPERS_SPLITS.copy)  # by task, the share before the cut
    seed: int = 0  # the random seed, under the name that users know

    @classmethod
    def of(
        cls,
        *,
        models: Iterable[str] = (),
        experiments: Iterable[str] = (),
        parameters: Mapping[str, Mapping[str, float]] | None = None,
        influence_split: float = PAPERS_SPLITS[INFLUENCE],
        recommend_split: float = PAPERS_SPLITS[RECOMMEND],
        seed: int = 0,
    ) -> Self:
        """Check what was asked for. Naming nothing asks for every model, and the experiment `all` for every one."""
        chosen, asked = {key for name in models for key in catalogue.keys_named(name)}, set(experiments)
        if unknown := sorted(asked - {"all", *EXPERIMENTS}):
            raise Refusal(f"There is no experiment called {unknown[0]}. Choose from: all, {', '.join(EXPERIMENTS)}.")
        splits = {INFLUENCE: influence_split, RECOMMEND: recommend_split}
        if not all(SPLIT_BOUNDS[0] <= share <= SPLIT_BOUNDS[1] for share in splits.values()):
            raise Refusal("A split is the share of check-ins before the cut, from {:g} to {:g}.".format(*SPLIT_BOUNDS))
        chosen |= {CONTROLS[catalogue.task_of(key)] for key in chosen}
        keys = [key for key in catalogue.MODELS if key in chosen or not (chosen or asked)]
        names = [name for name in EXPERIMENTS if asked & {name, "all"}]
        return cls(keys, names, catalogue.checked_parameters(parameters or {}, keys), splits, seed)

    @property
    def parts(self) -> list[StudyPart]:
        """List the parts by task, so that one fitted base serves many. `report.merge` joins their reports."""
        names = sorted([*self.models, *self.experiments], key=task_of_part)
        swept = {name: experiment.values for name, experiment in EXPERIMENTS.items()}
        return [(name, value) for name in names for value in swept.get(name) or [None]]


def task_of_part(name: str) -> str:
    """Name the task that a model or an experiment belongs to."""
    return next((task for task, group in _EXPERIMENTS_BY_TASK.items() if name in group), catalogue.task_of(name))


class EvaluationRunner:
    """Runs a study's parts on one network. Parts on the same split share what they fit."""

    def __init__(self, study: Study, network: Network) -> None:
        if not len(network.time):
            raise Refusal("There are no check-ins to evaluate on.")
        self.study, self.network = study, network
        self._split: tuple[int, Training, Network] | None = None

    def run(self, part: StudyPart, progress: Progress = silent) -> Report:
        """Evaluate one model, or run one experiment, on its task's split."""
        name, value = part
        task = task_of_part(name)
        label = EXPERIMENTS[name].label if name in EXPERIMENTS else catalogue.label_of(name)
        cut, training, network = self._at(self.study.splits[task])
        training = replace(training, progress=lambda done, step: progress(done, f"Evaluating {label}"))
        training.progress(0, "")
        if name in EXPERIMENTS:
            whole = self.network if name in ties_experiment.EXPERIMENTS else network
            report = EXPERIMENTS[name].run(training, whole, cut, **{} if value is None else {"values": [value]})
        else:
            evaluate = evaluate_influence if task == INFLUENCE else evaluate_recommender
            report = evaluate(training, network, cut, catalogue.name_of(name), self.study.parameters.get(name, {}))
        split = f" Fitted on what came before {datetime.fromtimestamp(cut, UTC):%Y-%m-%d %H:%M} UTC."
        tables = [replace(table, note=table.note + split) for table in report.tables]
        return Report(tables, report.charts, report.warnings + ([] if network is self.network else [INFERRED]))

    def _at(self, share: float) -> tuple[int, Training, Network]:
        cut = self.network.time_at(share)
        if self._split is None or self._split[0] != cut:
            past, network = split_with_ties(self.network, cut)
            if not len(past.time):
                raise Refusal(f"No check-in comes before the cut at {share:.0%}, since too many share one time.")
            self._split = cut, Training(past, self.study.seed), network
        return self._split
