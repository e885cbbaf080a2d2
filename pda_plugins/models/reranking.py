"""Moving less popular items up another model's lists."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pda_plugins.data.arrays import Array
from pda_plugins.models.options import Options
from pda_plugins.models.validation import unseen_request
from pda_plugins.models.wrapper import Wrapper
from pda_plugins.popularity.groups import TAIL, THIRDS, item_groups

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

        train, options = self.train, self.options
        pool = self.model.rank(replace(request, k=max(options.pool, request.k)))
        is_tail = item_groups(train.item_counts, THIRDS) == TAIL
        in_tail = sum_by_user(train.by_user, request.users, is_tail.astype(float))
        liking = in_tail / train.by_user.lengths[request.users]
        settings = (options.lambda_, options.variant == "smooth", request.k)
        items = cover_groups(pool.items, pool.scores, is_tail, liking, *settings)
        scores = np.tile(1 / np.arange(1, items.shape[1] + 1), (len(items), 1))
        return pool._replace(items=items, scores=scores, cut_in_tie=np.zeros(len(items), bool))

    def score(self, users: Any, items: Any = None) -> Array:
        ranking = self.rank(unseen_request(self, self.block_codes(users)[0], self.options.pool))
        scores = np.full((len(ranking.items), self.train.n_items + 1), np.nan)
        np.put_along_axis(scores, ranking.items, ranking.scores, axis=1)  # -1 is the spare column
        return scores[:, self.item_codes(items)]


class CompensationOptions(Options):
    alpha: float = Field(0.5, ge=0, description="Size of the compensation, relative to the scores")
    beta: float = Field(0.5, ge=0, le=1, description="How far it follows the user's own scores")


class PopularityCompensation(Wrapper):
    """Adds more to an item's score the fewer users it has: BPR-PC (Zhu et al. 2021).

    With C = (beta * s + 1 - beta) / (count + 1), the score is s + alpha * C * |s| / |C|, where the
    norms run over the user's unseen items.
    """

    options_class: ClassVar[type[Options]] = CompensationOptions
    adjustable = ("alpha", "beta")

    def score(self, users: Any, items: Any = None) -> Array:
        train, options, codes = self.train, self.options, self.user_codes(users)
        scores = np.array(self.model.score(users), float)
        extra = (options.beta * scores + 1 - options.beta) / (train.item_counts + 1)
        counts = ~np.isnan(scores)
        counts[train.by_user.pairs_of(codes)] = False
        own, added = (np.sqrt(np.square(v).sum(axis=1, where=counts)) for v in (scores, extra))
        scale = np.divide(own, added, out=np.zeros(len(own)), where=added > 0)
        scores += options.alpha * scale[:, None] * extra
        return scores if items is None else scores[:, self.item_codes(items)]
