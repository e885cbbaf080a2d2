"""Selecting each user's best items from tiles of scores, with one small heap per user."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.compiling import kernel
from pda_plugins.engine.hashing import STEP, scramble

f32, u64 = np.float32, np.uint64
_CHUNK = 32  # scores are tested against the threshold this many at a time
_ITEM_BITS = u64(0xFFFFFFFF)


class Heaps(NamedTuple):
    """Per user: a heap with the worst kept item on top, a tie seed, and a bit per hidden item.

    Among equal scores the lower ticket wins. A ticket holds a random number above the item's
    code. Under tie seed 0 it is the item's entry in `places` or, if that is empty, 0.
    """

    scores: Array
    tickets: Array
    tie_seeds: Array
    hidden: Array
    places: Array


@njit(inline="always")
def _hide(bits: Array, rows: Rows, user: int) -> None:
    for item in rows.items[rows.starts[user] : rows.starts[user + 1]]:
        bits[np.uint32(item >> 3)] |= 1 << (item & 7)


@kernel(nogil=True)
def new_heaps(
    users: Array, size: int, n_items: int, hidden: tuple[Rows, Rows], tie_seed: int, places: Array
) -> Heaps:
    """Heaps full of placeholders that any finite score beats. A `tie_seed` of -1 means by place."""
    bits = np.zeros((len(users), n_items // 8 + 1), np.uint8)
    seeds = np.zeros(len(users), u64)
    for row, user in enumerate(users):
        if tie_seed >= 0:
            seeds[row] = scramble(scramble(u64(tie_seed)) + u64(user + 1) * STEP) | u64(1)
        # Not a loop over the two, since Numba takes a read-only array for another type.
        _hide(bits[row], hidden[0], user)
        _hide(bits[row], hidden[1], user)
    shape = (len(users), size)
    return Heaps(np.full(shape, -np.inf), np.zeros(shape, u64), seeds, bits, places)


@njit(inline="always")
def _worse(score: float, ticket: np.uint64, other: float, other_ticket: np.uint64) -> bool:
    return bool((score < other) | ((score == other) & (ticket > other_ticket)))


@njit(inline="always")
def replace_top(
    scores: Array, tickets: Array, row: np.uint64, size: int, score: float, ticket: np.uint64
) -> None:
    parent, child, last = u64(0), u64(1), u64(size - 1)
    while child <= last:
        right = min(child + u64(1), last)
        child += u64(
            _worse(scores[row, right], tickets[row, right], scores[row, child], tickets[row, child])
        )
        if not _worse(scores[row, child], tickets[row, child], score, ticket):
            break
        scores[row, parent], tickets[row, parent] = scores[row, child], tickets[row, child]
        parent, child = child, child * u64(2) + u64(1)
    scores[row, parent], tickets[row, parent] = score, ticket


@njit(inline="always")
def _ticket(item: np.uint32, tie_seed: np.uint64, places: Array) -> np.uint64:
    if tie_seed:
        return u64(item) | (scramble(tie_seed + u64(item) * STEP) & ~_ITEM_BITS)
    return u64(item) | (u64(places[item]) << u64(32)) if len(places) else u64(item)


@kernel()
def positive_match(dot: float) -> float:
    """ELU' of Zhang et al., in double precision so that very low products stay apart."""
    return np.float64(dot) + 1.0 if dot > 0 else np.exp(np.float64(dot))


@kernel(nogil=True)
def offer(
    heaps: Heaps, rows: Array, tile: Array, items: Array, weights: Array, grid: float
) -> None:
    """Offer `tile[n, c]`, the score of `items[c]`, to the heap `rows[n]`. NaN is no score.

    With `weights`, the tile holds dot products, and the score is `ELU'(dot) * weights[c]`. A
    `grid` above 0 rounds scores to its multiples.
    """
    scores, tickets, tie_seeds, hidden, places = heaps
    weighted, size, width = len(weights) > 0, scores.shape[1], u64(tile.shape[1])
    rounded_up = np.maximum(weights * 1.00001, 1e-30).astype(f32)
    for n in range(len(rows)):
        row = u64(rows[n])
        for start in range(u64(0), width, u64(_CHUNK)):
            threshold = scores[row, 0]
            passed = np.uint32(0)
            if start + u64(_CHUNK) > width:
                passed = np.uint32((1 << (width - start)) - 1)
            elif weighted:
                # exp(x) <= 1 / (1 - x) gives a bound with no exponential and no division.
                low = f32(threshold)
                for c in range(_CHUNK):
                    dot = f32(tile[n, start + u64(c)])
                    high = (f32(1) + max(dot, f32(0))) * rounded_up[start + u64(c)]
                    passed |= np.uint32(high >= low * (f32(1) - min(dot, f32(0)))) << np.uint32(c)
            else:
                exact = tile.dtype.type(threshold - grid)
                for c in range(_CHUNK):
                    passed |= np.uint32(tile[n, start + u64(c)] >= exact) << np.uint32(c)
            pending = u64(np.uint32(passed))
            while pending:
                column = start + u64(trailing_zeros(pending))
                pending &= pending - u64(1)
                item = np.uint32(items[column])
                if hidden[row, item >> np.uint32(3)] >> (item & 7) & 1:
                    continue
                score = np.float64(tile[n, column])
                if weighted:
                    score = positive_match(score) * weights[column]
                elif grid:
                    score = np.rint(score / grid) / np.rint(1 / grid)
                ticket = _ticket(item, tie_seeds[row], places)
                if _worse(scores[row, 0], tickets[row, 0], score, ticket):
                    replace_top(scores, tickets, row, size, score, ticket)


@kernel(nogil=True)
def offer_own(heaps: Heaps, rows: Array, items: Array, item_scores: Array) -> None:
    """Offer `items[n]` to the heap `rows[n]` at its own score, and hide it from later tiles."""
    scores, tickets, tie_seeds, hidden, places = heaps
    for n in range(len(rows)):
        row, item = u64(rows[n]), np.uint32(items[n])
        if hidden[row, item >> np.uint32(3)] >> (item & 7) & 1:
            continue
        hidden[row, item >> np.uint32(3)] |= 1 << (item & 7)
        ticket = _ticket(item, tie_seeds[row], places)
        if _worse(scores[row, 0], tickets[row, 0], item_scores[n], ticket):
            replace_top(scores, tickets, row, scores.shape[1], item_scores[n], ticket)


@kernel(nogil=True)
def drain(heaps: Heaps, items: Array, item_scores: Array, cut_in_tie: Array) -> None:
    """Write each heap out best first, -1 where it ran short.

    Its worst entry is the best item left out of the list, and only tells whether a tie was cut.
    """
    scores, tickets = heaps.scores, heaps.tickets
    k = scores.shape[1] - 1
    for n in range(len(scores)):
        row, runner_up = u64(n), scores[n, 0]
        for rank in range(k, 0, -1):
            replace_top(scores, tickets, row, rank, scores[row, rank], tickets[row, rank])
            item_scores[row, rank - 1] = scores[row, 0]
            items[row, rank - 1] = np.int32(tickets[row, 0]) if scores[row, 0] > -np.inf else -1
        cut_in_tie[row] = runner_up > -np.inf and runner_up == item_scores[row, k - 1]
