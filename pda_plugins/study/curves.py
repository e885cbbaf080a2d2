"""What a frontier is asked for, and the curves that answer it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_known
from pda_plugins.data.limits import check_k
from pda_plugins.evaluation.metric import by_result_name
from pda_plugins.models.rerankers.budgets.limits import AT_LEAST, read_limits

PRICES, EXPONENT, ADJUSTED = "prices", "exponent", "Adjusted"
METHODS = (PRICES, EXPONENT, ADJUSTED, "XQuAD", "PopularityCompensation", "CalibratedPopularity")
AT_BUDGET = -1  # the step of a setting that was searched for, to only just meet the budget


class Budget(NamedTuple):
    """One limit on a figure such as "Gini@20", in plain values that a cell can be stored with."""

    metric: str
    sign: int
    bound: float

    def __str__(self) -> str:
        relation = ">=" if self.sign == AT_LEAST else "<="
        return f"{self.metric}{relation}{np.format_float_positional(self.bound, trim='-')}"

    def is_met_by(self, figures: Any) -> Any:
        """For one point's figures, or for each row of a table of them."""
        return self.sign * figures[self.metric] >= self.sign * self.bound


@dataclass(frozen=True)
class Question:
    """What less of one kind of bias costs. Without `methods`, all that apply are traced."""

    name: str
    k: int
    budget: Budget | None = None
    methods: tuple[str, ...] | None = None

    @classmethod
    def read(cls, text: str, methods: Iterable[str] | None, k: int) -> Self:
        """From a metric, such as "Gini" or "Gini@10", or from a budget, such as "Gini<=0.9"."""
        if not isinstance(text, str):
            raise InputError(f"Name one metric or budget, as in 'Gini' or 'Gini<=0.9', not {text}.")
        budget = None
        if any(sign in text for sign in "<=>"):
            (limit,) = read_limits(text, k)
            name, k = limit.name, limit.k
            budget = Budget(f"{name}@{k}", limit.sign, limit.bound)
        else:
            name, _, cutoff = text.strip().rpartition("@")
            name, k = (name, int(cutoff)) if name and cutoff.isdecimal() else (text.strip(), k)
        check_k(k)
        check_known("metric", [name], by_result_name())
        if by_result_name()[name].needs_test:
            raise InputError(
                f"{name} depends on the test rows, which must not steer the lists. A frontier sets "
                "recall against a bias metric, such as Gini, Coverage or PL."
            )
        return cls(name, k, budget, None if methods is None else _checked_methods(methods))

    @property
    def metric(self) -> str:
        return f"{self.name}@{self.k}"

    @property
    def recall(self) -> str:
        return f"Recall@{self.k}"

    @property
    def figures(self) -> list[str]:
        """Those of each point. No list is called less biased without its Gini and Coverage."""
        names = dict.fromkeys([self.name, "Recall", "NDCG", "Gini", "Coverage"])
        return [f"{name}@{self.k}" for name in names]


def _checked_methods(methods: Iterable[str]) -> tuple[str, ...]:
    names = [methods] if isinstance(methods, str) else list(methods)
    check_known("method", names, METHODS)
    if not names:
        raise InputError(f"Name at least one method, from: {', '.join(METHODS)}.")
    return tuple(method for method in METHODS if method in names)


class Curves(NamedTuple):
    """Of one fitted model. Each method's `points` start at the model as it is.

    A point's `step` numbers its setting alike for every fit. `recalls` has a row for each test
    user and a column for each point. `budget` is the one that was asked about or, without one, a
    moderate one for this model.
    """

    points: pd.DataFrame
    recalls: Array
    budget: Budget

    @property
    def table(self) -> pd.DataFrame:
        """The points as users get them."""
        return self.points.drop(columns="step")

    def first_within(self, method: str, budget: Budget) -> int | None:
        """The method's gentlest point that meets the budget. Accuracy has no say in it."""
        own = self.points[self.points["method"] == method]
        within = own.index[budget.is_met_by(own)]
        return within[0] if len(within) else None
