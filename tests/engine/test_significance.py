from itertools import product

import numpy as np
import pytest

from locpromo.engine.significance import chance_range, clear_leader


@pytest.mark.parametrize("tail", [0.001, 0.025, 0.2])
def test_the_range_is_that_of_every_way_to_deal_the_counts(tail):
    counts = np.random.default_rng(0).poisson([[1], [1], [1], [2], [2], [5], [9]], (7, 3))
    totals = np.array([sum(choice) for choice in product(*counts)])
    least, most = chance_range(counts, tail)
    assert np.mean(totals < least) <= tail < np.mean(totals <= least)
    assert np.mean(totals > most) <= tail < np.mean(totals >= most)


def test_a_leader_must_be_clear_of_the_runner_up_and_of_what_is_hidden():
    groups = [{"a": 12, "b": 30, "c": 5}, {"a": 20, "b": 30}, {"a": 9}, {"a": 14}, {}]
    assert [clear_leader(each, 4, 0.05) for each in groups] == ["b", None, None, "a", None]
