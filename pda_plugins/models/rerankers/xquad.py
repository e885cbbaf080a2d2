"""xQuAD, as Abdollahpouri et al. (2019) use it against popularity bias."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.validation import usual_request
from pda_plugins.models.parts.wrapper import Wrapper
from pda_plugins.popularity.groups import HEAD_AND_TAIL_CUTS, TAIL, item_groups

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request


class XQuADOptions(Options):
    lambda_: float = Field(0.5, ge=0, le=1, description="Weight of covering the head and the tail")
    variant: Literal["smooth", "binary"] = Field("smooth", description="How a group gets covered")
    pool: int = Field(100, ge=1, le=10_000, description="Length of the list to choose from")


class XQuAD(Wrapper):
    """Greedy re-ranking that covers head and tail as the user's profile does.

    From Abdollahpouri et al. (2019). A score is 1 / rank, and items outside the pool have none.
    """

    options_class: ClassVar[type[Options]] = XQuADOptions
    adjustable = ("lambda_", "variant", "pool")

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.engine.covering import cover_groups
        from pda_plugins.engine.lookup import sum_by_user

        own, options = self.audience.by_user, self.options
        pool = self.model.rank(replace(request, k=max(options.pool, request.k)))
        is_tail = item_groups(self.log.item_counts, HEAD_AND_TAIL_CUTS) == TAIL
        in_tail = sum_by_user(own, request.users, is_tail.astype(float))
        liking = in_tail / np.maximum(own.lengths[request.users], 1)
        settings = (options.lambda_, options.variant == "smooth", request.k)
        items = cover_groups(pool.items, pool.scores, is_tail, liking, *settings)
        scores = np.tile(1 / np.arange(1, items.shape[1] + 1), (len(items), 1))
        return pool._replace(items=items, scores=scores, cut_in_tie=np.zeros(len(items), bool))

    def score(self, users: Any, items: Any = None) -> Array:
        ranking = self.rank(usual_request(self, self.block_codes(users)[0], self.options.pool))
        scores = np.full((len(ranking.items), self.log.n_items + 1), np.nan)
        np.put_along_axis(scores, ranking.items, ranking.scores, axis=1)  # -1 is the spare column
        return scores[:, self.item_codes(items)]
