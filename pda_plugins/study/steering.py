"""Ways to make a fitted model's lists less biased, each from its gentlest setting to its strongest.

The settings are fixed, or follow from the bias of the model's own lists. No accuracy has a say.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from pda_plugins import plugins
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.split import Split
from pda_plugins.evaluation.metric import by_result_name
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.parts.forecast import own_exponent
from pda_plugins.models.rerankers.budgets.limits import AT_LEAST, AT_MOST, read_limits
from pda_plugins.study.budget import within_budgets
from pda_plugins.study.curves import ADJUSTED, EXPONENT, Budget, Question

# By wrapper: its option, and the values that it takes.
_WRAPPERS = {
    ADJUSTED: ("inference_gamma", (-0.05, -0.1, -0.2, -0.3, -0.45, -0.6, -0.8, -1.1, -1.5)),
    "XQuAD": ("lambda_", (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.0)),
    "PopularityCompensation": ("alpha", (0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 2.0, 4.0, 8.0, 16.0)),
    "CalibratedPopularity": ("lambda_", (0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1.0)),
}
_SHARES_OF_EXPONENT = (0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.1, 0.03, 0.0)
_STEPS_TO_BUDGET = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4)  # 1 is the budget itself


class Steered(NamedTuple):
    setting: str
    value: float
    model: Recommender


class Dial(NamedTuple):
    """An `option` of `model`. At `off` the lists are as they were, and `values` lead away."""

    model: Recommender
    option: str
    off: float
    values: Sequence[float]

    def at(self, value: float) -> Steered:
        value = float(f"{value:.3g}")
        model = self.model.adjusted(**{self.option: value})
        return Steered(f"{self.option}={value:g}", value, model)


def dial(model: Recommender, method: str) -> Dial:
    """Of any method but the prices."""
    if method == EXPONENT:
        own = own_exponent(model)
        return Dial(model, "inference_gamma", own, [share * own for share in _SHARES_OF_EXPONENT])
    option, values = _WRAPPERS[method]
    shared = {name: getattr(model.options, name) for name in ("seed", "threads")}
    wrapper = plugins.lookup("model", method)(model, **shared, **{option: values[0]})
    return Dial(wrapper, option, 0.0, values)


def priced(
    model: Recommender,
    validation: Interactions,
    users: pd.Index,
    budget: Budget,
    start: float,
    k: int,
) -> Iterator[Steered]:
    """Under budgets from near the model's own figure, `start`, to well beyond this one."""
    if budget.bound == start:  # the lists cannot get less biased
        return
    bounds = [
        budget.bound if step == 1 else _rounded(start + step * (budget.bound - start), start)
        for step in _STEPS_TO_BUDGET
    ]
    texts = [str(budget._replace(bound=bound)) for bound in bounds]
    models = within_budgets(model, validation, texts, k=k, users=users)
    for text, bound, fair in zip(texts, bounds, models, strict=True):
        if fair is None:
            return  # nor can the stricter ones be met
        yield Steered(text, bound, fair)


def moderate_budget(question: Question, start: float, n_users: int, n_items: int) -> Budget:
    """One that clearly changes lists whose figure is `start`, and is still worth serving."""
    metric = by_result_name()[question.name]
    n_shown = min(n_users * question.k, n_items)
    if_even = {"Gini": 1 - n_shown / n_items, "Coverage": n_shown / n_items}
    if_even["Entropy"] = math.log(n_shown)
    sign = _usual_sign(question)
    if metric.unbiased is not None:
        step = (metric.unbiased - start) / 4
        sign = AT_LEAST if step > 0 else AT_MOST
    elif question.name in if_even:
        step = (if_even[question.name] - start) / 8
    elif metric.higher_is_better:
        step = abs(1 - start) / 8
    else:
        step = -abs(start) / 5
    return Budget(question.metric, sign, _rounded(start + step, start))


def obstacle_to_prices(split: Split, question: Question) -> str | None:
    """Why that method does not apply, if it does not."""
    if split.validation is None:
        return "Prices need validation rows, and this split has none."
    budget = question.budget or Budget(question.metric, _usual_sign(question), 0)
    if not read_limits(str(budget), question.k)[0].is_priced:
        return f"Prices do not steer {question.budget or question.name}."
    return None


def _usual_sign(question: Question) -> int:
    return AT_LEAST if by_result_name()[question.name].higher_is_better else AT_MOST


def _rounded(bound: float, start: float) -> float:
    """With as few digits as keep the step from `start` to `bound` within a tenth of itself."""
    if bound == start:
        return bound
    return round(bound, -math.floor(math.log10(abs(bound - start) / 5))) + 0.0  # and never -0
