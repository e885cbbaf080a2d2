"""Any model, with lists that meet a budget on exposure."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data
from pda_plugins.models.contract.exporting import Export
from pda_plugins.models.contract.options import Options
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.refitting import on_own_rows
from pda_plugins.models.parts.composed import Composed
from pda_plugins.models.parts.wrapper import INNER, Scores, Wrapper
from pda_plugins.models.rerankers.budgets.audience import OverBudget, within
from pda_plugins.models.rerankers.budgets.limits import EXPONENT, Limit
from pda_plugins.models.rerankers.budgets.options import BudgetedOptions
from pda_plugins.popularity.supplied import ItemValues

if TYPE_CHECKING:
    from pda_plugins.engine.topk import Ranking, Request
    from pda_plugins.models.rerankers.budgets.planning import Outcome, Planner
    from pda_plugins.models.rerankers.budgets.serving import Server

logger = logging.getLogger(__name__)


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
    _server: "Server"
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
        theirs = cls(model).model.options  # which refuses what is not one of our recommenders
        shared = {name: getattr(theirs, name) for name in ("seed", "threads", "progress")}
        planners: dict[tuple[int, bool], Planner] = {}
        for budget in budgets:
            budgeted = cls(model, budget=budget, **shared, **options)
            budgeted.options.check_is_set()
            budgeted._planners = planners
            try:
                budgeted.fit(model.log, validation)
            except OverBudget as refusal:
                yield refusal
            else:
                budgeted._planners = None
                yield budgeted

    @property
    def personalised(self) -> bool:  # type: ignore[override]
        """Users with the very same scores get different lists under a budget."""
        return self.options.is_set or self.model.personalised

    @property
    def uses_validation(self) -> bool:  # type: ignore[override]
        return self.options.calibration is None or self.model.uses_validation

    def effective_options(self) -> dict[str, Any]:
        """Without the audience's ids, which a report must not give away."""
        options, users = super().effective_options(), self.options.users
        return options | {"users": None if users is None else len(users)}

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
            if not limit.is_priced and EXPONENT not in self.model.adjustable:
                name = type(self.model).__name__
                raise limit.refusal(f"{name} has none unless you wrap it in Adjusted")

    def _learn_by_trial(self, train: Interactions) -> None:
        """A trial fit without some of the rows gives the calibration and the exponent."""
        from pda_plugins.models.rerankers.budgets.exponents import best_outcome
        from pda_plugins.models.rerankers.budgets.planning import Planner

        def try_out(earlier: Interactions, held_out: Interactions) -> "tuple[Recommender, Outcome]":
            model = self.model.unfitted()
            model.fit(earlier, None if model.tunes_itself else held_out)
            planner = Planner.of(model, self.options, held_out, None)
            return model, best_outcome(planner, planner.first_budget)

        found = on_own_rows(self, self.log, try_out)
        if found is None:
            _refuse_held_out(self.options.limits(), "There are too few rows to hold some out.")
            super().learn(train, None)
            return
        trial, outcome = found
        # What is measured on the lists alone is met later, by the model that will serve them.
        of_rows = [one for one in outcome.readings if one.limit and one.limit.metric.needs_test]
        within(of_rows, "held-out rows")
        if not (self._was_given_fitted or trial.tunes_itself):
            self._interest = Scores(self.model.unfitted(**trial.chosen_options()), 0)
        super().learn(train, None)
        if outcome.model is not trial:
            exponent = {EXPONENT: outcome.model.setting(EXPONENT)}
            self._interest = Scores(self.model.adjusted(**exponent), self.log.n_items)
        self.record.chosen = {"calibration": outcome.plan.weights}

    def _meet_budget(self, held_out: Interactions | None, keeps_exponent: bool = False) -> None:
        from pda_plugins.models.rerankers.budgets.exponents import best_outcome
        from pda_plugins.models.rerankers.budgets.planning import Planner
        from pda_plugins.models.rerankers.budgets.serving import Server

        planner = Planner.of(self.model, self.options, held_out, self.setting("calibration"))
        budget = planner.first_budget
        if self._planners is not None:
            planner = self._planners.setdefault((budget.length, budget.is_about_users), planner)
        outcome = planner.outcome(budget) if keeps_exponent else best_outcome(planner, budget)
        whose = f"the lists of {len(outcome.plan.users):,} users"
        figures = within(outcome.readings, whose)
        if outcome.model is not self.model:
            logger.info("The budget sets %s=%g.", EXPONENT, outcome.model.setting(EXPONENT))
        self._interest = Scores(outcome.model, self.log.n_items)
        self._server = Server(outcome.plan, self.options)
        if self.options.calibration is None and (self.options.is_set or held_out is not None):
            self.record.chosen = {"calibration": outcome.plan.weights}
        if self.options.is_set:
            logger.info("The ranking meets the budget on %s, with %s.", whose, figures)
            note = f"Its budget is for {whose} together. Other lists give other figures."
            self.record.notes = (*self.model.record.notes, note)

    # Changes, after which the budget is met anew

    def take_in(self, growth: Growth) -> None:
        super().take_in(growth)
        self._meet_budget(None)

    def update(self, new_rows: Data) -> Self:
        model = super().update(new_rows)
        if model._server is self._server and model.log.disliked is not self.log.disliked:
            # No row is new, but some are below the lowest rating, and their items are now hidden.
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
        if "budget" in own:
            _refuse_held_out(model.options.limits(), "Give it to within_budget.")
        return model._around(self.model.adjusted(**theirs), keeps_exponent=EXPONENT in theirs)

    def with_forecast(self, forecast: str | ItemValues | None = None, **options: Any) -> Self:
        """The wrapped model with another forecast, under the same budget."""
        if not isinstance(self.model, Composed):
            return super().with_forecast(forecast, **options)
        steered = self.model.with_forecast(forecast, **options)
        return self._around(steered, keeps_exponent=EXPONENT in options)

    def _around(self, inner: Recommender, keeps_exponent: bool) -> Self:
        model = self.shallow_copy()
        model._log, model._interest = inner.log, Scores(inner, inner.log.n_items)
        model._check_options()
        if model._lacks_calibration:
            raise InputError("A first budget needs held-out rows. Give it to within_budget.")
        model._meet_budget(None, keeps_exponent)
        return model

    # Lists

    def rank(self, request: "Request") -> "Ranking":
        return self._server.rank(self.model, request, visitors=self._audience is not None)

    def rank_strangers(self, request: "Request", user_ids: pd.Index) -> "Ranking":
        return self._server.rank_strangers(self.model, request, user_ids)

    def score(self, users: Any, items: Any = None) -> Array:
        codes = self.block_codes(users)[0]
        scores = self._server.scores(self.model, codes, visitors=self._audience is not None)
        return scores if items is None else scores[:, self.item_codes(items)]

    # Leaving the process

    def export(self) -> Export:
        self.check_fitted()
        raise InputError(
            "No dot product gives the lists of a budget. Serve those of recommend, or export the "
            "model without its budget."
        )

    def state(self) -> dict[str, Any]:
        return super().state() | self._server.plan.state()

    def restore(self, state: dict[str, Any]) -> None:
        from pda_plugins.models.rerankers.budgets.plan import Plan
        from pda_plugins.models.rerankers.budgets.serving import Server

        plan = Plan.restored(state, self.options.for_items(self.log.item_ids))
        self._server = Server(plan, self.options)
        super().restore(state)


def _refuse_held_out(limits: list[Limit], remedy: str) -> None:
    for limit in limits:
        if limit.metric.needs_test:
            raise InputError(f"{limit} is measured on held-out rows. {remedy}")
