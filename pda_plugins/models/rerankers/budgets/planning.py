"""Planning a model's lists under a budget: shortlisting, calibrating and pricing."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import encode, find
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.lookup import among
from pda_plugins.engine.topk import Request
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.validation import Validator, usual_request
from pda_plugins.models.rerankers.budgets.audience import Audience, Reading, total_miss
from pda_plugins.models.rerankers.budgets.calibration import (
    CALIBRATED_USERS,
    Shortlists,
    assumed_weights,
    chances_of,
    fitted_weights,
    weights_by_rank,
)
from pda_plugins.models.rerankers.budgets.limits import EXPONENT, Budget
from pda_plugins.models.rerankers.budgets.market import first_places
from pda_plugins.models.rerankers.budgets.options import BudgetedOptions
from pda_plugins.models.rerankers.budgets.plan import Plan, seats_of
from pda_plugins.models.rerankers.budgets.shortlisting import Shortlister, evenly, scores_by
from pda_plugins.models.rerankers.budgets.solver import solve

_FEW_USERS = 4000


def default_request(model: Recommender, users: Array, options: BudgetedOptions) -> Request:
    """What `recommend` asks for when it is given nothing but these users."""
    request = usual_request(model, users, options.k)
    seen, nothing = request.hidden
    disliked = nothing if model.record.task.repeats else model.audience.disliked_by_user
    return replace(request, hidden=(seen, disliked), tie_seed=options.seed, threads=options.threads)


class Outcome(NamedTuple):
    """The model at its exponent, its plan, and the figures of the plan's lists."""

    model: Recommender
    plan: Plan
    readings: list[Reading]

    @property
    def miss(self) -> float:
        return total_miss(self.readings)


@dataclass(frozen=True)
class Planner:
    """Plans for the users of `request`, and keeps the work that another budget can use again.

    Such a budget must need the same shortlists as the first. Without `given_weights`, the
    scores are calibrated on the `held_out` rows.
    """

    model: Recommender
    request: Request
    first_budget: Budget
    held_out: Validator | None = None
    given_weights: list[float] | None = None
    _at_exponents: dict[float, "Planner"] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        model: Recommender,
        options: BudgetedOptions,
        held_out: Interactions | None,
        weights: list[float] | None,
    ) -> "Planner":
        """For the audience that the options name, as far as the model knows it."""
        users = np.arange(model.log.n_users, dtype=np.int32)
        if options.users is not None:
            known = np.intersect1d(users, find(model.log.user_ids, options.users))
            users = known if len(known) else users  # a trial fit may know none of them
        budget = options.for_items(model.log.item_ids)
        validator = None if held_out is None else Validator(model, held_out)
        return cls(model, default_request(model, users, options), budget, validator, weights)

    def at(self, exponent: float) -> "Planner":
        if exponent not in self._at_exponents:
            model = self.model.adjusted(**{EXPONENT: exponent})
            self._at_exponents[exponent] = replace(self, model=model)
        return self._at_exponents[exponent]

    @property
    def for_few(self) -> "Planner":
        """For a part of a large audience, which gives rough prices quickly."""
        return self if len(self.request.users) <= _FEW_USERS else self._for_a_part

    @cached_property
    def _for_a_part(self) -> "Planner":
        users = self.request.users[evenly(len(self.request.users), _FEW_USERS)]
        request = replace(self.request, users=users)
        return Planner(self.model, request, self.first_budget, None, self._weights)

    def outcome(self, budget: Budget) -> Outcome:
        """The best plan that prices allow, which may miss the budget."""
        if budget.has_prices:
            lists, prices = solve(*self._offers, self._audience, budget)
        else:
            own = self.model.rank(replace(self.request, k=budget.length)).items
            lists, prices = first_places(own, budget.length), []
        weights = (self._weights, weights_by_rank(self._sample[1], self._weights))
        plan = Plan(budget, self.request.users, lists, prices, *weights, self._shortlister)
        on_lists = [limit for limit in budget.limits if not limit.metric.needs_test]
        readings = self._audience.read_all(on_lists, budget.bounds, lists)
        on_rows = [limit for limit in budget.limits if limit.metric.needs_test]
        if on_rows and self.held_out is not None:
            users = self.held_out.request.users
            wanted, sizes = self.held_out.wanted, self.held_out.sizes
            judged = replace(self._audience, users=users, wanted=wanted, n_wanted=sizes, by_id=None)
            their_lists = plan.lists_for(self.model, replace(self.request, users=users))
            readings += [judged.read(limit, their_lists) for limit in on_rows]
        return Outcome(self.model, plan, readings)

    @cached_property
    def _audience(self) -> Audience:
        log = self.model.log
        users, repeats = self.request.users, self.model.record.task.repeats
        by_id = np.argsort(encode(log.user_ids[users])[0])
        return Audience(log, users, log.by_user, repeats, by_id=by_id)

    @cached_property
    def _shortlister(self) -> Shortlister:
        return Shortlister.of(self.model)

    def _shortlists(self, users: Array, seats: Array) -> Shortlists:
        request = replace(self.request, users=users)
        score = scores_by(self.model)
        return self._shortlister.shortlists(score, self.model, request, seats, self.first_budget)

    @cached_property
    def _offers(self) -> tuple[Array, Array]:
        """The audience's shortlisted items, and their chances."""
        users = self.request.users
        shortlists = self._shortlists(users, (np.arange(len(users)) + 0.5) / len(users))
        return shortlists.items, chances_of(shortlists, self._weights)

    @cached_property
    def _sample(self) -> tuple[Array, Shortlists]:
        """Some of the held-out users or, without any, of the audience, and their shortlists."""
        users = (self.request if self.held_out is None else self.held_out.request).users
        users = users[evenly(len(users), CALIBRATED_USERS)]
        return users, self._shortlists(users, seats_of(self.model.log.user_ids[users]))

    def _recalled(self, lists: Array) -> Array:
        """What each entry of the sample's lists adds to its user's recall."""
        assert self.held_out is not None
        sizes = self.held_out.sizes[evenly(len(self.held_out.sizes), CALIBRATED_USERS)]
        hits = among(lists, self._sample[0], self.held_out.wanted, self.request.n_items)
        return hits / sizes[:, None]

    @cached_property
    def _weights(self) -> list[float]:
        if self.given_weights is not None:
            return self.given_weights
        shortlists = self._sample[1]
        if self.held_out is None:
            return assumed_weights(shortlists)
        return fitted_weights(shortlists, self._recalled(shortlists.items))

    @property
    def shortlist_recall(self) -> float:
        return float(self._recalled(self._sample[1].items).sum(axis=1).mean())

    def gains(self, plan: Plan, worth: float) -> Array:
        """Each sampled user's recall on the held-out rows, less what their list costs.

        Prices are in chances that add up to 1 over a shortlist, whose recall is `worth`.
        """
        users, shortlists = self._sample
        audience = replace(self._audience, users=users)
        seats = seats_of(self.model.log.user_ids[users])
        lists = plan.chosen_from(shortlists, self._weights, audience, seats)
        costs, start = np.zeros(len(users)), 0
        for k, of_items, rates, _ in plan.prices:
            costs += np.append(of_items, 0)[lists[:, start:k]].sum(axis=1)
            for rate, limit in zip(rates, plan.budget.limits, strict=True):
                if rate:
                    costs -= rate * limit.sign * np.nan_to_num(audience.values(limit, lists))
            start = k
        return self._recalled(lists).sum(axis=1) - worth * costs
