"""What the re-rankers that balance groups of items share."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.validation import usual_request
from pda_plugins.models.parts.wrapper import Wrapper
from pda_plugins.popularity.groups import HEAD_AND_TAIL_CUTS, item_groups

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request


class PoolOptions(Options):
    pool: int = Field(100, ge=1, le=10_000, description="Length of the list to choose from")


class GreedyReranker(Wrapper):
    """Picks a list from the wrapped model's top `pool`, to match the groups of the user's profile.

    `lambda_` weighs that match against the model's scores, which are scaled to 0..1 over each
    user's pool. Its own score is 1 / rank, and items outside the pool have none.
    """

    @property
    def personalised(self) -> bool:  # type: ignore[override]
        """Users with the very same scores get the lists of their own profiles."""
        return True

    @property
    @abstractmethod
    def rule(self) -> int:
        """One of those in `engine.covering`."""

    def groups(self) -> Array:
        """Each item's group, counted from 0: head, middle and tail."""
        return item_groups(self.log.item_counts, HEAD_AND_TAIL_CUTS, self.log.item_places)

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.covering import cover_groups

        pool = self.model.rank(replace(request, k=max(self.options.pool, request.k)))
        groups, weight = self.groups(), float(self.options.lambda_)
        profiles = self._profiles(request.users, groups)
        items = cover_groups(
            pool.items, pool.scores, groups, profiles, weight, self.rule, request.k
        )
        scores = np.tile(1 / np.arange(1, items.shape[1] + 1), (len(items), 1))
        return pool._replace(items=items, scores=scores, cut_in_tie=np.zeros(len(items), bool))

    def _profiles(self, users: Array, groups: Array) -> Array:
        """Users x groups: the share of the user's items that lies in the group."""
        from pda_plugins.engine.lookup import sum_by_user

        own = self.audience.by_user
        counts = [
            sum_by_user(own, users, (groups == group).astype(float))
            for group in range(groups.max() + 1)
        ]
        return np.column_stack(counts) / np.maximum(own.lengths[users], 1)[:, None]

    def score(self, users: Any, items: Any = None) -> Array:
        ranking = self.rank(usual_request(self, self.block_codes(users)[0], self.options.pool))
        scores = np.full((len(ranking.items), self.log.n_items + 1), np.nan)
        np.put_along_axis(scores, ranking.items, ranking.scores, axis=1)  # -1 is the spare column
        return scores[:, self.item_codes(items)]
