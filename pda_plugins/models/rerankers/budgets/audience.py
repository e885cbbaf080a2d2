"""The users whom lists are for, and measuring their lists against a budget."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.rerankers.budgets.limits import Bounds, Limit
from pda_plugins.popularity.groups import HEAD_AND_TAIL_CUTS, item_groups
from pda_plugins.popularity.stages import Stages


class Reading(NamedTuple):
    """A figure in words, and by what share it misses its bound: 0 if it is within."""

    text: str
    miss: float
    limit: Limit | None = None  # None for floors and caps


class OverBudget(InputError):
    """The lists that come closest to a budget are outside it."""


def total_miss(readings: list[Reading]) -> float:
    return sum(reading.miss for reading in readings)


def within(readings: list[Reading], measured_on: str) -> str:
    """The figures in words, if they are within the budget."""
    figures = ", ".join(reading.text for reading in readings)
    if total_miss(readings) > 0:
        raise OverBudget(f"The budget cannot be met on {measured_on}. The closest is {figures}.")
    return figures


@dataclass(frozen=True)
class Audience:
    """`users` are rows of `profiles`, and `log` holds the training items and their popularity.

    For metrics of accuracy, `wanted` has their held-out items and `n_wanted` the numbers of those.
    `by_id` puts the users in the evaluator's order, so that a mean has the very same last digit.
    """

    log: Interactions
    users: Array
    profiles: Rows
    repeats: bool = False
    wanted: Rows | None = None
    n_wanted: Array | None = None
    by_id: Array | None = None

    @cached_property
    def _recent_popularity(self) -> Array:
        return Stages.of(self.log).latest_shares

    def popularity(self, limit: Limit) -> Array:
        if limit.is_recent:
            return self._recent_popularity
        return self.log.item_counts / self.log.n_users

    def thirds(self, limit: Limit) -> Array:
        """Whether each item is of the head, the middle or the tail."""
        return item_groups(self.popularity(limit), HEAD_AND_TAIL_CUTS, self.log.item_places)

    def values(self, limit: Limit, lists: Array) -> Array:
        """The figure that `evaluate` will give, or each user's. `lists` has a row for each user."""
        metric = limit.metric
        values = metric.of_codes(
            k=limit.k,
            items=lists[:, : limit.k],
            users=self.users,
            profiles=self.profiles,
            relevant=self.wanted or Rows.empty(len(self.profiles.starts) - 1),
            n_relevant=np.full(len(lists), np.nan) if self.n_wanted is None else self.n_wanted,
            popularity=self.popularity(limit),
            item_places=self.log.item_places,
            repeats=self.repeats,
        )
        if metric.parts:
            return values[metric.result_names(limit.family).index(limit.name) % len(values)]
        return values

    def read(self, limit: Limit, lists: Array) -> Reading:
        values = self.values(limit, lists)
        if values.ndim and self.by_id is not None:
            values = values[self.by_id]
        defined = values[~np.isnan(values)]
        if not defined.size:
            return Reading(f"{limit.name}@{limit.k} undefined", np.inf, limit)
        figure = float(defined.mean())
        miss = limit.sign * (limit.bound - figure) / (abs(limit.bound) or 1)
        return Reading(f"{limit.name}@{limit.k} {figure:.4g}", max(miss, 0), limit)

    def read_all(self, limits: list[Limit], bounds: Bounds, lists: Array) -> list[Reading]:
        readings = [self.read(limit, lists) for limit in limits]
        exposure = exposure_of(lists[:, : bounds.k], len(bounds.floors))
        if bounds.floors.any():
            readings.append(_beyond(bounds.floors - exposure, "below their floor", exposure))
        if np.isfinite(bounds.caps).any():
            readings.append(_beyond(exposure - bounds.caps, "above their cap", exposure))
        return readings


def exposure_of(lists: Array, n_items: int) -> Array:
    """The number of lists that each item stands in."""
    return np.bincount(lists[lists >= 0], minlength=n_items)


def _beyond(gaps: Array, side: str, exposure: Array) -> Reading:
    is_beyond = gaps > 0
    return Reading(
        f"{is_beyond.sum():,} items {side}", gaps[is_beyond].sum() / (exposure.sum() + 1)
    )
