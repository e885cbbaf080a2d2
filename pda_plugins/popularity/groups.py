"""Grouping items by their share of all popularity."""

from collections.abc import Sequence

import numpy as np

from pda_plugins.data.arrays import Array

HEAD, MIDDLE, TAIL = 0, 1, 2
HEAD_AND_TAIL_CUTS = (0.2, 0.8)
TENTHS = tuple(n / 10 for n in range(1, 10))


def item_groups(popularity: Array, cuts: Sequence[float], places: Array | None = None) -> Array:
    """Each item's group, 0 being the most popular, with `cuts` as shares of total popularity.

    An item that straddles a cut goes to the more popular group. Equal items go in order of id,
    which is that of their codes unless `places` gives another, as in a log that has grown.
    """
    order = np.lexsort((np.arange(len(popularity)) if places is None else places, -popularity))
    share_before = (np.cumsum(popularity[order]) - popularity[order]) / popularity.sum()
    groups = np.empty(len(order), np.int8)
    groups[order] = np.searchsorted(cuts, share_before + 1e-12)  # rounding must not move a cut
    return groups
