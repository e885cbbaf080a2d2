"""xQuAD's greedy choice."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel


@kernel(nogil=True)
def cover_groups(
    pools: Array, scores: Array, is_tail: Array, liking: Array, weight: float, smooth: bool, k: int
) -> Array:
    """`k` items of each pool, which is sorted best first. `liking` is the user's share of tail.

    Within a group the order cannot change, so each step compares only the two groups' next items.
    """
    lists = np.full((len(pools), min(k, pools.shape[1])), -1, np.int32)
    for n, pool in enumerate(pools):
        size = (pool >= 0).sum()
        lowest = scores[n, size - 1]
        span = scores[n, 0] - lowest
        places, taken = np.zeros(2, np.int64), np.zeros(2)
        for rank in range(min(k, size)):
            best, best_value = 0, -1.0
            for group in range(2):
                while places[group] < size and is_tail[pool[places[group]]] != group:
                    places[group] += 1
                if places[group] < size:
                    covered = taken[group] / max(rank, 1) if smooth else min(taken[group], 1.0)
                    scaled = (scores[n, places[group]] - lowest) / span if span > 0 else 1.0
                    wanted = liking[n] if group else 1 - liking[n]
                    value = (1 - weight) * scaled + weight * wanted * (1 - covered)
                    if value > best_value or (value == best_value and places[group] < places[best]):
                        best, best_value = group, value
            lists[n, rank] = pool[places[best]]
            places[best] += 1
            taken[best] += 1
    return lists
