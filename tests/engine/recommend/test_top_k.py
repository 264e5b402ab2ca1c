import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from locpromo.engine.recommend.top_k import TopK, push, quickselect

VALUES = st.lists(st.integers(0, 9).map(float), max_size=40).map(np.array)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(values=VALUES, k=st.integers(1, 12))
def test_quickselect_finds_the_highest_values(values, k):
    members = np.arange(len(values), dtype=np.int32)
    count = quickselect(members, values.copy(), len(values), k)
    assert sorted(values[members[:count]]) == sorted(values)[-k:]
    assert sorted(members) == list(range(len(values)))


@settings(derandomize=True, deadline=None)
@given(values=VALUES, k=st.integers(1, 12))
def test_pushes_keep_the_positive_scores_in_order_with_the_lower_number_first_on_a_tie(values, k):
    best, scores = np.full(k, -1, np.int32), np.zeros(k)
    for candidate in reversed(range(len(values))):
        push(TopK(best, scores), candidate, values[candidate])
    assert best[best >= 0].tolist() == [at for at in np.argsort(-values, kind="stable")[:k] if values[at]]
