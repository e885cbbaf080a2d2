"""How often and how lately each user had each of their own items."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pda_plugins.data.arrays import Array, Rows, run_starts
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions


@dataclass(frozen=True)
class Habits:
    """For each entry of `own`: its rows, whose weight halves every `half_life` before `now`.

    Times are in the log's unit. Without any, every row weighs 1.
    """

    own: Rows
    counts: Array
    half_life: float
    now: float

    @classmethod
    def of(cls, log: Interactions, half_life: float, now: float) -> Self:
        rows = log.ordered
        weights = _weights(rows, half_life, now)
        counts = np.add.reduceat(weights, run_starts(rows.pair_keys)) if len(rows) else weights
        return cls(log.by_user, counts, half_life, now)

    def after(self, growth: Growth, now: float) -> Self:
        counts = growth.widened(self.counts) * 2 ** ((self.now - now) / self.half_life)
        np.add.at(counts, growth.places, _weights(growth.rows, self.half_life, now))
        return type(self)(growth.log.by_user, counts, self.half_life, now)

    def of_users(self, users: Array) -> tuple[Array, Array, Array]:
        """For each item of these users: the user's position in `users`, the item and its count."""
        owners, places = self.own.places_of(users)
        return owners, self.own.items[places], self.counts[places]


def _weights(rows: Interactions, half_life: float, now: float) -> Array:
    if rows.timestamps is None:
        return np.ones(len(rows))
    return np.exp2(np.minimum(rows.timestamps - now, 0) / half_life)


def with_own_scores(
    block: Array, items: Array, n_items: int, own: tuple[Array, Array, Array]
) -> Array:
    """A block of users x `items`, in which the users' own items have these other scores."""
    from scipy.sparse import csr_array

    owners, own_items, scores = own
    # Numbered from 1, so that an item which is not the user's own reads 0.
    numbers = csr_array((np.arange(1, len(scores) + 1), (owners, own_items)), (len(block), n_items))
    asked = numbers[:, items].tocoo()
    block[asked.row, asked.col] = scores[asked.data - 1]
    return block
