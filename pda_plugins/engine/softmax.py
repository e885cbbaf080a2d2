"""Kernels over blocks of logits, users x items, whose softmax gives probabilities."""

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel
from pda_plugins.engine.elementary import quick_exp

f32 = np.float32
NEVER = f32(-1e30)  # the logit of an item that is no candidate; fast arithmetic has no infinity


@kernel(nogil=True, fastmath=True)
def log_sums(logits: Array, highest: Array) -> Array:
    """log(sum(exp(row))) of each row, given its `highest` value."""
    sums = np.empty(len(logits))
    for n in range(len(logits)):
        total = 0.0
        for start in range(0, logits.shape[1], 4096):  # a longer sum needs double precision
            part, top = f32(0), highest[n]
            stretch = logits[n, start : start + 4096]
            for c in range(len(stretch)):
                part += quick_exp(stretch[c] - top)
            total += np.float64(part)
        sums[n] = highest[n] + np.log(total)
    return sums


@kernel(nogil=True)
def draw_evenly(shares: Array, starts: Array, n_draws: int) -> Array:
    """For each row, the items at `n_draws` equal steps through its `shares`, which sum to 1.

    An item is drawn with the chance min(1, n_draws * share), and once at most. -1 fills the rest.
    """
    drawn = np.full((len(shares), n_draws), -1, np.int32)
    for n in range(len(shares)):
        passed, goal, n_drawn = 0.0, starts[n], 0
        for item in range(shares.shape[1]):
            passed += shares[n, item] * n_draws
            if passed > goal and n_drawn < n_draws:
                drawn[n, n_drawn] = item
                n_drawn += 1
                goal += np.ceil(passed - goal)
    return drawn
