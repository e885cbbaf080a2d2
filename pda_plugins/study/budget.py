"""Choosing the most accurate `inference_gamma` that keeps bias within a stated budget."""

import logging
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pda_plugins.data.errors import InputError, unknown_name
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_k
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.evaluation.metric import by_result_name
from pda_plugins.models.contract.choosing import choose
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.refitting import on_own_rows
from pda_plugins.study.cells import Judging
from pda_plugins.study.judge import judge

# All are tried, since bias need not be monotone in the exponent.
_GAMMAS = (0.0, *(float(f"{2 ** (step / 4):.2g}") for step in range(-28, 13)))
_LIMIT = re.compile(r"\s*(\w+)(?:@([1-9]\d*))?\s*([<>])=\s*(-?(?:\d+\.?\d*|\.\d+))\s*")
Model = TypeVar("Model", bound=Recommender)
logger = logging.getLogger(__name__)


class _Limit(NamedTuple):
    name: str
    k: int
    sign: int  # 1 for at least, -1 for at most
    bound: float

    @property
    def metric(self) -> str:
        return f"{self.name}@{self.k}"

    def excess(self, summary: dict[str, float]) -> float:
        """How far a result is beyond the bound; 0 or less if it is within."""
        if self.metric not in summary:
            raise InputError(f"{self.metric} needs validation rows that follow the training rows.")
        return float(np.nan_to_num(self.sign * (self.bound - summary[self.metric]), nan=np.inf))


def check_budget(model: Recommender, budget: str | Sequence[str], k: int) -> list[_Limit]:
    check_k(k)
    if "inference_gamma" not in model.adjustable:
        raise InputError(
            f"A budget sets inference_gamma, which {type(model).__name__} lacks. Use AutoPDA or "
            "PDA, or wrap the model in Adjusted."
        )
    limits = []
    for text in [budget] if isinstance(budget, str) else budget:
        if not (parts := _LIMIT.fullmatch(text)):
            raise InputError(f"Write a budget as in 'Coverage>=0.3' or 'PL@10<=20', not {text!r}.")
        if parts[1] not in by_result_name():
            raise unknown_name("metric", parts[1], by_result_name())
        sign = 1 if parts[3] == ">" else -1
        limits.append(_Limit(parts[1], int(parts[2] or k), sign, float(parts[4])))
    return limits


def within_budget(
    model: Model, validation: Data, budget: str | Sequence[str], k: int = 20
) -> Model:
    """The fitted model with the `inference_gamma` of best Recall@k that meets the budget.

    `budget` is one limit or several, such as "Coverage>=0.3", on the validation users' lists.
    If no exponent meets it, the error says which comes closest. Nothing is retrained.
    """
    limits, rows = check_budget(model, budget, k), read_interactions(validation)
    judging = Judging(tuple(sorted({k, *(limit.k for limit in limits)})))
    results = {
        gamma: judge(model.adjusted(inference_gamma=gamma), rows, judging)[0].summary
        for gamma in _GAMMAS
    }

    def shortfall(gamma: float) -> float:
        return sum(max(one.excess(results[gamma]), 0) / (abs(one.bound) or 1) for one in limits)

    def merit(gamma: float) -> float:
        """Recall within the budget, and below any recall outside it."""
        if shortfall(gamma) > 0:
            return -min(shortfall(gamma), sys.float_info.max)
        return results[gamma][f"Recall@{k}"]

    best = choose(_GAMMAS, merit).candidate
    shown = dict.fromkeys([*(limit.metric for limit in limits), f"Recall@{k}"])
    figures = ", ".join(f"{metric} {results[best][metric]:.4g}" for metric in shown)
    if shortfall(best) > 0:
        raise InputError(
            f"No inference_gamma from 0 to {_GAMMAS[-1]:g} meets the budget on the "
            f"{rows.n_users:,} validation users. The closest is {best:g}, with {figures}."
        )
    logger.info("inference_gamma=%g meets the budget, with %s.", best, figures)
    return model.adjusted(inference_gamma=best)


def fit_within_budget(model: Model, log: Interactions, budget: Sequence[str], k: int) -> Model:
    """A model like this one, fitted on the whole log with the exponent that its end allows."""
    check_budget(model, budget, k)

    def steer(train: Interactions, validation: Interactions) -> dict[str, Any]:
        trial = model.unfitted().fit(train, None if model.tunes_itself else validation)
        steered = within_budget(trial, validation, budget, k)
        return steered.chosen_options() | {"inference_gamma": steered.options.inference_gamma}

    chosen = on_own_rows(model, log, steer)
    if chosen is None:
        raise InputError("There are too few rows to hold some out for the budget.")
    return model.unfitted(**chosen).fit(log)
