"""Cutting shortlists to lists that meet a budget."""

from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.models.rerankers.budgets.audience import Audience, total_miss
from pda_plugins.models.rerankers.budgets.limits import Bounds, Budget, Limit
from pda_plugins.models.rerankers.budgets.market import Market, Prices, first_places
from pda_plugins.models.rerankers.budgets.search import best_round


class Solution(NamedTuple):
    """Lists that meet the budget or, failing that, come closest.

    `prices` are by rising k. There are none if the model's own lists meet the budget.
    """

    lists: Array
    prices: list[Prices]


def solve(items: Array, chances: Array, audience: Audience, budget: Budget) -> Solution:
    """Lists from the shortlists `items`. Only the limits that prices can meet are heeded.

    Where limits are for lists of different lengths, the first places are filled first.
    """
    priced = [limit for limit in budget.limits if limit.is_priced]

    def attempt(shares_limits: bool) -> Solution:
        market = Market.first(items, chances, audience, len(budget.bounds.floors))
        chosen, prices = items[:, :0], []
        for k in sorted(budget.lengths):
            market = market.up_to(k, chosen)
            limits = [_limit_at(limit, k, shares_limits) for limit in budget.limits]
            best = best_round(market, limits, _bounds_at(budget.bounds, k))
            chosen = market.best_first(best.chosen)
            prices.append(best.prices)
        return Solution(market.lists(chosen), prices)

    def miss(solution: Solution) -> float:
        return total_miss(audience.read_all(priced, budget.bounds, solution.lists))

    own = Solution(first_places(items, budget.length), [])
    if miss(own) == 0:
        return own
    solution = attempt(shares_limits=False)
    if len(budget.lengths) > 1 and miss(solution) > 0:
        # The first places left too little room, so they take on the longer lists' limits too.
        return min(solution, attempt(shares_limits=True), key=miss)
    return solution


def _limit_at(limit: Limit, k: int, shares_limits: bool) -> Limit | None:
    is_due = limit.k >= k if shares_limits else limit.k == k
    return limit._replace(k=k) if is_due and limit.is_priced else None


def _bounds_at(bounds: Bounds, k: int) -> Bounds:
    """Caps bind the first places of a list too, while floors can be met by the later ones."""
    floors = bounds.floors if k == bounds.k else np.zeros_like(bounds.floors)
    caps = bounds.caps if k <= bounds.k else np.full_like(bounds.caps, np.inf)
    return Bounds(floors, caps, k)
