"""How well an influence model foresees who follows whom after a cut."""

from collections.abc import Mapping

import numpy as np

from locpromo.engine.evaluation.influence_curves import Ranking, calibration_curve, ratio
from locpromo.engine.fitting import Training
from locpromo.engine.influence import INFLUENCE_MODELS
from locpromo.engine.influence.calibration import MIN_RELIABLE_FOLLOWS
from locpromo.engine.influence.cases import HORIZON_SECONDS, Cases, find_cases
from locpromo.engine.network import Network
from locpromo.engine.report import Chart, Report, Row, Table
from locpromo.errors import Refusal

TEST_ROWS = 3_000_000
ROC_AXES = "False positive rate", "True positive rate"


def cases_after(training: Training, network: Network, cut: int) -> Cases:
    """List the cases to test on. `training` holds what precedes the cut, and `network` everything."""
    return find_cases(training.network, network, cut, TEST_ROWS, training.random_seed)


def evaluate_influence(
    training: Training, network: Network, cut: int, name: str, parameters: Mapping[str, float]
) -> Report:
    """Report one model's figures and curves. `training` holds what precedes the cut, and `network` everything."""
    if name not in INFLUENCE_MODELS:
        raise Refusal(f"There is no influence model called {name}. Choose from: {', '.join(INFLUENCE_MODELS)}.")
    recipe = INFLUENCE_MODELS[name]
    label, random_seed = recipe.label, training.random_seed
    model = recipe.train(training, **parameters)
    cases = training.once(cases_after, network=network, cut=cut)
    score, chance = model.score(cases.seed, cases.friend, cases.venue)

    new = cases.not_yet_visited
    first_visits = Ranking(score[new], cases.followed[new], cases.seed[new])
    as_in_paper = _papers_ranking(cases, score)
    month = new & (cases.time <= cut + HORIZON_SECONDS) & (cases.observed >= HORIZON_SECONDS)
    in_time = cases.followed_in_time[month]
    figures = {
        "AUC": first_visits.auc(random_seed),
        "Average precision": first_visits.average_precision(random_seed),
        "Predicted / actual followers": ratio(chance[month], in_time, cases.seed[month], random_seed),
        "AUC as in the paper": as_in_paper.auc(random_seed),
    }
    table = Table(
        "influence",
        "Who follows",
        "Friends who had never been to the venue, with 95% intervals. Followers are counted for visits in the first "
        "month after the cut. The last column flatters every model: compare it with the constant's.",
        [Row(label, dict(figures))],
    )
    charts = [
        Chart(
            "roc-first-visits",
            "ROC: first visits",
            "Of the friends who had never been to a venue, which follow a seed there? The diagonal is chance.",
            *ROC_AXES,
            first_visits.roc(label),
            diagonal=True,
        ),
        Chart(
            "roc-paper",
            "ROC: as in the paper",
            "Only visits that someone followed, with scores that sum to 1 over each seed's friends. That gives away "
            "the number of friends, so even a constant beats the diagonal.",
            *ROC_AXES,
            as_in_paper.roc(label),
            diagonal=True,
        ),
        Chart(
            "precision-recall-first-visits",
            "Precision and recall: first visits",
            "Going down the ranking, the share of friends who did follow, against the share of all followers found.",
            "Recall",
            "Precision",
            first_visits.precision_recall(label),
        ),
        Chart(
            "calibration",
            "Calibration",
            "The predicted chance of following within 30 days, against how often it happened. The diagonal is right.",
            "Predicted chance",
            "Actual rate",
            calibration_curve(label, chance[month], in_time),
            log_x=True,
            log_y=True,
            diagonal=True,
        ),
    ]
    return Report([table], charts, _warnings(int((cases.followed & new).sum()), month.any()))


def _papers_ranking(cases: Cases, score: np.ndarray) -> Ranking:
    """Rank as in section 5.1: only cases with a follower, each normalised to sum to 1, and pooled."""
    kept = np.bincount(cases.case, cases.followed)[cases.case] > 0
    sums = np.bincount(cases.case, score)[cases.case[kept]]
    shares = np.divide(score[kept], sums, out=np.zeros(len(sums)), where=sums > 0)
    return Ranking(shares, cases.followed[kept], cases.seed[kept])


def _warnings(follows: int, has_full_month: bool) -> list[str]:
    if not follows:
        return ["No friend followed another to a new venue after the cut, so influence cannot be measured."]
    warnings = []
    if follows < MIN_RELIABLE_FOLLOWS:
        warnings.append(f"Follows to a new venue after the cut number only {follows}, so influence figures are rough.")
    if not has_full_month:
        warnings.append("Less than 30 days follow the cut, so predicted followers cannot be checked.")
    return warnings
