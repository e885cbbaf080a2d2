"""A budget: limits on metrics, and a floor and a cap for each item."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_count, unknown_name

if TYPE_CHECKING:
    from pda_plugins.evaluation.metric import Metric

AT_LEAST, AT_MOST = 1, -1
EXPONENT = "inference_gamma"
LONGEST = 10_000  # items in a list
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
            f"Only the exponent {EXPONENT} can meet {self}, and {lacking}. Prices meet upper "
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
        check_count(f"The k of {name}", int(own_k or k), most=LONGEST)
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

    def shrunk(self, share: float) -> "Budget":
        """The budget for this share of the audience."""
        floors, caps, k = self.bounds
        return Budget(self.limits, Bounds(np.floor(floors * share), np.ceil(caps * share), k))

    def among(self, items: Array) -> "Budget":
        """The budget for lists of these items alone. The others lose their floors."""
        floors = np.zeros_like(self.bounds.floors)
        floors[items] = self.bounds.floors[items]
        return Budget(self.limits, self.bounds._replace(floors=floors))
