"""The default model: boosted trees on LoCaTe's terms and other signs, learned from what followed several past cuts."""

from dataclasses import replace
from functools import partial

import numpy as np

from locpromo.engine.fitting import Training
from locpromo.engine.influence.calibration import fit_logistic
from locpromo.engine.influence.cases import hold_out
from locpromo.engine.influence.controls import fit_friend_count, fit_recent_activity
from locpromo.engine.influence.factored import Factored
from locpromo.engine.influence.features import FEATURES, InfluenceFeatures, measure_features
from locpromo.engine.influence.folds import TrainingFold, build_folds, count_follows, training_examples
from locpromo.engine.influence.locate import fit_locate
from locpromo.engine.influence.location import best_neighbours
from locpromo.engine.influence.model import Driver, InfluenceModel
from locpromo.engine.influence.sites import PersonSitePairs, Site
from locpromo.engine.influence.surrogate import SurrogateModel, fit_surrogate
from locpromo.engine.influence.topics import TOPICS, fit_topics
from locpromo.engine.influence.visit_model import fit_visit_model
from locpromo.engine.store import stored
from locpromo.engine.trees import Forest, fit_forest
from locpromo.progress import sub_progress

TREES = 160
LEAVES = 14
FOLLOWS_TO_LEARN = 60
FOLLOWS_TO_VALIDATE = 15
FOLLOWS_TO_COMPARE = 5
RECENT_FOLDS = 4  # whose follows set the shares of short and long lags


@stored("influence.short-long-ensemble", inputs=FEATURES)
class ShortLongEnsemble:
    """One forest for follows within a week and one for later follows, whose odds add up.

    Friends follow within days because they go out together, or much later because they are alike.
    """

    forests: tuple[Forest, Forest]
    log_shares: np.ndarray  # (2,) of all follows

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        """Predict (rows,) log-odds of following at all, beyond the usual, from a (rows, FEATURES) table."""
        return np.logaddexp(*self._each(table))

    def contributions(self, table: np.ndarray) -> np.ndarray:
        """Average the forests' (rows, FEATURES) contributions, each weighted by its share of the row's odds."""
        each = self._each(table)
        shares = np.exp(each - np.logaddexp(*each))[:, :, None]
        return (shares * [forest.contributions(table) for forest in self.forests]).sum(axis=0)

    def _each(self, table: np.ndarray) -> np.ndarray:
        table = np.ascontiguousarray(table)
        return np.array([forest.predict(table) for forest in self.forests]) + self.log_shares[:, None]


@stored("influence.learned")
class Learned(InfluenceModel):
    """Scores an edge with boosted trees, and is calibrated on their log-odds."""

    features: InfluenceFeatures
    ensemble: ShortLongEnsemble
    surrogate: SurrogateModel

    def score_edges(self, edges: np.ndarray, pairs: PersonSitePairs) -> tuple[np.ndarray, np.ndarray]:
        """Score each friend by how many times the usual odds of following at all they have."""
        log_odds = self.ensemble.log_odds(self.features.table(edges, pairs))
        return np.exp(log_odds), self.calibration.chance(log_odds)

    def approximate_chances(self, site: Site) -> np.ndarray:
        """Ask the surrogate, which checks a sample of edges with the trees."""
        return self.surrogate.chances(site, lambda edges: self.chances(site, edges))

    def drivers(self, site: Site, edges: np.ndarray) -> dict[Driver, np.ndarray]:
        """Sum what each driver's features contribute along the trees' paths."""
        table = self.features.table(edges, self._friends_at(site, edges))
        added = self.ensemble.contributions(table) * self.calibration.slopes[0]
        return {d: added[:, [group.driver is d for group in FEATURES.values()]].sum(axis=1) for d in Driver}


def fit_learned(training: Training, trees: int = TREES, leaves: int = LEAVES) -> InfluenceModel:
    """Fit the trees, or fall back on a simpler model where follows are too few or that predicts them better.

    Trees that never saw the validation period are judged and calibrated on it. The served ones then learn it too.
    """
    network, validation = training.network, training.once(hold_out)
    in_time = validation.cases.followed_in_time
    simpler = _best_simpler(replace(training, progress=sub_progress(training.progress, 0, 0.3)))
    if in_time.sum() < FOLLOWS_TO_VALIDATE:
        return _fall_back(*simpler, "friends have followed each other too rarely to learn from")
    neighbours, topics = best_neighbours(training), training.once(fit_topics, topics=TOPICS)
    earlier = measure_features(validation.earlier, neighbours, topics)
    folds = build_folds(training, earlier, neighbours, topics)

    training.progress(0.6, "Learning who follows")
    if count_follows(folds, validation.cut).sum() < FOLLOWS_TO_LEARN:
        return _fall_back(*simpler, "friends have followed each other too rarely to learn from")
    table = earlier.table(validation.cases.edge, validation.cases.friend_pairs(network))
    log_odds = _grow(folds, validation.cut, trees // 2, leaves, training.random_seed).log_odds(table)
    calibration = fit_logistic([log_odds], in_time, validation.weight, prior_slope=1.0)
    if calibration.loss >= simpler[1].calibration.loss:
        return _fall_back(*simpler, "it predicted the latest follows better than the learned model")

    training.progress(0.75, "Learning from the latest follows too")
    ensemble = _grow(folds, network.now + 1, trees, leaves, training.random_seed)
    # These trees have seen who followed, so their level is matched to the first trees' on the friends who did not.
    others = validation.weight * ~validation.cases.followed
    expected = (others * calibration.chance(log_odds)).sum()
    log_odds = ensemble.log_odds(table)
    calibration = calibration.recentred(log_odds, others, expected)
    features = measure_features(training, neighbours, topics)
    surrogate = fit_surrogate(features, table, calibration.chance(log_odds), validation.weight)
    notes = {
        "Learned from": f"{count_follows(folds, network.now + 1).sum():,} follows, after {len(folds)} past moments",
        "Best simpler model": simpler[0],
    }
    return Learned(network, calibration, training.once(fit_visit_model), notes, features, ensemble, surrogate)


def _best_simpler(training: Training) -> tuple[str, Factored]:
    """Choose a simpler model by its likelihood in validation. With next to no follows there, it is LoCaTe."""
    models = {"LoCaTe": fit_locate(training)}
    if models["LoCaTe"].evidence >= FOLLOWS_TO_COMPARE:
        models |= {"Recent activity": fit_recent_activity(training), "Friend count": fit_friend_count(training)}
    return min(models.items(), key=lambda named: named[1].calibration.loss)


def _fall_back(label: str, model: Factored, cause: str) -> Factored:
    return replace(model, notes={"Fallback": f"{label} is used instead, since {cause}."} | model.notes)


def _grow(folds: list[TrainingFold], until: int, trees: int, leaves: int, random_seed: int) -> ShortLongEnsemble:
    parameters = {
        "objective": "binary",
        "learning_rate": min(9 / trees, 0.3),
        "num_leaves": leaves,
        "min_data_in_leaf": 30,
        "feature_fraction": 0.2,
        "lambda_l2": 10,
        "max_bin": 63,
        "monotone_constraints": [group.direction for group in FEATURES.values()],
    }
    short, long = (training_examples(folds, until, short=short) for short in (True, False))
    grow = partial(fit_forest, parameters=parameters, rounds=trees, random_seed=random_seed)
    recent = count_follows(folds[-RECENT_FOLDS:], until).sum(axis=0) + 1
    return ShortLongEnsemble((grow(short), grow(long)), np.log(recent / recent.sum()))
