"""A comparison's figures with their uncertainty."""

from functools import cached_property

import numpy as np
import pandas as pd

from pda_plugins.evaluation.uncertainty import interval, resample
from pda_plugins.study.comparison import Comparison
from pda_plugins.study.outcomes import Outcome

BIAS = ("ARP", "PL", "PopCorr", "Coverage", "Gini")


class Analysis:
    """Of the finished models, at the study's smallest k. Rows are indexed by label."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.k = comparison, comparison.judging.k[0]
        self.outcomes: dict[str, Outcome] = {o.label: o for o in comparison.finished}
        self.means = pd.DataFrame({n: o.pooled.summary for n, o in self.outcomes.items()}).T
        self.accuracy = self.at("Recall") if self.at("Recall") in self.means else None
        named = (n for n, o in self.outcomes.items() if o.variant.label == comparison.baseline)
        self.baseline = next(named, next(iter(self.outcomes), ""))

    def at(self, metric: str) -> str:
        return f"{metric}@{self.k}"

    @property
    def n_seeds(self) -> int:
        return max(len(outcome.runs) for outcome in self.outcomes.values())

    @property
    def sound(self) -> pd.DataFrame:
        """The means of the models that are not degenerate."""
        return self.means.drop(list(self.comparison.degenerate))

    def by_seed(self, metric: str) -> pd.DataFrame:
        """Seeds x labels."""
        runs = {label: outcome.runs for label, outcome in self.outcomes.items()}
        return pd.DataFrame(
            {n: [r.pooled.summary.get(metric, np.nan) for r in own] for n, own in runs.items()}
        )

    @cached_property
    def uncertainty(self) -> dict[str, pd.DataFrame]:
        """For accuracy, ARP and PL: the interval, the spread over seeds, and the baseline's gap."""
        metrics = (self.at(name) for name in ("Recall", "NDCG", "ARP", "PL"))
        samples = {m: self.comparison.sample(m) for m in metrics if m in self.means}
        resamples, tables = resample(samples), {}
        for metric in samples:
            resampled, means = resamples[metric], self.means[metric]
            base = resampled[self.baseline]
            change = interval(100 * resampled.sub(base, axis=0).div(base.abs(), axis=0))
            own_base = means[self.baseline] or np.nan
            tables[metric] = interval(resampled).assign(
                mean=means,
                seed_sd=self.by_seed(metric).std(),
                change=100 * (means - own_base) / abs(own_base),
                change_low=change.low,
                change_high=change.high,
                p_holm=self.comparison.gaps(metric, self.baseline)["p"],
            )
        return tables

    def lift(self, label: str) -> int:
        """1 if the lists are more popular than the profiles, -1 if less, 0 if within noise."""
        bounds = self.uncertainty[self.at("PL")].loc[label]
        return int(bounds.low > 0) - int(bounds.high < 0)
