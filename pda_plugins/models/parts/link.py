"""How a user's interest in an item and the item's forecast join into a score."""

from typing import NamedTuple, Self

import numpy as np

from pda_plugins.data.arrays import Array


class Link(NamedTuple):
    """`ELU'(interest) * weight`, or `interest + offset`, or with neither the interest itself."""

    weights: Array | None = None
    offsets: Array | None = None

    @classmethod
    def product(cls, forecast: Array, gamma: float) -> Self:
        """ELU'(interest) * forecast ** gamma, as in Zhang et al. (2021)."""
        return cls(weights=forecast**gamma)

    @classmethod
    def sum_of_logs(cls, forecast: Array, gamma: float) -> Self:
        """interest + gamma * log(forecast), for an interest that is a logarithm itself."""
        return cls(offsets=(gamma * np.log(forecast)).astype(np.float32))

    def scores(self, interest: Array, items: Array | slice) -> Array:
        """Of a block of users x these items."""
        from pda_plugins.engine.topk import weighted_scores

        if self.weights is not None:
            return weighted_scores(interest, self.weights[items])
        return interest if self.offsets is None else interest + self.offsets[items]

    def as_dot_product(self, users: Array, items: Array) -> tuple[Array, Array]:
        """Vectors with the link built in. A product is exact where the interest is 0 or more."""
        if self.weights is None and self.offsets is None:
            return users, items
        if self.weights is not None and np.ptp(self.weights) == 0:  # ELU' keeps the order
            return users, items
        users = np.column_stack([users, np.ones(len(users), np.float32)])
        if self.weights is None:
            return users, np.column_stack([items, self.offsets])  # type: ignore[list-item]
        items = np.column_stack([items, np.ones(len(items))]) * self.weights[:, None]
        return users, items.astype(np.float32)
