"""Whether one configuration is less biased than another, as Daniil et al. test it."""

from collections.abc import Mapping

import numpy as np

from pda_plugins.data.errors import unknown_name
from pda_plugins.evaluation.evaluator import Evaluation

SIGNIFICANT = 0.005


def lower_than_highest(results: Mapping[str, Evaluation], metric: str) -> dict[str, float]:
    """For each result, the p-value that its users' values of `metric` are below the highest's.

    The test is a one-sided Mann-Whitney U. The result with the highest summary figure gets NaN, and
    so does one with no values.
    """
    from scipy.stats import mannwhitneyu

    values = {}
    for name, result in results.items():
        if metric not in result.per_user:
            raise unknown_name("metric with a value per user", metric, result.per_user.columns)
        if len(defined := result.per_user[metric].dropna()):
            values[name] = defined.to_numpy()
    p_values = dict.fromkeys(results, np.nan)
    if values:
        highest = values.pop(max(values, key=lambda name: results[name].summary[metric]))
        for name, own in values.items():
            p_values[name] = float(mannwhitneyu(own, highest, alternative="less").pvalue)
    return p_values
