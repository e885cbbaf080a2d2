"""Any model, with lists that meet a budget on exposure."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import Growth
from pda_plugins.data.ids import as_ids, find, id_text
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.refitting import on_own_rows
from pda_plugins.models.contract.validation import Validator, usual_request
from pda_plugins.models.parts.composed import Composed
from pda_plugins.models.parts.wrapper import INNER, Scores, Wrapper
from pda_plugins.models.rerankers.budgets.audience import OverBudget, within
from pda_plugins.models.rerankers.budgets.limits import BudgetOptions
from pda_plugins.popularity.supplied import ItemValues

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request
    from pda_plugins.models.rerankers.budgets.plan import Plan
    from pda_plugins.models.rerankers.budgets.planning import Outcome, Planner

_EXPONENT = "inference_gamma"
logger = logging.getLogger(__name__)


class BudgetedOptions(BudgetOptions):
    users: list[str] | None = Field(
        None, description="The audience whose lists the budget holds for; None is all users"
    )
    calibration: list[float] | None = Field(
        None,
        min_length=3,
        max_length=3,
        description="Weights of a score, its log and -log rank; None is fitted on held-out rows",
    )

    @field_validator("users", mode="before")
    @classmethod
    def _as_text(cls, users: Any) -> Any:
        if users is None:
            return None
        ids = id_text(as_ids(users)).unique().tolist()
        if not ids:
            raise InputError("The audience has no users.")
        return ids

    @field_validator("calibration")
    @classmethod
    def _keeps_the_order(cls, weights: list[float] | None) -> Any:
        if weights is not None and min(weights) < 0:
            raise InputError("No weight may be below 0.")
        return weights


class Budgeted(Wrapper):
    """Meets limits on exposure at the least cost in expected hits, by a price for each item.

    The wrapped model's scores are calibrated into chances, and a list has the items of highest
    chance less price. The budget holds for the audience's lists, and is met anew after every
    change. Scores only give the order: the budget's places count down to 1, and all other items
    follow below 1 as the wrapped model ranks them.
    """

    options_class: ClassVar[type[Options]] = BudgetedOptions
    adjustable = ("budget", "k", "floor", "cap", "users")
    tunes_itself = True
    _plan: "Plan"
    _restricted: "tuple[Request, Plan] | None" = None  # the last request that ruled the plan out
    _planners: "dict[tuple[int, bool], Planner] | None" = None  # where budgets share work

    @classmethod
    def for_each(
        cls,
        budgets: Iterable[str | Sequence[str]],
        model: Recommender,
        validation: Data | None,
        **options: Any,
    ) -> Iterator[Self | OverBudget]:
        """The fitted model under each budget, or its refusal. It ranks and calibrates once."""
        shared = {name: getattr(model.options, name) for name in ("seed", "threads", "progress")}
        planners: dict[tuple[int, bool], Planner] = {}
        for budget in budgets:
            budgeted = cls(model, budget=budget, **shared, **options)
            budgeted._planners = planners
            try:
                budgeted.fit(model.log, validation)
            except OverBudget as refusal:
                yield refusal
            else:
                budgeted._planners = None
                yield budgeted

    @property
    def uses_validation(self) -> bool:  # type: ignore[override]
        return self.options.is_set or self.model.uses_validation

    # Meeting the budget

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        self._check_options()  # first, so that a mistake shows before the long part
        if validation is None and self._lacks_calibration:
            self._learn_by_trial(train)
        else:
            super().learn(train, validation)
        self._meet_budget(validation)

    @property
    def _lacks_calibration(self) -> bool:
        return self.options.is_set and self.setting("calibration") is None

    def _check_options(self) -> None:
        options = self.options
        options.check_bounds(self.log.item_ids)
        if options.users is not None:
            self.user_codes(options.users)
        for limit in options.limits():
            if limit.metric.needs_repeats and not self.record.task.repeats:
                raise InputError(f"{limit.name} needs repeats=True.")
            if limit.is_recent:
                self.log.times(limit.name)
            if not limit.is_priced and _EXPONENT not in self.model.adjustable:
                name = type(self.model).__name__
                raise limit.refusal(f"{name} has none unless you wrap it in Adjusted")

    def _learn_by_trial(self, train: Interactions) -> None:
        """A trial fit without some of the rows gives the calibration and the exponent."""

        def try_out(earlier: Interactions, held_out: Interactions) -> "tuple[Recommender, Outcome]":
            model = self.model.unfitted()
            model.fit(earlier, None if model.tunes_itself else held_out)
            planner = self._planner(model, held_out)
            return model, planner.best_outcome(planner.first_budget)

        found = on_own_rows(self, self.log, try_out)
        if found is None:
            super().learn(train, None)
            return
        trial, outcome = found
        # What is measured on the lists alone is met later, by the model that will serve them.
        within([reading for reading in outcome.readings if reading.is_held_out], "held-out rows")
        if not (self._was_given_fitted or trial.tunes_itself):
            self._interest = Scores(self.model.unfitted(**trial.chosen_options()), 0)
        super().learn(train, None)
        if outcome.model is not trial:
            exponent = {_EXPONENT: outcome.model.setting(_EXPONENT)}
            self._interest = Scores(self.model.adjusted(**exponent), self.log.n_items)
        self.record.chosen = {"calibration": outcome.plan.weights}

    def _planner(self, model: Recommender, held_out: Interactions | None) -> "Planner":
        from pda_plugins.models.rerankers.budgets.planning import Planner

        users = np.arange(model.log.n_users, dtype=np.int32)
        if self.options.users is not None:
            known = np.intersect1d(users, find(model.log.user_ids, self.options.users))
            users = known if len(known) else users  # a trial may know none of them
        budget = self.options.for_items(model.log.item_ids)
        validator = None if held_out is None else Validator(model, held_out)
        request = _usual(model, users, self.options)
        return Planner(model, request, budget, validator, self.setting("calibration"))

    def _meet_budget(self, held_out: Interactions | None, keeps_exponent: bool = False) -> None:
        planner = self._planner(self.model, held_out)
        budget = planner.first_budget
        if self._planners is not None:
            planner = self._planners.setdefault((budget.length, budget.is_about_users), planner)
        outcome = planner.outcome(budget) if keeps_exponent else planner.best_outcome(budget)
        whose = f"the lists of {len(outcome.plan.users):,} users"
        figures = within(outcome.readings, whose)
        if outcome.model is not self.model:
            logger.info("The budget sets %s=%g.", _EXPONENT, outcome.model.setting(_EXPONENT))
        self._interest = Scores(outcome.model, self.log.n_items)
        self._plan, self._restricted, self._warned = outcome.plan, None, set[str]()
        if self.options.is_set:
            logger.info("The ranking meets the budget on %s, with %s.", whose, figures)
            if self.options.calibration is None:
                self.record.chosen = {"calibration": outcome.plan.weights}
            note = f"Its budget holds for {whose} ({figures}). Fewer lists give other figures."
            self.record.notes = (*self.model.record.notes, note)

    # Changes, after which the budget is met anew

    def take_in(self, growth: Growth) -> None:
        super().take_in(growth)
        self._meet_budget(None)

    def update(self, new_rows: Data) -> Self:
        model = super().update(new_rows)
        if model._plan is self._plan and model.log is not self.log:  # it has new disliked items
            model._interest = Scores(self.model.update(new_rows), self.log.n_items)
            model._meet_budget(None)
        return model

    def adjusted(self, **options: Any) -> Self:
        """With another budget or audience, or with adjustable options of the wrapped model."""
        if not options:
            return self
        own = {n: v for n, v in options.items() if n in self.options_class.model_fields}
        theirs = {n.removeprefix(INNER): v for n, v in options.items() if n not in own}
        model = super().adjusted(**own)
        return model._around(self.model.adjusted(**theirs), keeps_exponent=_EXPONENT in theirs)

    def with_forecast(self, forecast: str | ItemValues | None = None, **options: Any) -> Self:
        """The wrapped model with another forecast, under the same budget."""
        if not isinstance(self.model, Composed):
            return super().with_forecast(forecast, **options)
        steered = self.model.with_forecast(forecast, **options)
        return self._around(steered, keeps_exponent=_EXPONENT in options)

    def _around(self, inner: Recommender, keeps_exponent: bool) -> Self:
        model = self.shallow_copy()
        model._log, model._interest = inner.log, Scores(inner, inner.log.n_items)
        model._check_options()
        added = set(map(str, model.options.limits())) - set(map(str, self._plan.budget.limits))
        needs_rows = any(str(n) in added and n.metric.needs_test for n in model.options.limits())
        if needs_rows or model._lacks_calibration:
            raise InputError("That budget needs held-out rows. Give it to within_budget.")
        model._meet_budget(None, keeps_exponent)
        return model

    # Lists

    def rank(self, request: "Request") -> "Ranking":
        from pda_plugins.models.rerankers.budgets.serving import ranking_of

        budget = self._plan.budget
        if request.k not in budget.lengths:
            self._warn(f"The budget is for lists of {budget.length}, and others may be outside it.")
        return ranking_of(self._lists(request), request, budget, self.model.rank)

    def _lists(self, request: "Request") -> Array:
        is_planned = (self._plan.rows_of(request.users) >= 0) & (self._audience is None)
        lists = np.empty((len(request.users), self._plan.budget.length), np.int32)
        if is_planned.any():
            plan = self._plan_under(request)
            lists[is_planned] = plan.lists[plan.rows_of(request.users[is_planned])]
        if not is_planned.all():
            self._warn_of_outsiders()
            others = replace(request, users=request.users[~is_planned])
            lists[~is_planned] = self._plan.priced_lists(self.model, others)
        return lists

    def _plan_under(self, request: "Request") -> "Plan":
        """The plan, or a new one if the request rules out some of its lists."""
        from pda_plugins.models.rerankers.budgets.serving import allows, has_same_rules

        plan = self._plan
        if allows(request, plan, _usual(self, plan.users, self.options)):
            return plan
        restricted = self._restricted
        if restricted is None or not has_same_rules(request, restricted[0]):
            planner = replace(self._planner(self.model, None), given_weights=plan.weights)
            budget = plan.budget.among(request.candidates)
            asked = replace(request, users=plan.users)
            outcome = replace(planner, request=asked, first_budget=budget).outcome(budget)
            within(outcome.readings, f"{len(plan.users):,} users' lists without what you exclude")
            restricted = self._restricted = (request, outcome.plan)
        return restricted[1]

    def rank_strangers(self, request: "Request", user_ids: pd.Index) -> "Ranking":
        from pda_plugins.models.rerankers.budgets.serving import ranking_of

        self._warn_of_outsiders()
        lists = self._plan.strangers_lists(self.model, request, user_ids)
        return ranking_of(
            lists, request, self._plan.budget, lambda r: self.model.rank_strangers(r, user_ids)
        )

    def score(self, users: Any, items: Any = None) -> Array:
        from pda_plugins.models.rerankers.budgets.serving import scores_of

        lists = self._lists(_usual(self, self.block_codes(users)[0], self.options))
        scores = scores_of(lists, self.model.score(users), self._plan.budget)
        return scores if items is None else scores[:, self.item_codes(items)]

    def _warn_of_outsiders(self) -> None:
        self._warn(
            "Users outside the audience get lists at its prices, but the budget does not count "
            "them. To count them, add their rows with update, and name them if you set users."
        )

    def _warn(self, message: str) -> None:
        """Once, since a service asks again and again."""
        if self.options.is_set and message not in self._warned:
            self._warned.add(message)
            logger.warning(message)

    # Leaving the process

    def export(self) -> Export:
        self.check_fitted()
        raise InputError(
            "No dot product gives the lists of a budget. Serve those of recommend, or export the "
            "model without its budget."
        )

    def state(self) -> dict[str, Any]:
        return super().state() | self._plan.state()

    def restore(self, state: dict[str, Any]) -> None:
        from pda_plugins.models.rerankers.budgets.plan import Plan

        self._plan = Plan.restored(state, self.options.for_items(self.log.item_ids))
        self._warned = set()
        super().restore(state)


def _usual(model: Recommender, users: Array, options: BudgetedOptions) -> "Request":
    """What `recommend` asks for by default."""
    request = usual_request(model, users, options.k)
    seen, nothing = request.hidden
    disliked: Rows = nothing if model.record.task.repeats else model.audience.disliked_by_user
    return replace(request, hidden=(seen, disliked), tie_seed=options.seed, threads=options.threads)
