"""From scores to chances."""

from dataclasses import replace
from typing import Self

import numpy as np

from locpromo.engine.records import Columns
from locpromo.engine.store import stored

PRIOR_LOG_ODDS = -5.3  # about 1 in 200: what real networks show, and what is assumed until the data says otherwise
PRIOR_INTERCEPT_PRECISION, PRIOR_SLOPE_PRECISION = 0.5, 10.0  # 1 / variance
MIN_SLOPE = 0.01
MIN_RELIABLE_FOLLOWS = 30


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """Turn log-odds into chances, which are never exactly 0."""
    return 1 / (1 + np.exp(-np.maximum(log_odds, -80)))


@stored("influence.logistic")
class Logistic:
    """A logistic regression on centred inputs."""

    centres: np.ndarray  # (inputs,)
    slopes: np.ndarray  # (inputs,)
    intercept: float
    positives: int  # how many it was fitted on
    loss: float  # its negative log-likelihood there, with the prior's

    def log_odds(self, *inputs: np.ndarray) -> np.ndarray:
        """Predict (rows,) log-odds from one (rows,) array for each input."""
        start = self.intercept - self.centres @ self.slopes
        return sum((slope * values for slope, values in zip(self.slopes, inputs, strict=True)), start)

    def chance(self, *inputs: np.ndarray) -> np.ndarray:
        """Predict (rows,) chances from one (rows,) array for each input."""
        return sigmoid(self.log_odds(*inputs))

    def recentred(self, values: np.ndarray, weight: np.ndarray, total: float) -> Self:
        """Move the intercept until the weighted chances for the (rows,) values of the one input sum to `total`."""
        log_odds, shift = self.log_odds(values), 0.0
        for _ in range(10):
            shift += float(np.log((total + 1e-9) / ((weight * sigmoid(log_odds + shift)).sum() + 1e-9)))
        return replace(self, intercept=self.intercept + shift)


def fit_logistic(
    inputs: list[np.ndarray],
    label: np.ndarray,
    weight: np.ndarray,
    prior_slope: float,
    intercept: float = PRIOR_LOG_ODDS,
) -> Logistic:
    """Fit a weighted regression with positive slopes. Arrays are (rows,), and a label may be a chance.

    A weak prior at `prior_slope` and `intercept` decides where there is little data. scikit-learn's
    `LogisticRegression` has no bounds and no such prior. Calibrating LoCaTe on 200 samples of Foursquare New York with
    about ten follows each, it gave 40 a negative slope, which turns the ranking upside down. With about three follows
    it gave 75 one, and 17 more had no follow, which it cannot fit. With all the follows the slopes differ by 0.01.
    """
    from scipy.optimize import minimize

    table = np.column_stack(inputs).astype(float)
    centres = weight @ table / max(weight.sum(), 1e-9)
    design = np.c_[np.ones(len(table)), table - centres]
    prior = np.r_[intercept, np.full(len(inputs), prior_slope)]
    precision = np.r_[PRIOR_INTERCEPT_PRECISION, np.full(len(inputs), PRIOR_SLOPE_PRECISION)]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, offset = np.einsum("ij,j->i", design, coefficients), coefficients - prior
        value = (weight * (np.logaddexp(0, log_odds) - label * log_odds)).sum() + precision @ offset**2 / 2
        return value, np.einsum("i,ij->j", weight * (sigmoid(log_odds) - label), design) + precision * offset

    bounds = [(None, None)] + [(MIN_SLOPE, None)] * len(inputs)
    best = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds)
    return Logistic(centres, best.x[1:], float(best.x[0]), int(np.count_nonzero(label)), float(best.fun))


def log_inputs(columns: Columns, floors: dict[str, float]) -> list[np.ndarray]:
    """Turn each column named in `floors` into an input: ±log(value + |floor|), with the floor's sign."""
    return [np.sign(floor) * np.log(columns[name] + abs(floor)) for name, floor in floors.items()]


def mixing_weight(first: np.ndarray, second: np.ndarray) -> float:
    """Find by EM the w that maximises Σ log(w·first + (1 − w)·second), with one imagined point for each side.

    Both are (points,) densities that are already fitted, which scikit-learn's mixtures cannot be given.
    """
    weight = 0.5
    for _ in range(100):
        share = weight * first / (weight * first + (1 - weight) * second)
        weight = (share.sum() + 1) / (len(share) + 2)
    return float(weight)
