"""Limits on the spread of exposure, each as the nearest exposure that would meet it.

A rule takes each item's demand, which is the exposure that it would have without the rule's prices,
and gives its target. Both are levels: logarithms, so that rare and popular items move alike.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pda_plugins.data.arrays import Array, padded
from pda_plugins.models.rerankers.budgets.audience import Audience
from pda_plugins.models.rerankers.budgets.limits import Limit
from pda_plugins.popularity.groups import TAIL
from pda_plugins.popularity.inequality import entropy_of, gini_of

Rule = Callable[[Array, Array], Array]  # from demand and present exposure to the target
_HALVINGS = 22


def level_of(exposure: Array | float) -> Array:
    return np.log(exposure + 0.5)


def bounded(floors: Array, caps: Array, demand: Array, exposure: Array) -> Array:
    """What floors add and caps cut is taken from, or given to, all other items alike."""
    lowest, highest = level_of(floors), level_of(caps)
    reach = np.abs(demand).max() + level_of(exposure.max())
    total = np.exp(level_of(exposure)).sum()

    def shifted(share: float) -> Array:
        return np.clip(demand + (2 * share - 1) * reach, lowest, highest)

    return shifted(_least(lambda share: np.exp(shifted(share)).sum() >= total))


def rule_for(limit: Limit, audience: Audience, is_offered: Array) -> Rule:
    """Items that nobody can get are left out of the target, so that it can be reached."""
    is_counted = np.ones(audience.log.n_items, bool)
    if limit.family == "TailCoverage":
        is_counted = audience.thirds(limit) == TAIL
    n_counted = int(is_counted.sum())
    items = np.flatnonzero(padded(is_counted, len(is_offered)) & is_offered)
    if limit.family == "Gini":
        unseen = np.zeros(n_counted - len(items))
        return partial(
            _flattened, items, _pooled, lambda e: gini_of(np.append(unseen, e)) <= limit.bound
        )
    if limit.family == "Entropy":
        return partial(_flattened, items, _tempered, lambda e: entropy_of(e) >= limit.bound)
    needed = np.searchsorted(np.arange(n_counted + 1) / max(n_counted, 1), limit.bound)
    return partial(_covered, items, int(needed))


def _covered(items: Array, needed: int, demand: Array, exposure: Array) -> Array:
    """The items of highest demand get a floor of one list."""
    floors = np.zeros(len(demand))
    by_demand = items[np.argsort(-demand[items], kind="stable")]
    floors[by_demand[: min(needed, exposure.sum())]] = 1
    return np.maximum(demand, level_of(floors))


def _flattened(
    items: Array,
    flatten: Callable[[Array, float], Array],
    is_met: Callable[[Array], bool],
    demand: Array,
    exposure: Array,
) -> Array:
    """The demand, flattened as little as meets the limit. `flatten` takes a strength of 0 to 1."""
    order, total = items[np.argsort(demand[items], kind="stable")], exposure[items].sum()
    rising = demand[order]
    if not total or is_met(_whole_lists(rising, total)):
        return demand
    strength = _least(lambda strength: is_met(_whole_lists(flatten(rising, strength), total)))
    target = demand.copy()
    target[order] = level_of(_whole_lists(flatten(rising, strength), total))
    return target


def _least(is_enough: Callable[[float], bool]) -> float:
    """The least number from 0 to 1 that is enough, or else 1."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if is_enough(middle):
            high = middle
        else:
            low = middle
    return high


def _pooled(rising: Array, strength: float) -> Array:
    """Gini's slope grows with an item's place. Items that it would swap share one level."""
    from scipy.optimize import isotonic_regression

    slopes = np.linspace(0, 4 * (rising[-1] - rising[0]), len(rising))  # enough to pool all
    return isotonic_regression(rising - strength * slopes).x


def _tempered(rising: Array, strength: float) -> Array:
    """Entropy's slope is the level itself."""
    return rising * (1 - strength) ** 2  # squared, since most of the way lies near 0


def _whole_lists(rising: Array, total: int) -> Array:
    """Whole numbers that add up to `total`, with these levels but for a constant."""
    weights = np.exp(rising - rising[-1])
    exposure = np.maximum(weights * (total + len(weights) / 2) / weights.sum() - 0.5, 0)
    so_far = np.cumsum(exposure)
    return np.sort(np.diff(np.rint(so_far * (total / so_far[-1])), prepend=0))
