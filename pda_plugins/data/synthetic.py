"""Generated logs, for the demo, the benchmarks and the conformance suite."""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_count
from pda_plugins.data.interactions import Interactions

_PERIODS = 40
_ITEMS_PER_TASTE = 150
_TASTES_PER_USER = 2
_CONFORMITY = 0.35  # the share of choices that follow the crowd and not a taste
_FADE = 0.12  # the share of the year in which a trend falls by a factor of e
_LASTING = 0.02
_START, _YEAR = 1_704_067_200, 365 * 86_400


def generate_log(
    n_users: int = 4_000, n_items: int = 1_500, n_rows: int = 120_000, seed: int = 0
) -> Interactions:
    """A made-up year of distinct user-item pairs, with tastes and drifting popularity.

    Every item belongs to one taste and every user has two. An item is released at a random date,
    some before the year begins, with a long-tailed appeal that fades to a small lasting part. A
    user picks by current appeal, mostly within their own tastes.
    """
    for name, value in {"n_users": n_users, "n_items": n_items, "n_rows": n_rows}.items():
        check_count(name, value)
    if n_rows > n_users * n_items / 4:
        raise InputError("n_rows must be at most a quarter of n_users x n_items.")
    rng = np.random.default_rng(seed)
    n_tastes = int(np.clip(n_items // _ITEMS_PER_TASTE, min(4, n_items), 64))
    tastes = rng.integers(n_tastes, size=(n_users, _TASTES_PER_USER))
    activity = rng.lognormal(sigma=0.7, size=n_users)
    appeal = _appeal(rng, n_items)
    taste_edges = np.linspace(0, n_items, n_tastes + 1).astype(int)

    pairs, times = np.empty(0, np.int64), np.empty(0, np.int64)
    while len(pairs) < n_rows:
        per_period = max(n_rows - len(pairs), n_rows // 5) // _PERIODS + 1
        drawn = [pairs]
        for cumulative in appeal:
            users = rng.choice(n_users, per_period, p=activity / activity.sum())
            taste = tastes[users, rng.integers(_TASTES_PER_USER, size=per_period)]
            conforms = rng.random(per_period) < _CONFORMITY
            low = np.where(conforms, 0, cumulative[taste_edges[taste]])
            high = np.where(conforms, cumulative[-1], cumulative[taste_edges[taste + 1]])
            items = np.searchsorted(cumulative[1:-1], rng.uniform(low, high), side="right")
            drawn.append(users * n_items + items)
        year = (np.arange(_PERIODS)[:, None] + rng.random((_PERIODS, per_period))) / _PERIODS
        times = np.append(times, (_START + year * _YEAR).astype(np.int64))
        pairs, first = np.unique(np.concatenate(drawn), return_index=True)
        times = times[first]

    kept = rng.permutation(len(pairs))[:n_rows]
    kept = kept[np.argsort(times[kept], kind="stable")]
    users, items = np.divmod(pairs[kept], n_items)
    # Shuffled ids keep an item's taste out of its id.
    item_ids = rng.permutation(n_items)
    return Interactions.from_codes(
        users, items, pd.RangeIndex(n_users), item_ids, timestamps=times[kept]
    )


def _appeal(rng: np.random.Generator, n_items: int) -> Array:
    """For each period, the running total of the items' appeal, starting from 0."""
    peak = rng.lognormal(sigma=1.0, size=n_items)
    age = np.linspace(0, 1, _PERIODS)[:, None] - rng.uniform(-0.2, 1, n_items)
    trend = np.where(age >= 0, _LASTING + np.exp(-np.abs(age) / _FADE), 0)
    return np.pad(np.cumsum(peak * trend, axis=1), ((0, 0), (1, 0)))
