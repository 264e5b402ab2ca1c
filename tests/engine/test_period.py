import numpy as np
import pytest

from locpromo.engine.period import data_period

YEAR = dict.fromkeys(range(1000, 1365), 30)  # about 11,000 check-ins, so 104 are no longer strays
MARKETS = dict.fromkeys(range(1000, 2800, 30), 20)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (YEAR, (1000, 1364)),
        (YEAR | {6000: 1}, (1000, 1364)),
        (YEAR | {1385: 1}, (1000, 1364)),
        (YEAR | {0: 3, 900: 1, 2000: 2, 6000: 40, 6001: 1}, (1000, 1364)),
        (YEAR | dict.fromkeys(range(1400, 4000, 30), 1), (1000, 1364)),
        (YEAR | {0: 1, 940: 2, 970: 1}, (940, 1364)),
        (YEAR | {1368: 1}, (1000, 1368)),
        (YEAR | dict.fromkeys(range(6000, 6005), 30), (1000, 6004)),
        (YEAR | dict.fromkeys(range(6000, 6005), 30) | {6100: 1}, (1000, 6004)),
        (MARKETS, (1000, 2770)),
        (MARKETS | {6000: 1}, (1000, 2770)),
        ({5: 200, 6000: 1}, (5, 5)),
        ({5: 1, 6000: 1}, (5, 6000)),
        ({5: 1}, (5, 5)),
    ],
)
def test_strays_do_not_move_the_ends_of_the_data_and_a_resumed_network_does(counts, expected):
    assert data_period(*np.array(sorted(counts.items())).T) == expected
