"""From a budget's lists to the rankings and scores that a caller asks for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.lookup import among, repeats
from pda_plugins.engine.topk import Ranking, Request
from pda_plugins.models.rerankers.budgets.limits import Budget
from pda_plugins.models.rerankers.budgets.plan import Plan


def counted_down(lists: Array) -> Ranking:
    """The lists, with scores that fall to 1 at their last place."""
    scores = np.tile(np.arange(lists.shape[1], 0.0, -1), (len(lists), 1))
    return Ranking(lists, scores, np.zeros(len(lists), bool))


def ranking_of(
    lists: Array, request: Request, budget: Budget, rank: Callable[[Request], Ranking]
) -> Ranking:
    """The lists cut to `request.k`, or filled up to it by `rank`."""
    items, scores, cut_in_tie = counted_down(lists)
    if request.k > budget.length:
        rest = rank(replace(request, candidates=budget.allowed(request.candidates)))
        items = np.hstack([items, rest.items])
        items[repeats(items, request.n_items)] = -1
        scores = np.hstack([scores, _below_1(rest.scores)])
        order = np.argsort(items < 0, axis=1, kind="stable")
        items, scores = (np.take_along_axis(both, order, axis=1) for both in (items, scores))
        cut_in_tie = rest.cut_in_tie
    return Ranking(items[:, : request.k], scores[:, : request.k], cut_in_tie)


def scores_of(lists: Array, own_scores: Array, budget: Budget) -> Array:
    """Scores of all items, which rank as `ranking_of` does."""
    scores = _below_1(own_scores)
    scores[:, budget.bounds.caps == 0] = np.nan
    users, places = np.nonzero(lists >= 0)
    scores[users, lists[users, places]] = counted_down(lists).scores[users, places]
    return scores


def _below_1(scores: Array) -> Array:
    """In the same order. The `arcsinh` of any float lies within 1000 of 0."""
    return np.arcsinh(np.asarray(scores, float)) / 1000


def allows(request: Request, plan: Plan, usual: Request) -> bool:
    """Whether the plan, which was made for the `usual` request, serves this one too."""
    if has_same_rules(request, usual):
        return True
    shows_seen = len(request.hidden[0].items) < len(usual.hidden[0].items)
    if shows_seen or request.tie_seed is None:
        return False
    if not np.isin(plan.lists[plan.lists >= 0], request.candidates).all():
        return False
    return not any(among(plan.lists, plan.users, h, request.n_items).any() for h in request.hidden)


def has_same_rules(first: Request, second: Request) -> bool:
    """Whether any user would get the same list from both."""

    def parts(request: Request) -> list[Array]:
        hidden = [part for rows in request.hidden for part in rows]
        return [request.candidates, *hidden]

    pairs = zip(parts(first), parts(second), strict=True)
    return first.tie_seed == second.tie_seed and all(
        one is other or np.array_equal(one, other) for one, other in pairs
    )
