"""The greedy choice of re-rankers that balance groups of items: xQuAD and calibrated popularity."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel

# What a list gains by one more item of a group.
SMOOTH_COVER, BINARY_COVER, CALIBRATION = 0, 1, 2


@kernel(nogil=True)
def cover_groups(
    pools: Array, scores: Array, groups: Array, profiles: Array, weight: float, rule: int, k: int
) -> Array:
    """`k` items of each pool, which is sorted best first.

    `groups` has each item's group, and `profiles` each user's share of each group. A step takes
    the highest (1 - weight) * score + weight * gain, with the pool's scores scaled to 0..1.
    Within a group the order cannot change, so it compares only each group's next item.
    """
    lists = np.full((len(pools), min(k, pools.shape[1])), -1, np.int32)
    n_groups = profiles.shape[1]
    for n, pool in enumerate(pools):
        size = (pool >= 0).sum()
        lowest = scores[n, size - 1]
        span = scores[n, 0] - lowest
        places, taken = np.zeros(n_groups, np.int64), np.zeros(n_groups, np.int64)
        for rank in range(min(k, size)):
            best, best_value = -1, 0.0
            for group in range(n_groups):
                while places[group] < size and groups[pool[places[group]]] != group:
                    places[group] += 1
                if places[group] == size:
                    continue
                scaled = (scores[n, places[group]] - lowest) / span if span > 0 else 1.0
                gain = _gain(rule, profiles[n], taken, group, rank)
                value = (1 - weight) * scaled + weight * gain
                wins_tie = value == best_value and places[group] < places[best]
                if best < 0 or value > best_value or wins_tie:
                    best, best_value = group, value
            lists[n, rank] = pool[places[best]]
            places[best] += 1
            taken[best] += 1
    return lists


@kernel(nogil=True, inline="always")
def _gain(rule: int, profile: Array, taken: Array, group: int, length: int) -> float:
    """Of one more item of `group`, for a list of `length` items with `taken` from each group."""
    if rule == SMOOTH_COVER:
        return profile[group] * (1 - taken[group] / max(length, 1))
    if rule == BINARY_COVER:
        return profile[group] if taken[group] == 0 else 0.0
    divergence = 0.0  # Jensen-Shannon's, of the profile and the longer list
    for other in range(len(profile)):
        own, listed = profile[other], (taken[other] + (other == group)) / (length + 1)
        middle = (own + listed) / 2
        if own > 0:
            divergence += own * np.log(own / middle) / 2
        if listed > 0:
            divergence += listed * np.log(listed / middle) / 2
    return -divergence
