"""How sure a figure is, and whether two models differ.

Two things vary by chance: which users were judged, and how training fell out under a seed. A user
may have several values, from seeds or folds. These are not independent, so the user is the unit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array

RESAMPLES, LEVEL = 1_000, 0.05
_DRAWS_AT_ONCE = 1 << 22
Folds = Sequence[pd.Series]  # one seed's values: for each fold, a series indexed by user


@dataclass(frozen=True)
class Sample:
    """A metric's values, with a column for each model.

    A model's figure is the mean over seeds of the mean over folds of the mean over users. So each
    value has a weight, and `sums` and `weights` hold each user's totals: a column of `sums` adds
    up to the figure, and one of `weights` to 1. `by_seed` has each seed's figure.
    """

    sums: pd.DataFrame
    weights: pd.DataFrame
    by_seed: pd.DataFrame

    @classmethod
    def of(cls, values: Mapping[str, Sequence[Folds]]) -> Self:
        """From each model's values, by seed and fold. NaN leaves a user out."""
        sums, weights, by_seed = {}, {}, {}
        for label, seeds in values.items():
            by_seed[label] = [pd.Series([fold.mean() for fold in folds]).mean() for folds in seeds]
            rows = pd.concat([_weighted(folds) for folds in seeds])
            users = rows.groupby(level=0, sort=False).sum() / (rows["weight"].sum() or 1)
            sums[label], weights[label] = users["sum"], users["weight"]
        return cls(
            pd.DataFrame(sums).fillna(0), pd.DataFrame(weights).fillna(0), pd.DataFrame(by_seed)
        )

    def p_values(self, against: str) -> pd.DataFrame:
        """Two-sided paired tests of each other model against one, with Holm's correction.

        The column `users` counts the variance over users alone. `users_and_seeds` adds that over
        seeds, and is NaN with one seed.
        """
        others = self.sums.columns.drop(against)
        means = self.sums.sum()
        gaps = (means[others] - means[against]).to_numpy()
        influence = self.sums - self.weights * means
        n_users, n_seeds = max(len(influence), 2), len(self.by_seed)
        paired = influence[others].sub(influence[against], axis=0).to_numpy()
        over_users = np.square(paired).sum(axis=0) * n_users / (n_users - 1)
        tests = {"users": holm(_p_of_t(gaps, over_users, n_users - 1)), "users_and_seeds": np.nan}
        if n_seeds > 1:
            seed_gaps = self.by_seed[others].sub(self.by_seed[against], axis=0)
            over_seeds = seed_gaps.var().to_numpy() / n_seeds
            both = over_users + over_seeds
            # Satterthwaite's degrees of freedom, for a sum of two estimated variances.
            doubt = over_users**2 / (n_users - 1) + over_seeds**2 / (n_seeds - 1)
            freedom = np.divide(both**2, doubt, out=np.ones(len(both)), where=doubt > 0)
            # A few seeds can agree by luck, which hides their variance from the joint test. So the
            # gap must also pass a test over the seeds alone.
            p_values = _p_of_t(gaps, both, freedom), _p_of_t(gaps, over_seeds, n_seeds - 1)
            tests["users_and_seeds"] = holm(np.maximum(*p_values))
        return pd.DataFrame(tests, others)


def _weighted(folds: Folds) -> pd.DataFrame:
    defined = [fold.dropna() for fold in folds]
    n_folds = sum(len(fold) > 0 for fold in defined)
    tables = [pd.DataFrame({"sum": fold, "weight": 1.0}) for fold in defined]
    return pd.concat([table / (len(table) * n_folds or 1) for table in tables])


def _p_of_t(gaps: Array, variances: Array, freedom: Array | int) -> Array:
    from scipy.special import stdtr

    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.abs(gaps) / np.sqrt(variances)
    # No difference at all gives 0 / 0, and is no evidence of one.
    return 2 * stdtr(freedom, -np.nan_to_num(t, nan=0, posinf=np.inf))


def resample(samples: Mapping[str, Sample], seed: int = 0) -> pd.DataFrame:
    """The figures that chance could as well have given: a row for each of many draws.

    Columns are named by metric and model. Users are drawn with replacement, alike for all columns.
    With several seeds, Student's t adds the error of their mean.
    """
    sums = pd.concat({name: sample.sums for name, sample in samples.items()}, axis=1).fillna(0)
    weights = pd.concat({name: sample.weights for name, sample in samples.items()}, axis=1).fillna(
        0
    )
    by_seed = pd.concat({name: sample.by_seed for name, sample in samples.items()}, axis=1)
    rng, n_users, n_seeds = np.random.default_rng(seed), len(sums), len(by_seed)
    n_batches = min(RESAMPLES * n_users // _DRAWS_AT_ONCE + 1, RESAMPLES)
    batches = []
    for batch in np.array_split(range(RESAMPLES), n_batches):
        drawn = (rng.integers(max(n_users, 1), size=n_users) for _ in batch)
        times = np.array([np.bincount(users, minlength=n_users) for users in drawn], float)
        with np.errstate(invalid="ignore"):
            batches.append((times @ sums.to_numpy()) / (times @ weights.to_numpy()))
    means = np.concatenate(batches)
    if n_seeds > 1:
        deviations = (by_seed - by_seed.mean()).fillna(0).to_numpy()
        errors = rng.standard_normal((RESAMPLES, n_seeds)) @ deviations
        means += errors / np.sqrt(n_seeds * rng.chisquare(n_seeds - 1, (RESAMPLES, 1)))
    return pd.DataFrame(means, columns=sums.columns)


def interval(resampled: pd.DataFrame) -> pd.DataFrame:
    """Each column's 95% percentile interval, as the columns low and high."""
    finite = resampled.where(np.isfinite(resampled))
    return finite.quantile([LEVEL / 2, 1 - LEVEL / 2]).T.set_axis(["low", "high"], axis=1)


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
