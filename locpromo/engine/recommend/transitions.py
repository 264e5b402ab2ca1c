"""LORE's location-location transition graph (Definitions 2 and 3)."""

import numpy as np
import scipy.sparse as sp

from locpromo.engine.fitting import Training
from locpromo.engine.network import SECONDS_PER_DAY
from locpromo.engine.store import stored


@stored("transition-graph")
class TransitionGraph:
    """How often people went from one venue straight to another."""

    max_gap: float  # ΔT, in seconds
    counts: sp.csr_array  # venues × venues: TCount. A row's sum is OCount


def fit_transitions(training: Training, gap_days: float) -> TransitionGraph:
    """Count the pairs of one person's consecutive check-ins that are at most `gap_days` apart."""
    network, max_gap = training.network, gap_days * SECONDS_PER_DAY
    step = np.flatnonzero((np.diff(network.person) == 0) & (np.diff(network.time) <= max_gap))
    pairs = network.venue[step], network.venue[step + 1]
    return TransitionGraph(max_gap, sp.csr_array((np.ones(len(step), np.float32), pairs), shape=(network.venues,) * 2))
