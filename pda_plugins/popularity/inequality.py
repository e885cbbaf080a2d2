"""How unequally counts are spread over items."""

import numpy as np

from pda_plugins.data.arrays import Array


def gini_of(counts: Array) -> float:
    """0 when all items have the same count, 1 - 1/n when one has all, and NaN when none has any."""
    n, total = len(counts), counts.sum()
    balance = (2 * np.arange(1, n + 1) - n - 1) * np.sort(counts)
    return float(balance.sum(dtype=float) / (n * total)) if total else np.nan


def entropy_of(counts: Array) -> float:
    """Shannon entropy in nats."""
    shares = counts[counts > 0] / counts.sum()
    return float((shares * np.log(1 / shares)).sum()) if len(shares) else np.nan
