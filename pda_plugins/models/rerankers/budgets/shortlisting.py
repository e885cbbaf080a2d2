"""The few hundred items of the catalogue among which prices choose a user's list."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.limits import check_memory
from pda_plugins.engine.lookup import among, repeats
from pda_plugins.engine.threads import workers
from pda_plugins.engine.topk import BLOCK_SCORES, Request, rank_scores
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.rerankers.budgets.calibration import Shortlists
from pda_plugins.models.rerankers.budgets.limits import Budget

Score = Callable[[Array], Array]  # from users to their scores of all items
_WHOLE_CATALOGUE = 400  # items, up to which all are on every shortlist
_SAMPLED_USERS = 500
_BYTES_PER_ENTRY = 40  # in a shortlist, and in the solver's arrays for it


def scores_by(model: Recommender) -> Score:
    def score(users: Array) -> Array:
        block = np.asarray(model.score(model.audience.user_ids[users]))
        return block if block.dtype == np.float32 else np.asarray(block, float)

    return score


def check_shortlists(shape: tuple[int, int], remedy: str) -> None:
    job = f"A budget for {shape[0]:,} users, with {shape[1]:,} candidates each,"
    check_memory(_BYTES_PER_ENTRY * shape[0] * shape[1], job, remedy)


def evenly(n: int, most: int) -> Array:
    """At most so many of `n` positions, spread evenly."""
    return np.unique(np.linspace(0, n - 1, min(n, most)).astype(np.int32))


@dataclass(frozen=True)
class Shortlister:
    """A shortlist has three parts.

    - The user's best items.
    - Items that the user likes unusually well for what they are. Each item's usual score is in
      `means`, and its standard deviation in `spreads`.
    - Items that are dealt out, so that every item reaches some users, whatever its scores. Those
      with `floors` reach more.
    """

    means: Array
    spreads: Array

    @classmethod
    def of(cls, model: Recommender) -> Self:
        n_sampled = int(np.clip(2 * BLOCK_SCORES // model.log.n_items, 8, _SAMPLED_USERS))
        scores = scores_by(model)(evenly(model.audience.n_users, n_sampled)).astype(float)
        # No score counts as the user's lowest.
        is_scored = np.isfinite(scores)
        lowest = scores.min(axis=1, keepdims=True, where=is_scored, initial=np.inf)
        np.copyto(scores, np.nan_to_num(lowest, posinf=0), where=~is_scored)
        spreads = scores.std(axis=0)
        least = np.median(spreads[spreads > 0]) / 1000 if spreads.any() else 1.0
        return cls(scores.mean(axis=0), np.maximum(spreads, least))

    def shortlists(
        self, score: Score, model: Recommender, request: Request, seats: Array, budget: Budget
    ) -> Shortlists:
        """`seats` has a number from 0 to 1 for each user, which decides what is dealt to them."""
        request = replace(request, candidates=budget.allowed(request.candidates))
        k, n_candidates = budget.length, len(request.candidates)
        n_best, n_unusual, n_dealt = max(100, 3 * k), max(50, k), max(40, 2 * k)
        dealt = np.empty((len(seats), 0), np.int32)
        if n_candidates <= max(_WHOLE_CATALOGUE, n_best + n_unusual + n_dealt):
            n_best, n_unusual = max(n_candidates, 1), 0
        else:
            dealt = _dealt(request.candidates, model.log.item_counts, budget, seats, n_dealt)
        shape = (len(seats), n_best + n_unusual + dealt.shape[1])
        check_shortlists(shape, "Lower k, or take fewer users.")

        items, scores = np.empty(shape, np.int32), np.empty(shape)

        def fill(start: int, block: Array) -> None:
            rows = slice(start, start + len(block))
            asked = replace(request, users=request.users[rows])
            parts = [_top(block, replace(asked, k=n_best), model.tie_width)]
            if n_unusual:
                unusual = block - self.means.astype(block.dtype)
                unusual /= self.spreads.astype(block.dtype)
                np.put_along_axis(unusual, parts[0], np.nan, axis=1)
                parts.append(_top(unusual, replace(asked, k=n_unusual)))
            items[rows] = np.hstack([*parts, dealt[rows]])
            scores[rows] = np.take_along_axis(block, items[rows], axis=1)

        per_block = max(BLOCK_SCORES // request.n_items, 1)
        per_thread = max(per_block // 4, 1)
        with workers(request.threads) as run:
            for start in range(0, len(seats), per_block):
                block = score(request.users[start : start + per_block])  # from this thread alone
                places = range(0, len(block), per_thread)
                run(fill, [(start + n, block[n : n + per_thread]) for n in places])
        is_out = (items < 0) | ~np.isfinite(scores) | repeats(items, request.n_items)
        for hidden in request.hidden:
            is_out |= among(items, request.users, hidden, request.n_items)
        items[is_out], scores[is_out] = -1, np.nan
        return Shortlists(items, scores, n_best, model.log.item_counts)


def _top(block: Array, request: Request, tie_width: float = 0.0) -> Array:
    return rank_scores(request, lambda _: block[:, request.columns], tie_width).items


def _dealt(candidates: Array, counts: Array, budget: Budget, seats: Array, size: int) -> Array:
    """Items of every degree of popularity, and those with floors."""
    floors = budget.bounds.floors
    items = candidates[np.argsort(counts[candidates], kind="stable")]
    parts = [_drawn(items, np.ones(len(items)), seats, size)]
    with_floor = items[floors[items] > 0]
    if len(with_floor):
        parts.append(_drawn(with_floor, floors[with_floor], seats, 2 * size))
    if budget.is_about_users:  # such a limit may need the very rarest or the most popular items
        extremes = np.append(items[: size // 2], items[-(size // 2) :])
        parts.append(np.tile(extremes, (len(seats), 1)))
    return np.hstack(parts)


def _drawn(items: Array, weights: Array, seats: Array, size: int) -> Array:
    """A systematic sample for each seat. Over all seats, items come as often as their weights."""
    ends = np.cumsum(weights)
    spokes = (seats[:, None] + np.arange(size)) * (ends[-1] / size)
    return items[np.searchsorted(ends, spokes).clip(max=len(items) - 1)]
