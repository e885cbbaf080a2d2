"""A budget: limits on metrics, and a floor and a cap for each item."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, examples, unknown_name
from pda_plugins.data.ids import find
from pda_plugins.data.limits import MAX_K
from pda_plugins.models.contract.options import Options
from pda_plugins.popularity.supplied import as_item_values

if TYPE_CHECKING:
    from pda_plugins.evaluation.metric import Metric

AT_LEAST, AT_MOST = 1, -1
# The limits that prices can meet.
_PRICED = {
    AT_LEAST: ("Coverage", "TailCoverage", "Entropy", "APLT", "ARP", "PL"),
    AT_MOST: ("Gini", "UPD", "APLT", "ARP", "PL"),
}
OF_USERS = ("ARP", "PL", "APLT", "UPD")  # means over users; the others describe all lists
_LIMIT = re.compile(r"\s*(\w+)(?:@([1-9]\d*))?\s*([<>])=\s*(-?(?:\d+\.?\d*|\.\d+))\s*")


class Limit(NamedTuple):
    """`name` is that of a result, such as "PL_recent", and `family` that of its metric, "PL"."""

    name: str
    k: int
    sign: int
    bound: float
    family: str
    metric: "Metric"

    def __str__(self) -> str:
        return f"{self.name}@{self.k}{'>=' if self.sign == AT_LEAST else '<='}{self.bound:g}"

    @property
    def is_priced(self) -> bool:
        return self.family in _PRICED[self.sign]

    @property
    def is_recent(self) -> bool:
        return self.metric.also_recent and self.name.endswith("_recent")

    def refusal(self, lacking: str) -> InputError:
        """For a limit that prices cannot meet, where there is no exponent either."""
        return InputError(
            f"Only the exponent inference_gamma can meet {self}, and {lacking}. Prices meet upper "
            f"limits on {', '.join(_PRICED[AT_MOST])}, and lower limits on "
            f"{', '.join(_PRICED[AT_LEAST])}."
        )


def read_limits(budget: str | Sequence[str], k: int) -> list[Limit]:
    """`k` is the list length of a limit that names none."""
    metrics = plugins.registered("metric")
    families = {name: own for own, metric in metrics.items() for name in metric.result_names(own)}
    limits = []
    for text in [budget] if isinstance(budget, str) else budget:
        parts = _LIMIT.fullmatch(text)
        if parts is None:
            raise InputError(f"Write a budget as in 'Coverage>=0.3' or 'PL@10<=20', not {text!r}.")
        name, own_k, relation, bound = parts.groups()
        if name not in families:
            raise unknown_name("metric", name, families)
        sign, family = AT_LEAST if relation == ">" else AT_MOST, families[name]
        limits.append(Limit(name, int(own_k or k), sign, float(bound), family, metrics[family]))
    return limits


class Bounds(NamedTuple):
    """The fewest and the most lists of length `k` that each item may stand in."""

    floors: Array
    caps: Array
    k: int

    @property
    def are_set(self) -> bool:
        return bool(self.floors.any() or np.isfinite(self.caps).any())


class Budget(NamedTuple):
    limits: list[Limit]
    bounds: Bounds

    @property
    def lengths(self) -> set[int]:
        """Of the lists that it speaks of."""
        return {self.bounds.k, *(limit.k for limit in self.limits)}

    @property
    def length(self) -> int:
        return max(self.lengths)

    @property
    def has_prices(self) -> bool:
        return self.bounds.are_set or any(limit.is_priced for limit in self.limits)

    @property
    def is_about_users(self) -> bool:
        return any(limit.family in OF_USERS for limit in self.limits)

    def allowed(self, items: Array) -> Array:
        """Those of the items whose cap is above 0."""
        return items[self.bounds.caps[items] > 0]

    def among(self, items: Array) -> "Budget":
        """The budget for lists of these items alone. The others lose their floors."""
        floors = np.zeros_like(self.bounds.floors)
        floors[items] = self.bounds.floors[items]
        return Budget(self.limits, self.bounds._replace(floors=floors))


class BudgetOptions(Options):
    budget: str | list[str] | None = Field(
        None, description="One limit or several, such as 'Gini<=0.9' or 'PL@10<=20'"
    )
    k: int = Field(20, ge=1, le=MAX_K, description="The list length that the budget is for")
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
        values = given if isinstance(given, Real) else as_item_values(given)
        numbers = values.values() if isinstance(values, dict) else [values]
        if not all(float(number) >= 0 and float(number).is_integer() for number in numbers):
            raise InputError("It counts lists, so give whole numbers of 0 or more.")
        return values

    @property
    def is_set(self) -> bool:
        return bool(self.budget) or self.floor is not None or self.cap is not None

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


def _by_item(given: int | dict[str, float] | None, item_ids: pd.Index, default: float) -> Array:
    if not isinstance(given, dict):
        return np.full(len(item_ids), default if given is None else given, float)
    return np.append(list(given.values()), default)[find(pd.Index(list(given)), item_ids)]
