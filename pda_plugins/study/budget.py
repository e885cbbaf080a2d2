"""Putting a fitted model under a budget on exposure."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data
from pda_plugins.models.contract.recommender import Recommender
from pda_plugins.models.rerankers.budgeted import Budgeted
from pda_plugins.models.rerankers.budgets.audience import OverBudget
from pda_plugins.popularity.supplied import ItemValues


def within_budget(
    model: Recommender,
    validation: Data | None,
    budget: str | Sequence[str] = (),
    k: int = 20,
    users: Any = None,
    *,
    floor: int | ItemValues | None = None,
    cap: int | ItemValues | None = None,
) -> Budgeted:
    """The fitted model with lists of `k` that meet the budget, at the least cost in accuracy.

    `budget` is one limit or several, such as "Gini<=0.9". `floor` and `cap` are the fewest and the
    most lists that an item may stand in: one number for all items, or numbers by item. All hold
    for the lists of `users`, by default all that the model knows. If they cannot be met, the error
    gives the closest figures.

    The `validation` rows calibrate the scores and choose `inference_gamma`, where the model has
    one. Nothing is retrained, unless they are None: then a trial fit holds out rows of its own.
    """
    (result,) = _under_each([budget], model, validation, k=k, users=users, floor=floor, cap=cap)
    if isinstance(result, OverBudget):
        raise result
    return result


def within_budgets(
    model: Recommender,
    validation: Data | None,
    budgets: Iterable[str | Sequence[str]],
    k: int = 20,
    users: Any = None,
) -> Iterator[Budgeted | None]:
    """The same for each budget, ranking and calibrating once. None is for one that is not met."""
    for result in _under_each(budgets, model, validation, k=k, users=users):
        yield None if isinstance(result, OverBudget) else result


def for_judged_users(model: Recommender, rows: Interactions) -> Recommender:
    """In a study, a budget that names no audience is for the users whose lists are judged."""
    if not (isinstance(model, Budgeted) and model.options.is_set and model.options.users is None):
        return model
    known = rows.user_ids[find(model.log.user_ids, rows.user_ids) >= 0]
    return model.adjusted(users=known) if len(known) else model


def _under_each(
    budgets: Iterable[str | Sequence[str]],
    model: Recommender,
    validation: Data | None,
    **options: Any,
) -> Iterator[Budgeted | OverBudget]:
    # The new budget takes the place of an old one, whose scores are only places in a list.
    inner = model.model if isinstance(model, Budgeted) else model
    return Budgeted.for_each(budgets, inner, validation, **options)
