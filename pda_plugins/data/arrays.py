"""Array types that every layer shares."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Rows(NamedTuple):
    """Each user's items: those of user `u` are `items[starts[u]:starts[u + 1]]`."""

    starts: Array
    items: Array

    @classmethod
    def group(cls, users: Array, items: Array, n_users: int) -> Self:
        """Group pairs of codes by user. A pair with a negative code is left out."""
        known = np.flatnonzero((users >= 0) & (items >= 0))
        order = known[np.argsort(users[known], kind="stable")]
        starts = np.searchsorted(users[order], np.arange(n_users + 1))
        return cls(starts, items[order].astype(np.int32))

    @classmethod
    def empty(cls, n_users: int) -> Self:
        return cls(np.zeros(n_users + 1, np.int64), np.empty(0, np.int32))

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    def pairs_of(self, users: Array) -> tuple[Array, Array]:
        """For each item of these users: the user's position in `users`, and the item."""
        starts = self.starts[users]
        lengths = self.starts[users + 1] - starts
        owners = np.repeat(np.arange(len(users)), lengths)
        shifts = starts - (np.cumsum(lengths) - lengths)
        return owners, self.items[np.arange(len(owners)) + shifts[owners]]


def run_starts(values: Array) -> Array:
    """The positions at which a new run of equal values begins."""
    begins = np.ones(len(values), bool)
    begins[1:] = values[1:] != values[:-1]
    return np.flatnonzero(begins)


def sort_with_order(keys: Array) -> tuple[Array, Array]:
    """Keys of 0 or more in rising order, and the position that each had."""
    place_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + place_bits > 63:
        order = np.argsort(keys)
        return keys[order], order
    # Sorting values never jumps about in memory, so it is several times as fast as argsort.
    packed = keys << place_bits
    packed |= np.arange(len(keys))
    packed.sort()
    order = packed & ((1 << place_bits) - 1)
    packed >>= place_bits
    return packed, order
