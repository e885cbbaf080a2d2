"""Choosing the most accurate `inference_gamma` that keeps bias within a stated budget."""

import logging
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pda_plugins.data.errors import InputError, unknown_name
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_k
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.evaluation.evaluator import evaluate
from pda_plugins.evaluation.metric import by_result_name
from pda_plugins.models.contract.choosing import choose
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.refitting import on_own_rows
from pda_plugins.study.cells import ListRules
from pda_plugins.study.judge import judge

# All are tried, since bias need not be monotone in the exponent.
_GAMMAS = (0.0, *(float(f"{2 ** (step / 4):.2g}") for step in range(-28, 13)))
_LIMIT = re.compile(r"\s*(\w+)(?:@([1-9]\d*))?\s*([<>])=\s*(-?(?:\d+\.?\d*|\.\d+))\s*")
Results = dict[float, dict[str, float]]  # each exponent's summary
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
    results = _try_exponents(model, rows, limits, k)
    return _steered(model, results, limits, k, f"the {rows.n_users:,} validation users")


def fit_within_budget(model: Model, log: Interactions, budget: Sequence[str], k: int) -> Model:
    """A model like this one, fitted on the whole log, whose lists for all users meet the budget.

    Accuracy, and any limit that needs test rows, are those of a trial fit on held-out rows.
    """
    limits = check_budget(model, budget, k)

    def try_out(train: Interactions, validation: Interactions) -> tuple[dict[str, Any], Results]:
        trial = model.unfitted().fit(train, None if model.tunes_itself else validation)
        return trial.chosen_options(), _try_exponents(trial, validation, limits, k)

    found = on_own_rows(model, log, try_out)
    if found is None:
        raise InputError("There are too few rows to hold some out for the budget.")
    chosen, results = found
    fitted, cutoffs = model.unfitted(**chosen).fit(log), _cutoffs(limits, k)
    # As a cut in time, the log also gives the figures by recent popularity.
    has_times, repeats = log.timestamps is not None, fitted.record.task.repeats
    served_log = replace(fitted.log, cut_in_time=has_times, repeats=repeats)
    for gamma in sorted(results, key=lambda gamma: -results[gamma][f"Recall@{k}"]):
        lists = fitted.adjusted(inference_gamma=gamma).recommend(k=max(cutoffs))
        results[gamma] |= evaluate(lists, served_log, k=cutoffs).summary
        if _shortfall(results[gamma], limits) == 0:
            results = {gamma: results[gamma]}  # the rest are less accurate
            break
    return _steered(fitted, results, limits, k, f"the lists of all {fitted.log.n_users:,} users")


def _cutoffs(limits: list[_Limit], k: int) -> tuple[int, ...]:
    return tuple(sorted({k, *(limit.k for limit in limits)}))


def _try_exponents(model: Recommender, rows: Interactions, limits: list[_Limit], k: int) -> Results:
    judging = ListRules(_cutoffs(limits, k))
    return {
        gamma: judge(model.adjusted(inference_gamma=gamma), rows, judging)[0].summary
        for gamma in _GAMMAS
    }


def _shortfall(summary: dict[str, float], limits: list[_Limit]) -> float:
    return sum(max(limit.excess(summary), 0) / (abs(limit.bound) or 1) for limit in limits)


def _steered(model: Model, results: Results, limits: list[_Limit], k: int, where: str) -> Model:
    def merit(gamma: float) -> float:
        """Recall within the budget, and below any recall outside it."""
        shortfall = _shortfall(results[gamma], limits)
        return -min(shortfall, sys.float_info.max) if shortfall else results[gamma][f"Recall@{k}"]

    best = choose(results, merit).candidate
    figures = ", ".join(f"{limit.metric} {results[best][limit.metric]:.4g}" for limit in limits)
    figures += f", and a held-out Recall@{k} of {results[best][f'Recall@{k}']:.4g}"
    if _shortfall(results[best], limits) > 0:
        raise InputError(
            f"No inference_gamma from 0 to {_GAMMAS[-1]:g} meets the budget on {where}. The "
            f"closest is {best:g}, with {figures}."
        )
    logger.info("inference_gamma=%g meets the budget on %s, with %s.", best, where, figures)
    return model.adjusted(inference_gamma=best)
