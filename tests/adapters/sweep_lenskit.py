"""Every scorer that `lenskit:Name` can name fits, repeats and honours what we report.

This takes minutes, so it runs only when named: pytest tests/adapters/sweep_lenskit.py
"""

import pytest

from pda_lenskit.catalogue import OURS, stock_scorers
from tests.adapters.sweeping import sweep

NEEDED = {"HPFScorer": "(check_every=1)", "TimeBoundedPopScore": "(cutoff='2024-06-01')"}
STOCK = sorted({scorer.__name__ for scorer in stock_scorers().values()})
VARIANTS = [
    "FlexMFImplicit(loss=warp)",
    "ItemKNN(feedback=implicit)",
    "UserKNN(engine=core)",
]


@pytest.mark.parametrize("text", [*OURS, *STOCK, *VARIANTS])
def test_a_scorer_is_what_it_reports(text):
    assert sweep(f"lenskit:{text}{NEEDED.get(text, '')}") is None
