"""Kernels over ranked lists: a users x k array of item codes, negative where there is none."""

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.engine.compiling import kernel


@kernel(nogil=True)
def among(lists: Array, users: Array, rows: Rows, n_items: int) -> Array:
    """Whether each entry is one of its user's items in `rows`."""
    found = np.zeros(lists.shape, np.bool_)
    owner = np.full(n_items, -1, np.int32)
    for n, user in enumerate(users):
        for item in rows.items[rows.starts[user] : rows.starts[user + 1]]:
            owner[np.uint32(item)] = n
        for rank, item in enumerate(lists[n]):
            found[n, rank] = item >= 0 and owner[np.uint32(item)] == n
    return found


@kernel(nogil=True)
def has_pairs(rows: Rows, users: Array, items: Array) -> Array:
    """Whether each user has the item beside them. A user's items in `rows` must rise."""
    found = np.zeros(len(users), np.bool_)
    for n, user in enumerate(users):
        # A search by halves, with no branch for the processor to guess wrongly.
        place, length = rows.starts[user], rows.starts[user + 1] - rows.starts[user]
        while length > 1:
            half = length // 2
            place += half * (rows.items[np.uint64(place + half)] <= items[n])
            length -= half
        found[n] = length == 1 and rows.items[place] == items[n]
    return found


@kernel(nogil=True)
def repeats(lists: Array, n_items: int) -> Array:
    """Whether each entry stands earlier in the same list."""
    found = np.zeros(lists.shape, np.bool_)
    owner = np.full(n_items, -1, np.int32)
    for n in range(len(lists)):
        for rank, item in enumerate(lists[n]):
            if item >= 0:
                found[n, rank] = owner[np.uint32(item)] == n
                owner[np.uint32(item)] = n
    return found


@kernel(nogil=True, fastmath=True)
def sum_by_user(rows: Rows, users: Array, values: Array) -> Array:
    """For each user, the sum of `values[item]` over their items."""
    sums = np.zeros(len(users))
    for n, user in enumerate(users):
        total = 0.0
        for at in range(np.uint64(rows.starts[user]), np.uint64(rows.starts[user + 1])):
            total += values[np.uint32(rows.items[at])]
        sums[n] = total
    return sums


@kernel(nogil=True)
def count_items(items: Array, n_items: int) -> Array:
    """As `np.bincount`, without its copy to 64 bits and its two passes for the range."""
    counts = np.zeros(n_items, np.int64)
    for item in items:
        counts[np.uint32(item)] += 1
    return counts
