"""The default model: boosted trees on LoCaTe's terms and other signs, learned from what followed several past cuts."""

from dataclasses import dataclass, replace

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.calibration import Logistic, fit_logistic
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.controls import fit_friend_count, fit_recent_activity
from locpromo.engine.influence.factored import Factored
from locpromo.engine.influence.features import INPUTS, Features, measure_features
from locpromo.engine.influence.lessons import Lesson, examples, follows, replay
from locpromo.engine.influence.locate import fit_locate
from locpromo.engine.influence.location import best_neighbours
from locpromo.engine.influence.model import Driver, score_rows
from locpromo.engine.influence.sites import Outings, Site
from locpromo.engine.influence.sketch import Sketch, fit_sketch
from locpromo.engine.influence.topics import TOPICS, fit_topics
from locpromo.engine.influence.unprompted import Unprompted, fit_unprompted
from locpromo.engine.network import Network
from locpromo.engine.store import stored
from locpromo.engine.trees import Forest, fit_forest
from locpromo.progress import part

TREES = 160
LEAVES = 14
FOLLOWS_TO_LEARN = 60
FOLLOWS_TO_VALIDATE = 15


@stored("influence.paces", inputs=INPUTS)
@dataclass(frozen=True, eq=False)
class Paces:
    """Friends follow within days because they go out together, or much later because they are alike.

    Each way has its own trees, and their odds add up.
    """

    forests: tuple[Forest, Forest]
    log_shares: np.ndarray  # (2,) of all follows

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        return np.logaddexp(*self._each(table))

    def contributions(self, table: np.ndarray) -> np.ndarray:
        """(rows, INPUTS) Those of each forest, weighted by its share of the row's odds."""
        each = self._each(table)
        shares = np.exp(each - np.logaddexp(*each))[:, :, None]
        return (shares * [forest.contributions(table) for forest in self.forests]).sum(axis=0)

    def _each(self, table: np.ndarray) -> np.ndarray:
        table = np.ascontiguousarray(table)
        return np.array([forest.predict(table) for forest in self.forests]) + self.log_shares[:, None]


@stored("influence.learned")
@dataclass(frozen=True, eq=False)
class Learned:
    network: Network
    features: Features
    paces: Paces
    calibration: Logistic  # on the trees' log-odds
    quick: Sketch
    unprompted: Unprompted
    learned: dict[str, str]

    @property
    def evidence(self) -> int:
        return self.calibration.positives

    def score(self, seeds: np.ndarray, friends: np.ndarray, venues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return score_rows(self.network, self.judge, seeds, friends, venues)

    def judge(self, edges: np.ndarray, outings: Outings) -> tuple[np.ndarray, np.ndarray]:
        """The score is how many times the usual odds of following at all the friend has."""
        log_odds = self.paces.log_odds(self.features.table(edges, outings))
        return np.exp(log_odds), self.calibration.chance(log_odds)

    def facts(self) -> dict[str, str]:
        return self.learned | {"Calibrated on": f"{self.evidence:,} follows"}

    def chances(self, site: Site, edges: np.ndarray) -> np.ndarray:
        return self.judge(edges, Outings.to_site(site, self.network.friends.indices[edges]))[1]

    def sketch(self, site: Site) -> np.ndarray:
        return self.quick.chances(site, lambda edges: self.chances(site, edges))

    def drivers(self, site: Site, edges: np.ndarray) -> dict[Driver, np.ndarray]:
        table = self.features.table(edges, Outings.to_site(site, self.network.friends.indices[edges]))
        added = self.paces.contributions(table) * self.calibration.slopes[0]
        return {d: added[:, [group.driver is d for group in INPUTS.values()]].sum(axis=1) for d in Driver}


def fit_learned(training: Training, trees: int = TREES, leaves: int = LEAVES) -> Learned | Factored:
    """Trees that never saw the validation period are judged and calibrated on it. The served ones then learn it too."""
    network, validation = training.network, training.once(hold_out)
    in_time = validation.cases.followed_in_time
    simpler = _best_simpler(replace(training, progress=part(training.progress, 0, 0.3)))
    if in_time.sum() < FOLLOWS_TO_VALIDATE:
        return _fall_back(*simpler, "friends have followed each other too rarely to learn from")
    neighbours, topics = best_neighbours(training), training.once(fit_topics, topics=TOPICS)
    earlier = measure_features(validation.earlier, neighbours, topics)
    lessons = replay(training, earlier, neighbours, topics)

    training.progress(0.6, "Learning who follows")
    if follows(lessons, validation.cut).sum() < FOLLOWS_TO_LEARN:
        return _fall_back(*simpler, "friends have followed each other too rarely to learn from")
    table = earlier.table(validation.cases.edge, validation.cases.outings(network))
    log_odds = _grow(lessons, validation.cut, trees // 2, leaves, training.random_seed).log_odds(table)
    calibration = fit_logistic([log_odds], in_time, validation.weight, usual_slope=1.0)
    if calibration.loss >= simpler[1].calibration.loss:
        return _fall_back(*simpler, "it predicted the latest follows better than the learned model")

    training.progress(0.75, "Learning from the latest follows too")
    paces = _grow(lessons, network.now + 1, trees, leaves, training.random_seed)
    # These trees have seen who followed, so their level is matched to the first trees' on the friends who did not.
    others = validation.weight * ~validation.cases.followed
    expected = (others * calibration.chance(log_odds)).sum()
    log_odds = paces.log_odds(table)
    calibration = calibration.recentred(log_odds, others, expected)
    features = measure_features(training, neighbours, topics)
    quick = fit_sketch(features, table, calibration.chance(log_odds), validation.weight)
    learned = {
        "Learned from": f"{follows(lessons, network.now + 1).sum():,} follows, after {len(lessons)} past moments",
        "Best simpler model": simpler[0],
    }
    return Learned(network, features, paces, calibration, quick, training.once(fit_unprompted), learned)


def _best_simpler(training: Training) -> tuple[str, Factored]:
    """By the likelihood of the validation period. With next to no follows there, nothing shows LoCaTe to be worse."""
    models = {"LoCaTe": fit_locate(training)}
    if models["LoCaTe"].evidence >= 5:
        models |= {"Recent activity": fit_recent_activity(training), "Friend count": fit_friend_count(training)}
    return min(models.items(), key=lambda named: named[1].calibration.loss)


def _fall_back(label: str, model: Factored, cause: str) -> Factored:
    return replace(model, learned={"Fallback": f"{label} is used instead, since {cause}."} | model.learned)


def _grow(lessons: list[Lesson], until: int, trees: int, leaves: int, seed: int) -> Paces:
    parameters = {
        "objective": "binary",
        "learning_rate": min(9 / trees, 0.3),
        "num_leaves": leaves,
        "min_data_in_leaf": 30,
        "feature_fraction": 0.2,
        "lambda_l2": 10,
        "max_bin": 63,
        "monotone_constraints": [group.direction for group in INPUTS.values()],
        "num_threads": 1,  # at this size a second thread saves little, and stalls on a busy machine
    }
    soon, later = (
        fit_forest(examples(lessons, until, s), parameters, rounds=trees, random_seed=seed) for s in (True, False)
    )
    recent = follows(lessons[-4:], until).sum(axis=0) + 1
    return Paces((soon, later), np.log(recent / recent.sum()))
