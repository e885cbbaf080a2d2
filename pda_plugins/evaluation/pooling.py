"""One evaluation out of several folds' or seeds'."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from pda_plugins.data.errors import InputError
from pda_plugins.data.profile import correlation
from pda_plugins.evaluation.evaluator import Evaluation


def pool(folds: Sequence[Evaluation]) -> Evaluation:
    """Means over the folds, except PopCorr: each item's popularity and exposure are summed first.

    `per_user` has every fold's users, `per_item` the sums, and `counts` the totals.
    """
    if not folds:
        raise InputError("There are no evaluations to pool.")
    if len(folds) == 1:
        return folds[0]
    summary = pd.DataFrame([fold.summary for fold in folds]).mean().to_dict()
    per_item = pd.concat([fold.per_item for fold in folds]).groupby("item", sort=False)
    sums = per_item.sum(numeric_only=True)
    for name in summary:
        metric, _, k = name.partition("@")
        if metric in ("PopCorr", "PopCorr_recent"):
            popularity = sums[metric.replace("PopCorr", "popularity")]
            summary[name] = correlation(popularity.to_numpy(), sums[f"recommended@{k}"].to_numpy())
    names = dict.fromkeys(name for fold in folds for name in fold.counts)
    counts = {name: sum(fold.counts.get(name, 0) for fold in folds) for name in names}
    for name in counts:
        if name.startswith("share_"):
            counts[name] /= len(folds)
    per_user = pd.concat([fold.per_user for fold in folds], ignore_index=True)
    return Evaluation(summary, per_user, sums.reset_index(), counts)


def pool_steps(steps: Sequence[Evaluation]) -> Evaluation:
    """As `pool`, but a figure that each user has is the mean over users and steps."""
    pooled = pool(steps)
    per_user = [name for name in pooled.summary if name in pooled.per_user]
    return replace(pooled, summary=pooled.summary | pooled.per_user[per_user].mean().to_dict())


def average(seeds: Sequence[Evaluation]) -> Evaluation:
    """The mean of evaluations that differ in their seed, also for each user and each item."""
    if len(seeds) == 1:
        return seeds[0]

    def mean_by(key: str, tables: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(tables).groupby(key, sort=False).mean(numeric_only=True).reset_index()

    return Evaluation(
        pd.DataFrame([seed.summary for seed in seeds]).mean().to_dict(),
        mean_by("user", [seed.per_user for seed in seeds]),
        mean_by("item", [seed.per_item for seed in seeds]),
        pd.DataFrame([seed.counts for seed in seeds]).mean().to_dict(),
    )
