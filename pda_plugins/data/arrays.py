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

    def padded(self, n_users: int) -> Self:
        """With empty rows for more users."""
        return type(self)(padded(self.starts, n_users + 1, self.starts[-1]), self.items)

    def locate(self, users: Array, items: Array) -> tuple[Array, Array]:
        """Where each pair stands in `items`, or would be put, and whether it is there.

        Each user's items must rise. A user past the last has none.
        """
        n_users = len(self.starts) - 1
        low, end = (self.starts[np.minimum(codes, n_users)] for codes in (users, users + 1))
        high, searching = end.copy(), np.flatnonzero(low < end)
        while len(searching):
            middle = (low[searching] + high[searching]) // 2
            is_below = self.items[middle] < items[searching]
            low[searching[is_below]] = middle[is_below] + 1
            high[searching[~is_below]] = middle[~is_below]
            searching = searching[low[searching] < high[searching]]
        is_there = low < end
        is_there[is_there] = self.items[low[is_there]] == items[is_there]
        return low, is_there

    def pairs_of(self, users: Array) -> tuple[Array, Array]:
        """For each item of these users: the user's position in `users`, and the item."""
        owners, places = self.places_of(users)
        return owners, self.items[places]

    def places_of(self, users: Array) -> tuple[Array, Array]:
        """The same, with each item's position in `items`."""
        starts = self.starts[users]
        lengths = self.starts[users + 1] - starts
        owners = np.repeat(np.arange(len(users)), lengths)
        shifts = starts - (np.cumsum(lengths) - lengths)
        return owners, np.arange(len(owners)) + shifts[owners]


def padded(values: Array, length: int, fill: float = 0) -> Array:
    """A copy with more rows, as for the users or items that a log has gained."""
    more = np.full((length - len(values), *values.shape[1:]), fill, values.dtype)
    return np.concatenate([values, more])


def run_starts(values: Array) -> Array:
    """The positions at which a new run of equal values begins."""
    begins = np.ones(len(values), bool)
    begins[1:] = values[1:] != values[:-1]
    return np.flatnonzero(begins)


def sort_with_order(keys: Array) -> tuple[Array, Array]:
    """Keys of 0 or more in rising order, and the position that each had."""
    place_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + place_bits > 63:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # Sorting values never jumps about in memory, so it is several times as fast as argsort.
    packed = keys << place_bits
    packed |= np.arange(len(keys))
    packed.sort()
    order = packed & ((1 << place_bits) - 1)
    packed >>= place_bits
    return packed, order
