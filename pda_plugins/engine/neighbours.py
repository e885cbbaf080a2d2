"""User-based nearest neighbours, one user at a time. No users x users matrix is ever made."""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.compiling import kernel

u32, u64 = np.uint32, np.uint64
USER_BITS = 26
_SMALLEST = 1e-10
_RESOLUTION = 1e-11  # similarities this close are equal, and the lower user code goes first
_DIGIT_BITS = 8


class Sparse(NamedTuple):
    """Row `r` has `columns[starts[r]:starts[r + 1]]`, in rising order, with their `values`."""

    starts: Array
    columns: Array
    values: Array


class Profiles(NamedTuple):
    """Users' deviations from their `means`, and the `norms` of those deviations."""

    rows: Sparse
    means: Array
    norms: Array


class Rule(NamedTuple):
    max_nbrs: int
    min_nbrs: int
    min_sim: float
    common: bool
    implicit: bool


@kernel(nogil=True, error_model="numpy")
def score_users(
    queries: Profiles,
    asked: Array,
    selves: Array,
    users: Profiles,
    raters: Sparse,
    items: Array,
    rule: Rule,
    out: Array,
) -> None:
    """Write the scores of query `asked[n]`, who is user `selves[n]` or -1, into `out[n]`.

    Columns of `queries` and `users`, and rows of `raters`, number the items from the rarest to the
    most popular; `items` gives the column of `out` for each.
    """
    n_users, n_items = len(users.norms), len(items)
    sums = np.zeros((n_users, 3 if rule.common else 1))
    met, touched = np.zeros(n_users, np.bool_), np.empty(n_users + 1, u32)
    similarity, keys, spare = np.empty(n_users), np.empty(n_users, u64), np.empty(n_users, u64)
    tally = np.zeros((n_items, 3))  # neighbours, weighted deviations, weights
    for n, query in enumerate(asked):
        n_touched = _overlap(queries.rows, query, raters, rule.common, sums, met, touched)
        found = 0
        for other in touched[:n_touched]:
            if rule.common:
                value = sums[other, 0] / np.sqrt(sums[other, 1] * sums[other, 2])
            else:
                value = sums[other, 0] / (queries.norms[query] * users.norms[other])
            met[other], sums[other] = False, 0
            # 0 / 0 is NaN, and fails these tests.
            if (
                abs(value) >= _SMALLEST
                and value >= rule.min_sim - _RESOLUTION
                and other != selves[n]
            ):
                similarity[other] = value
                keys[found] = u64((1 - value) / _RESOLUTION + 0.5) << u64(USER_BITS) | u64(other)
                found += 1
        _poll(_sorted(keys[:found], spare[:found]), similarity, users.rows, rule.max_nbrs, tally)

        mean = queries.means[query]
        for item in range(n_items):
            count, deviation, weight = tally[item, 0], tally[item, 1], tally[item, 2]
            score = weight if rule.implicit else mean + deviation / max(weight, _SMALLEST)
            out[n, u32(items[item])] = score if count >= rule.min_nbrs else np.nan
        tally[:] = 0


@kernel(nogil=True)
def _overlap(
    queries: Sparse,
    query: int,
    raters: Sparse,
    common: bool,
    sums: Array,
    met: Array,
    touched: Array,
) -> int:
    """Sum products, and for `common` both users' squares, for all who share an item."""
    n_touched = u64(0)
    for at in range(queries.starts[query], queries.starts[query + 1]):
        item, own = queries.columns[at], queries.values[at]
        for entry in range(u64(raters.starts[item]), u64(raters.starts[item + 1])):
            other, theirs = u32(raters.columns[entry]), raters.values[entry]
            touched[n_touched] = other
            n_touched += u64(not met[other])
            met[other] = True
            sums[other, 0] += own * theirs
            if common:
                sums[other, 1] += own * own
                sums[other, 2] += theirs * theirs
    return np.int64(n_touched)  # type: ignore[return-value]


@kernel(nogil=True)
def _sorted(keys: Array, spare: Array) -> Array:
    """Radix sort: on thousands of keys, several times as fast as Numba's quicksort."""
    if len(keys) < 200:
        keys.sort()
        return keys
    mask = u64((1 << _DIGIT_BITS) - 1)
    for shift in range(0, 64, _DIGIT_BITS):
        places = np.zeros(1 << _DIGIT_BITS, u32)
        for key in keys:
            places[key >> u64(shift) & mask] += 1
        if places[keys[0] >> u64(shift) & mask] == len(keys):
            continue
        total = u32(0)
        for digit in range(len(places)):
            places[digit], total = total, u32(total + places[digit])
        for key in keys:
            spare[places[key >> u64(shift) & mask]] = key
            places[key >> u64(shift) & mask] += 1
        keys, spare = spare, keys
    return keys


@kernel(nogil=True)
def _poll(keys: Array, similarity: Array, users: Sparse, max_nbrs: int, tally: Array) -> None:
    """Let neighbours, the most similar first, vote on each item that has room for them.

    Popular items fill up first. They end every row, so a row is read only up to the last item that
    still has room.
    """
    last_open = len(tally) - 1
    for key in keys:
        other = key & u64((1 << USER_BITS) - 1)
        weight = similarity[other]
        for entry in range(u64(users.starts[other]), u64(users.starts[other + u64(1)])):
            item = u32(users.columns[entry])
            if item > last_open:
                break
            room = np.float64(tally[item, 0] < max_nbrs)
            tally[item, 0] += room
            tally[item, 1] += room * weight * users.values[entry]
            tally[item, 2] += room * abs(weight)
        while last_open >= 0 and tally[last_open, 0] >= max_nbrs:
            last_open -= 1
