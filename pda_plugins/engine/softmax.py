"""Kernels over blocks of logits, users x items, whose softmax gives probabilities."""

import numpy as np
from numba import njit

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel

f32 = np.float32
NEVER = f32(-1e30)  # the logit of an item that is no candidate; fast arithmetic has no infinity


@njit(inline="always", fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """For x <= 0, to 3e-6. Unlike the C library's, a loop over it is vectorised."""
    power = max(x * f32(1.442695041), f32(-100))
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(0.693147181)
    series = f32(1) + r * (
        f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120))))
    )
    two_to_whole = np.int32((np.int32(whole) + np.int32(127)) << np.int32(23))
    return series * two_to_whole.view(f32)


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
                part += _exp(stretch[c] - top)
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


@kernel(nogil=True)
def add_at(block: Array, rows: Array, items: Array, values: Array, weights: Array) -> None:
    """Add to the block, for a few pairs, their `values` under their row's `weights`."""
    for n in range(len(rows)):
        row, total = np.uint32(rows[n]), f32(0)
        for trait in range(values.shape[1]):
            total += values[n, trait] * weights[row, trait]
        block[row, np.uint32(items[n])] += total


@kernel(nogil=True)
def values_at(rows: Array, items: Array, values: Array, wanted: Array, n_items: int) -> Array:
    """The `values` of a few pairs, whose `rows` rise, at each row's `wanted` items; 0 elsewhere."""
    found = np.zeros((len(wanted), wanted.shape[1], values.shape[1]), f32)
    places, n = np.full(n_items, -1, np.int32), 0
    for row in range(len(wanted)):
        first = n
        while n < len(rows) and rows[n] == row:
            places[items[n]] = n
            n += 1
        for column, item in enumerate(wanted[row]):
            if places[item] >= first:
                for trait in range(values.shape[1]):
                    found[row, column, trait] = values[places[item], trait]
    return found
