"""Searching a model's exponent together with the prices."""

from dataclasses import replace

from pda_plugins.models.contract.choosing import choose
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.contract.validation import Validator
from pda_plugins.models.parts.forecast import own_exponent
from pda_plugins.models.rerankers.budgets.limits import EXPONENT, Budget
from pda_plugins.models.rerankers.budgets.planning import Outcome, Planner

_NEARBY = (0.7, 1.4, 0.4, 0.0)  # times the model's own exponent
# For a limit that has no prices all are tried, since bias need not be monotone in the exponent.
_ALL = (0.0, *(float(f"{2 ** (step / 4):.2g}") for step in range(-28, 13)))


def best_outcome(planner: Planner, budget: Budget) -> Outcome:
    """The best plan at the best exponent, or the closest if none meets the budget.

    An exponent that the model's options set changes only if a limit without prices needs that.
    """
    model = planner.model
    if EXPONENT not in model.adjustable:
        return planner.outcome(budget)
    is_open = planner.held_out is not None and getattr(model.options, EXPONENT) is None
    if all(limit.is_priced for limit in budget.limits):
        return _most_gainful(planner, budget) if is_open else planner.outcome(budget)
    first = planner.outcome(budget)
    misses = [reading.limit for reading in first.readings if reading.miss > 0]
    prices_fail = any(limit is None or limit.is_priced for limit in misses)
    return _first_within(planner, first) if (is_open or misses) and not prices_fail else first


def _most_gainful(planner: Planner, budget: Budget) -> Outcome:
    """Other exponents are tried on held-out users, at the prices of the model's own."""
    trial = planner.for_few
    first = trial.outcome(budget.shrunk(len(trial.request.users) / len(planner.request.users)))
    best = planner
    if first.plan.prices and first.miss == 0:
        exponents = [float(f"{own_exponent(planner.model) * factor:.2g}") for factor in _NEARBY]
        planners = [planner, *(planner.at(one) for one in exponents if one <= _ALL[-1])]
        worth = planner.shortlist_recall
        best = choose(planners, lambda one: one.gains(first.plan, worth), cautious=True).candidate
    if best is not planner:
        outcome = best.outcome(budget)
        if outcome.miss == 0:
            return outcome
    return first if trial is planner else planner.outcome(budget)


def _first_within(planner: Planner, closest: Outcome) -> Outcome:
    """The most accurate exponents come first or, without held-out rows, the nearest."""
    own = own_exponent(planner.model)

    def model_at(exponent: float) -> Recommender:
        return planner.model.adjusted(**{EXPONENT: exponent})

    def demerit(exponent: float) -> float:
        if planner.held_out is None:
            return abs(exponent - own)
        return -Validator(model_at(exponent), planner.held_out.rows).recall()

    for exponent in sorted(dict.fromkeys([own, *_ALL]), key=demerit):
        outcome = replace(planner, model=model_at(exponent)).outcome(closest.plan.budget)
        if outcome.miss == 0:
            return outcome
        closest = min(closest, outcome, key=lambda one: one.miss)
    return closest
