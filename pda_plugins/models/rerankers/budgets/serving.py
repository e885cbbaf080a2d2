"""From a plan to the rankings and scores that a caller asks for."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.engine.lookup import among, repeats
from pda_plugins.engine.topk import Ranking, Request
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.rerankers.budgets.audience import within
from pda_plugins.models.rerankers.budgets.options import BudgetedOptions
from pda_plugins.models.rerankers.budgets.plan import Plan
from pda_plugins.models.rerankers.budgets.planning import Planner, default_request

_OUTSIDERS = (
    "Users outside the audience get lists at its prices, but the budget does not count them. To "
    "count them, add their rows with update, and name them if you have named an audience."
)
logger = logging.getLogger(__name__)


class Server:
    """Its methods take the wrapped model, or the one that serves `visitors` in its place."""

    def __init__(self, plan: Plan, options: BudgetedOptions) -> None:
        self.plan, self._options = plan, options
        self._restricted: tuple[Request, Plan] | None = None  # the last that ruled the plan out
        self._warned: set[str] = set()

    def rank(self, model: Recommender, request: Request, visitors: bool) -> Ranking:
        return self._ranking(self._lists(model, request, visitors), request, model.rank)

    def rank_strangers(self, model: Recommender, request: Request, user_ids: pd.Index) -> Ranking:
        self._warn(_OUTSIDERS)
        lists = self.plan.strangers_lists(model, request, user_ids)
        return self._ranking(lists, request, lambda rest: model.rank_strangers(rest, user_ids))

    def scores(self, model: Recommender, users: Array, visitors: bool) -> Array:
        """Of all items, in the order that `rank` gives."""
        lists = self._lists(model, default_request(model, users, self._options), visitors)
        scores = _below_1(model.score(model.audience.user_ids[users]))
        scores[:, self.plan.budget.bounds.caps == 0] = np.nan
        rows, places = np.nonzero(lists >= 0)
        scores[rows, lists[rows, places]] = counted_down(lists).scores[rows, places]
        return scores

    def _lists(self, model: Recommender, request: Request, visitors: bool) -> Array:
        if visitors or (self.plan.rows_of(request.users) < 0).any():
            self._warn(_OUTSIDERS)
        if visitors:
            return self.plan.priced_lists(model, request)
        return self._plan_under(model, request).lists_for(model, request)

    def _plan_under(self, model: Recommender, request: Request) -> Plan:
        """The plan, or a new one if the request rules out some of the audience's lists."""
        plan = self.plan
        if _allows(request, plan, default_request(model, plan.users, self._options)):
            return plan
        restricted = self._restricted
        if restricted is None or not _have_same_rules(request, restricted[0]):
            budget = plan.budget.among(request.candidates)
            planner = Planner(model, replace(request, users=plan.users), budget, None, plan.weights)
            outcome = planner.outcome(budget)
            within(outcome.readings, f"{len(plan.users):,} users' lists without what you exclude")
            restricted = self._restricted = (request, outcome.plan)
        return restricted[1]

    def _ranking(
        self, lists: Array, request: Request, rank: Callable[[Request], Ranking]
    ) -> Ranking:
        """The lists cut to `request.k`, or filled up to it by `rank`."""
        budget = self.plan.budget
        if request.k not in budget.lengths:
            self._warn(f"The budget is for lists of {budget.length}, and others may be outside it.")
        items, scores, cut_in_tie = counted_down(lists)
        if request.k > budget.length:
            rest = rank(replace(request, candidates=budget.allowed(request.candidates)))
            items = np.hstack([items, rest.items])
            scores, cut_in_tie = np.hstack([scores, _below_1(rest.scores)]), rest.cut_in_tie
            items[repeats(items, request.n_items)] = -1
            order = np.argsort(items < 0, axis=1, kind="stable")
            items, scores = (np.take_along_axis(both, order, axis=1) for both in (items, scores))
        return Ranking(items[:, : request.k], scores[:, : request.k], cut_in_tie)

    def _warn(self, message: str) -> None:
        """Once, since a service asks again and again."""
        if self._options.is_set and message not in self._warned:
            self._warned.add(message)
            logger.warning(message)


def counted_down(lists: Array) -> Ranking:
    """The lists, with scores that fall to 1 at their last place."""
    scores = np.tile(np.arange(lists.shape[1], 0.0, -1), (len(lists), 1))
    return Ranking(lists, scores, np.zeros(len(lists), bool))


def _below_1(scores: Array) -> Array:
    """In the same order. The `arcsinh` of any float lies within 1000 of 0."""
    return np.arcsinh(np.asarray(scores, float)) / 1000


def _allows(request: Request, plan: Plan, default: Request) -> bool:
    """Whether the plan, which was made for the `default` request, serves this one too."""
    if _have_same_rules(request, default):
        return True
    shows_seen = len(request.hidden[0].items) < len(default.hidden[0].items)
    if shows_seen or request.tie_seed is None:
        return False
    if not np.isin(plan.lists[plan.lists >= 0], request.candidates).all():
        return False
    return not any(among(plan.lists, plan.users, h, request.n_items).any() for h in request.hidden)


def _have_same_rules(first: Request, second: Request) -> bool:
    """Whether any user would get the same list from both."""

    def parts(request: Request) -> list[Array]:
        return [request.candidates, *request.hidden[0], *request.hidden[1]]

    pairs = zip(parts(first), parts(second), strict=True)
    return first.tie_seed == second.tie_seed and all(
        one is other or np.array_equal(one, other) for one, other in pairs
    )
