"""A budget as its user states it."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import as_ids, find, id_text
from pda_plugins.models.contract.options import Options
from pda_plugins.models.rerankers.budgets.calibration import TRAITS
from pda_plugins.models.rerankers.budgets.limits import LONGEST, Bounds, Budget, Limit, read_limits
from pda_plugins.popularity.supplied import as_item_values


class BudgetOptions(Options):
    budget: str | list[str] | None = Field(
        None, description="One limit or several, such as 'Gini<=0.9' or 'PL@10<=20'"
    )
    k: int = Field(20, ge=1, le=LONGEST, description="The list length that the budget is for")
    floor: int | dict[str, float] | None = Field(
        None, description="The fewest lists for an item: one number, or numbers by item"
    )
    cap: int | dict[str, float] | None = Field(
        None, description="The most lists for an item: one number, or numbers by item"
    )

    @field_validator("budget", mode="before")
    @classmethod
    def _readable(cls, budget: Any) -> Any:
        if budget is None:
            return None
        is_several = pd.api.types.is_list_like(budget)
        texts = [str(text) for text in budget] if is_several else str(budget)
        read_limits(texts, 1)
        return texts

    @field_validator("floor", "cap", mode="before")
    @classmethod
    def _numbers_of_lists(cls, given: Any) -> Any:
        if given is None:
            return None
        values = given if isinstance(given, Real) else as_item_values(given, "count")
        numbers = values.values() if isinstance(values, dict) else [values]
        if not all(float(number) >= 0 and float(number).is_integer() for number in numbers):
            raise InputError("It counts lists, so give whole numbers of 0 or more.")
        return values

    @property
    def is_set(self) -> bool:
        return bool(self.budget) or self.floor is not None or self.cap is not None

    def check_is_set(self) -> None:
        if not self.is_set:
            raise InputError("Give a budget, a floor or a cap.")

    def limits(self) -> list[Limit]:
        return read_limits(self.budget or [], self.k)

    def for_items(self, item_ids: pd.Index) -> Budget:
        """Floors and caps of other items are left out."""
        floors, caps = _by_item(self.floor, item_ids, 0), _by_item(self.cap, item_ids, np.inf)
        return Budget(self.limits(), Bounds(floors, caps, self.k))

    def check_bounds(self, item_ids: pd.Index) -> None:
        for name, given in (("floor", self.floor), ("cap", self.cap)):
            ids = pd.Index(list(given) if isinstance(given, dict) else [])
            unknown = ids[find(item_ids, ids) < 0]
            if len(unknown):
                raise InputError(
                    f"The training data lacks {len(unknown):,} of the items with a {name}: "
                    f"{examples(unknown)}."
                )
        bounds = self.for_items(item_ids).bounds
        crossed = item_ids[bounds.floors > bounds.caps]
        if len(crossed):
            raise InputError(f"The floor is above the cap for the items {examples(crossed)}.")


class BudgetedOptions(BudgetOptions):
    users: list[str] | None = Field(
        None, description="The audience whose lists the budget holds for; None is all users"
    )
    calibration: list[float] | None = Field(
        None,
        min_length=len(TRAITS),
        max_length=len(TRAITS),
        description="The weights that turn scores into chances; None fits them on held-out rows",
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
    def _not_negative(cls, weights: list[float] | None) -> Any:
        if weights is not None and min(weights) < 0:
            raise InputError("No weight may be below 0.")
        return weights


def _by_item(given: int | dict[str, float] | None, item_ids: pd.Index, default: float) -> Array:
    if not isinstance(given, dict):
        return np.full(len(item_ids), default if given is None else given, float)
    return np.append(list(given.values()), default)[find(pd.Index(list(given)), item_ids)]
