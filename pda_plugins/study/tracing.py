"""Tracing a fitted model's curves: its lists for the test users, judged at each setting."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import find
from pda_plugins.data.split import Split
from pda_plugins.evaluation.judged import ratio
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.parts.forecast import own_exponent
from pda_plugins.models.rerankers import budgeted
from pda_plugins.models.rerankers.budgets.audience import OverBudget
from pda_plugins.study import steering
from pda_plugins.study.cells import ListRules
from pda_plugins.study.curves import (
    ADJUSTED,
    AT_BUDGET,
    EXPONENT,
    METHODS,
    PRICES,
    Curves,
    Question,
)
from pda_plugins.study.judge import judge
from pda_plugins.study.steering import Steered

_HALVINGS = 6  # of the gap between the two settings on either side of the budget
logger = logging.getLogger(__name__)


def trace(model: Recommender, split: Split, question: Question, rules: ListRules) -> Curves:
    """The curves of a model that was fitted on a split, which has passed `check_split`."""
    tracer = _Tracer(model, split, question, replace(rules, k=(question.k,)))
    rows, recalls = [], []
    for method in _methods(model, split, question):
        curve = tracer.by_prices() if method == PRICES else tracer.by_dial(method)
        for point in [tracer.start, *curve]:
            where = {"step": point.step, "setting": point.setting, "value": point.value}
            rows.append({"method": method} | where | point.figures)
            recalls.append(point.recalls)
    points = pd.DataFrame(rows)
    points["recall_kept"] = ratio(points[question.recall], tracer.start.figures[question.recall])
    return Curves(points, np.column_stack(recalls), tracer.budget)


def _methods(model: Recommender, split: Split, question: Question) -> list[str]:
    methods = list(question.methods or [method for method in METHODS if method != ADJUSTED])
    obstacle = steering.obstacle_to_prices(split, question)
    if obstacle and question.methods is None:
        logger.info("%s The frontier has the other methods.", obstacle)
        methods = [method for method in methods if method != PRICES]
    if own_exponent(model) <= 0:
        methods = [ADJUSTED if method == EXPONENT else method for method in methods]
    return list(dict.fromkeys(methods))


class _Point(NamedTuple):
    step: int
    setting: str
    value: float
    figures: dict[str, float]
    recalls: Array  # of each test user


class _Tracer:
    """Judges one model's lists for the test users, under one setting after the other."""

    def __init__(
        self, model: Recommender, split: Split, question: Question, rules: ListRules
    ) -> None:
        self._model, self._split, self._question, self._rules = model, split, question, rules
        self.start = self._judged(0, Steered("none", math.nan, model))
        self._own = self.start.figures[question.metric]
        if math.isnan(self._own):
            raise InputError(f"{question.metric} is undefined for the lists of {model!r:.60}.")
        self._audience = split.test_users[find(model.log.user_ids, split.test_users) >= 0]
        sizes = (len(self._audience), model.log.n_items)
        self._moderate = steering.moderate_budget(question, self._own, *sizes)
        self.budget = question.budget or self._moderate

    def by_prices(self) -> list[_Point]:
        validation = self._split.validation
        assert validation is not None
        aim = self._moderate if self._is_within(self.start) else self.budget
        settings = steering.priced(
            self._model, validation, self._audience, aim, self._own, self._question.k
        )
        curve = []
        # A budget at the edge can still fail once the users' validation items are hidden.
        with suppress(OverBudget), _without_notes_on_budgets():
            for step, steered in enumerate(settings, 1):
                curve.append(self._judged(step, steered))
        return curve

    def by_dial(self, method: str) -> list[_Point]:
        """The method's fixed settings, and among them one that only just meets the budget."""
        dial = steering.dial(self._model, method)
        curve = [self._judged(step, dial.at(value)) for step, value in enumerate(dial.values, 1)]
        first = next((n for n, point in enumerate(curve) if self._is_within(point)), None)
        if first is None or self._is_within(self.start):
            return curve
        too_gentle, enough = curve[first - 1].value if first else dial.off, curve[first]
        for _ in range(_HALVINGS):
            between = self._judged(AT_BUDGET, dial.at((too_gentle + enough.value) / 2))
            if self._is_within(between):
                enough = between
            else:
                too_gentle = between.value
        if enough.value != curve[first].value:
            curve.insert(first, enough)
        return curve

    def _is_within(self, point: _Point) -> bool:
        return self.budget.is_met_by(point.figures)

    def _judged(self, step: int, steered: Steered) -> _Point:
        result = judge(steered.model, self._split.test, self._rules, self._split.validation)[0]
        figures = {name: result.summary[name] for name in self._question.figures}
        recalls = result.per_user[self._question.recall].to_numpy(np.float32)
        return _Point(step, steered.setting, steered.value, figures, recalls)


@contextmanager
def _without_notes_on_budgets() -> Iterator[None]:
    """Each point would otherwise log that it meets its budget."""
    level = budgeted.logger.level
    budgeted.logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        budgeted.logger.setLevel(level)
