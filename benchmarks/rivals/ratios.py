"""Recalls, their ratios and geometric means, with intervals that resample users."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pda_plugins.evaluation.uncertainty import Sample, interval, resample


class Estimate(NamedTuple):
    """A figure, and those that other draws of users and seeds would have given."""

    value: float
    draws: pd.Series

    def over(self, other: Self) -> Self:
        return type(self)(self.value / other.value, self.draws / other.draws)

    @property
    def bounds(self) -> pd.Series:
        """`low` and `high`, of the 95% interval."""
        return interval(self.draws.to_frame()).iloc[0]

    def shown(self, digits: int) -> tuple[str, str]:
        low, high = self.bounds
        return f"{self.value:.{digits}f}", f"{low:.{digits}f} to {high:.{digits}f}"


def paired(recalls: dict[str, list[pd.Series]], seed: int) -> dict[str, Estimate]:
    """From each model's recalls by seed and user. Each draw takes the same users for all models."""
    for runs in zip(*recalls.values(), strict=True):
        if not all(run.index.equals(runs[0].index) for run in runs):
            raise ValueError(
                "The models were judged on different users. Delete the stored results."
            )
    sample = Sample.of({label: [[run] for run in runs] for label, runs in recalls.items()})
    draws = resample({"recall": sample}, seed)["recall"]
    return {label: Estimate(sample.sums[label].sum(), draws[label]) for label in recalls}


def geometric_mean(ratios: Sequence[Estimate]) -> Estimate:
    """Of ratios that were drawn independently of each other."""
    value = np.exp(np.mean([np.log(ratio.value) for ratio in ratios]))
    draws = np.exp(sum(np.log(ratio.draws) for ratio in ratios) / len(ratios))
    return Estimate(float(value), draws)
