"""Telling from a log whether its rare items were removed before we got it."""

import numpy as np

from pda_plugins.popularity.stages import Stages

_STRICTEST = 20  # if even the rarest item has more users, the catalogue is just small


def least_count(stages: Stages) -> int:
    """The number of users that an item needed to stay in the log; 1 if it is not filtered.

    An item below that number at some past moment was bound to get more, which no model may learn.
    If the log is the start of a filtered one, some items are still on their way there. The older
    half of the items then shows the filter as a cliff: few have one user too few, many just enough.
    """
    counts = stages.log.item_counts
    counts, births = counts[counts > 0], stages.births[counts > 0]
    n_items = np.bincount(counts[births <= np.median(births)], minlength=_STRICTEST + 1)
    at, below = n_items[2 : _STRICTEST + 1], n_items[1:_STRICTEST]
    is_cliff = (at > 2 * below) & (at - below > 4 * np.sqrt(at + below))
    cliff = 2 + np.argmax(is_cliff * (at - below)) if is_cliff.any() else 1
    return int(max(cliff, min(counts.min(), _STRICTEST)))
