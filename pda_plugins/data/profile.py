"""The traits of a log that bear on popularity bias."""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data, read_interactions


def has_large_profile(log: Interactions) -> Array:
    """Whether each user is among the 20% with most items. Among equals, the smaller id is."""
    large = np.zeros(log.n_users, bool)
    large[np.argsort(-log.by_user.lengths, kind="stable")[: max(round(log.n_users / 5), 1)]] = True
    return large


def correlation(first: Array, second: Array) -> float:
    """Pearson's; NaN where one side is constant."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    x, y = first - first.mean(), second - second.mean()
    return float((x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum()))


def describe(data: Data) -> dict[str, float]:
    """Size, sparsity, the long tail and, given ratings, how they go with popularity.

    The two correlations are over items, of an item's users and its mean rating: from everyone, and
    from the 20% largest profiles.
    """
    log = read_interactions(data)
    pairs = log.distinct
    running = np.cumsum(np.sort(pairs.item_counts)[::-1]) / len(pairs)
    profile: dict[str, float] = {
        "rows": len(log),
        "repeated_rows": len(log) - len(pairs),
        "users": log.n_users,
        "items": log.n_items,
        "sparsity": 1 - len(pairs) / log.n_users / log.n_items,
        "median_items_per_user": float(np.median(pairs.by_user.lengths)),
        "median_users_per_item": float(np.median(pairs.item_counts)),
        "share_of_rows_in_top_fifth_of_items": float(running[-(-log.n_items // 5) - 1]),
        "share_of_items_with_one_user": float(np.mean(pairs.item_counts == 1)),
    }
    if pairs.ratings is not None:
        profile["mean_rating"] = float(pairs.ratings.mean())
        items = item_ratings(pairs)
        for who in ("all_users", "large_profiles"):
            rated = items[["users", who]].dropna().to_numpy()
            profile[f"rating_popularity_correlation_{who}"] = correlation(*rated.T)
    return profile


def item_ratings(log: Interactions) -> pd.DataFrame:
    """Each item's users, and its mean rating from all users and from the 20% largest profiles."""
    pairs = log.distinct
    ratings, table = np.asarray(pairs.ratings), pd.DataFrame({"users": pairs.item_counts})
    large = has_large_profile(pairs)[pairs.users]
    for who, rows in (("all_users", slice(None)), ("large_profiles", large)):
        items = pairs.items[rows]
        sums, counts = (np.bincount(items, w, pairs.n_items) for w in (ratings[rows], None))
        table[who] = pd.Series(sums) / counts
    return table
