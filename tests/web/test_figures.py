import pytest

from locpromo.web import tags
from locpromo.web.bars import bars


@pytest.mark.parametrize(("values", "sizes"), [([2, 8, None], [25, 100, 0]), ([0, None], [0, 0]), ([], [])])
def test_bars_are_sized_by_the_largest(values, sizes):
    assert [bar.size for bar in bars(("", value) for value in values)] == sizes


def test_small_forecasts_differ_and_their_cost_claims_no_precision():
    assert [tags.few(people) for people in (0.03, 0.07, 0.099, 2.34)] == ["0.03", "0.07", "0.1", "2.3"]
    assert [tags.rough_money(amount) for amount in (222.22, 3.46)] == ["$220", "$3.50"]
