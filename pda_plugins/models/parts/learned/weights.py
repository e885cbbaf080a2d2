"""How the traits add up to the logit of a user and an item.

    log forecast_i = a weighted sum of i's traits and of their products
    interest_ui    = the sum over PAIR_TRAITS of weight_u * trait_ui
    weight_u       = a weighted sum of 1 and u's traits, and 0 for a user with no history

So the forecast is what a stranger is expected to choose, and the interest is how a user differs.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.models.parts.learned.evidence import ITEM_TRAITS, USER_TRAITS, Profiles

# What each part of the interest is called, and its place among the traits of a pair.
TASTE, LATEST = slice(0, 1), slice(1, 2)
VECTORS, NEIGHBOURS, OWN, KINDS = slice(0, 2), slice(2, 4), slice(4, 7), slice(7, 12)
N_PAIR_TRAITS = KINDS.stop
KIND_TRAITS = slice(ITEM_TRAITS.index("recent"), None)  # the item traits that users weigh apart
_MULTIPLIED = np.array(
    [ITEM_TRAITS.index(n) for n in ("count 1/64", "recent", "count", "age", "pause")]
)
_PRODUCTS = _MULTIPLIED[np.array(np.triu_indices(len(_MULTIPLIED)))]
N_FORECAST_TERMS = len(ITEM_TRAITS) + len(_PRODUCTS[0])
_PRODUCT_SCALE = 0.25
_USUAL_LIKENESS = 0.002


@dataclass(frozen=True)
class Weights:
    """`interest` is (1 + USER_TRAITS) x N_PAIR_TRAITS. Model files before format 3 lack `forecast`.

    A range has the lowest, the mean and the highest value of each trait, as the fit met them. Where
    a trait multiplies another it is held to its range, so that no parabola runs away.
    """

    forecast: Array | None
    interest: Array
    item_range: Array
    user_range: Array
    faint_likeness: Array

    @classmethod
    def prior(cls, has_future: bool) -> Self:
        """For a log with too little past to learn from. The fit starts here, too."""
        forecast = np.zeros(N_FORECAST_TERMS, np.float32)
        forecast[ITEM_TRAITS.index("recent" if has_future else "count")] = 1
        interest = np.zeros((1 + len(USER_TRAITS), N_PAIR_TRAITS), np.float32)
        interest[0, VECTORS], interest[0, NEIGHBOURS], interest[0, OWN.start] = 1.5, 0.2, 1
        items, users = (
            np.zeros((3, len(names)), np.float32) for names in (ITEM_TRAITS, USER_TRAITS)
        )
        return cls(forecast, interest, items, users, np.full(2, _USUAL_LIKENESS, np.float32))

    @property
    def is_from_old_file(self) -> bool:
        return self.forecast is None

    def with_habit_weight(self, weight: float | None) -> Self:
        """With a weight that the user gave for how often they had an item, and no other of OWN."""
        if weight is None:
            return self
        interest = self.interest.copy()
        interest[:, OWN], interest[0, OWN.start] = 0, weight
        return replace(self, interest=interest)

    def forecast_terms(self, traits: Array) -> Array:
        """What `forecast` weighs, for item traits in the last axis."""
        held = _held(traits, self.item_range)
        products = held[..., _PRODUCTS[0]] * held[..., _PRODUCTS[1]] * _PRODUCT_SCALE
        return np.concatenate([traits - self.item_range[1], products], axis=-1)

    def log_forecast(self, traits: Array) -> Array:
        parts = np.array_split(traits, len(traits) // 10_000 + 1)
        return np.concatenate([self.forecast_terms(part) @ self.forecast for part in parts])

    def kinds(self, traits: Array) -> Array:
        return _held(traits, self.item_range)[..., KIND_TRAITS]

    def contexts(self, is_known: Array, traits: Array) -> Array:
        """What `interest` weighs. A trait that a history cannot tell counts as the mean."""
        held = np.nan_to_num(_held(traits, self.user_range))
        return np.column_stack([np.ones(len(held), np.float32), held]) * is_known[:, None]

    def of_users(self, profiles: Profiles) -> Array:
        """Users x N_PAIR_TRAITS."""
        return self.contexts(profiles.is_known, profiles.traits) @ self.interest

    def nearness(self, likeness: Array) -> Array:
        return np.log(1 + likeness / self.faint_likeness)

    def state(self) -> dict[str, Any]:
        return {f"weights.{name}": value for name, value in vars(self).items()}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        """Takes its part out of `state`."""
        if "weights.interest" in state:
            return cls(*(state.pop(f"weights.{field.name}") for field in fields(cls)))
        # Before format 3, the interest was the taste and the habit alone.
        old = replace(cls.prior(has_future=True), forecast=None)
        old.interest[0, LATEST], old.interest[0, NEIGHBOURS], old.interest[0, TASTE] = 0, 0, 1
        return old


def _held(traits: Array, limits: Array) -> Array:
    lowest, mean, highest = limits
    return np.clip(traits, lowest, highest) - mean
