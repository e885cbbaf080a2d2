"""What a model has learned about who likes what, apart from popularity."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pda_plugins.data.arrays import Array, padded
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.parts.link import Link

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request


class Interest(ABC):
    """Scores items for users, by their codes."""

    @abstractmethod
    def match(self, users: Array, items: Array | slice) -> Array:
        """A users x items block."""

    @abstractmethod
    def widened(self, log: Interactions) -> Self:
        """The same for a log that has grown, with an interest of 0 for all that is new."""

    def top(self, request: "Request", link: Link) -> "Ranking":
        from pda_plugins.engine.topk import rank_scores

        columns = request.columns
        return rank_scores(request, lambda users: link.scores(self.match(users, columns), columns))

    def state(self) -> dict[str, Any]:
        """What a model file stores of it."""
        return {}


@dataclass(frozen=True)
class Vectors(Interest):
    """The dot product of a vector for each user and one for each item.

    `device` is the GPU that trained them, and ranks with them. A loaded model ranks on the CPU.
    """

    users: Array
    items: Array
    device: str | None = None

    def match(self, users: Array, items: Array | slice) -> Array:
        return self.users[users] @ self.items[items].T

    def widened(self, log: Interactions) -> Self:
        return replace(
            self, users=padded(self.users, log.n_users), items=padded(self.items, log.n_items)
        )

    def top(self, request: "Request", link: Link) -> "Ranking":
        from pda_plugins.engine.topk import rank_factors

        if self.device is None:
            return rank_factors(request, self.users, self.items, link.weights, link.offsets)
        from pda_plugins.engine.device import products, rank_on_device

        match = products(self.users, self.items, self.device)
        return rank_on_device(request, match, link.weights, self.device)

    def state(self) -> dict[str, Any]:
        return {"user_factors": self.users, "item_factors": self.items}


def zero_beyond(
    match: Callable[[Array, Array], Array], users: Array, items: Array, shape: tuple[int, int]
) -> Array:
    """A block from a scorer that knows only the first `shape` users and items."""
    is_known_user, is_known_item = users < shape[0], items < shape[1]
    if is_known_user.all() and is_known_item.all():
        return match(users, items)
    block = np.zeros((len(users), len(items)))
    if is_known_user.any() and is_known_item.any():
        known = match(users[is_known_user], items[is_known_item])
        block[np.ix_(is_known_user, is_known_item)] = known
    return block
