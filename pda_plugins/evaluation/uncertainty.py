"""How sure a mean over users is, and whether two models' means differ.

Values come as a table with a column per model, indexed by user. A user may have several rows, from
seeds or folds, which are not independent: the user is always the unit.
"""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array

RESAMPLES, LEVEL = 1_000, 0.05
_DRAWS_AT_ONCE = 1 << 22


def bootstrap_means(values: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Resamples x models: the means when users are drawn with replacement, alike for all models."""
    by_user = values.groupby(level=0)
    sums, counts = by_user.sum().to_numpy(), by_user.count().to_numpy(float)
    rng, n, means = np.random.default_rng(seed), len(sums), []
    for batch in np.array_split(
        range(RESAMPLES), min(RESAMPLES * n // _DRAWS_AT_ONCE + 1, RESAMPLES)
    ):
        times = np.array([np.bincount(rng.integers(n, size=n), minlength=n) for _ in batch], float)
        with np.errstate(invalid="ignore"):
            means.append((times @ sums) / (times @ counts))
    return pd.DataFrame(np.concatenate(means), columns=values.columns)


def interval(resampled: pd.DataFrame) -> pd.DataFrame:
    """Each column's 95% percentile interval, as the columns low and high."""
    finite = resampled.where(np.isfinite(resampled))
    return finite.quantile([LEVEL / 2, 1 - LEVEL / 2]).T.set_axis(["low", "high"], axis=1)


def paired_p_values(values: pd.DataFrame, against: str) -> pd.Series:
    """Two-sided paired t-tests of each other model against one, with Holm's correction."""
    from scipy.special import stdtr

    differences = values.drop(columns=against).sub(values[against].to_numpy(), axis=0)
    differences = differences.groupby(level=0).mean()
    # No difference for any user gives 0 / 0, and no evidence of one.
    t = (differences.mean() / differences.sem()).fillna(0).abs()
    p_values = 2 * stdtr(np.maximum(differences.count() - 1, 1), -t)
    return pd.Series(holm(np.asarray(p_values, float)), differences.columns)


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
