"""Intervals by resampling people, since one person's cases are not independent."""

from collections.abc import Callable

import numpy as np

from locpromo.engine.report import Estimate

RESAMPLES = 200


def bootstrap(statistic: Callable[[np.ndarray], float], units: int, random_seed: int) -> Estimate:
    """Estimate `statistic` of (units,) weights that are all 1, with a 95% interval from redrawing the units.

    The same random seed draws the same resamples for every model. NaN stands for a statistic that is undefined.
    """
    value = statistic(np.ones(units)) if units else np.nan
    if not np.isfinite(value):
        return Estimate(None)
    random = np.random.default_rng(random_seed)
    weights = (np.bincount(random.integers(units, size=units), minlength=units) for _ in range(RESAMPLES))
    low, high = np.nanpercentile([statistic(drawn.astype(float)) for drawn in weights], [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))
