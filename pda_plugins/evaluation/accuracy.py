"""Accuracy metrics. Each gives a value per test user, and an empty list scores 0."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.evaluation.judged import JudgedLists, ratio


def recall(lists: JudgedLists) -> Array:
    """Hits over the user's test items."""
    return lists.n_hits / lists.n_relevant


def recall_of_repeats(lists: JudgedLists) -> Array:
    """Recall of the test items that the user had before, over the users who have one."""
    return ratio((lists.hits & lists.seen).sum(axis=1), lists.n_repeated)


def recall_of_new(lists: JudgedLists) -> Array:
    """Recall of the test items that are new to the user, over the users who have one."""
    return ratio((lists.hits & ~lists.seen).sum(axis=1), lists.n_relevant - lists.n_repeated)


def precision(lists: JudgedLists) -> Array:
    """Hits over k."""
    return lists.n_hits / lists.k


def hit_rate(lists: JudgedLists) -> Array:
    """1 if the list has a hit."""
    return np.minimum(lists.n_hits, 1)


def ndcg(lists: JudgedLists) -> Array:
    """Hits discounted by 1 / log2(rank + 1), over the best that min(k, test items) could give."""
    best_hits = np.minimum(np.nan_to_num(lists.n_relevant), lists.k).astype(int)
    discounts = 1 / np.log2(np.arange(max(lists.hits.shape[1], best_hits.max())) + 2)
    users, ranks = lists.hit_entries
    gain = np.bincount(users, discounts[ranks], len(lists.hits))
    return ratio(gain, np.append(0, np.cumsum(discounts))[best_hits])
