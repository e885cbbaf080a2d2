"""A forecast that learns from the log's own past how popularity rises and fades."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.popularity.stages import Stages

_HALF_LIVES = np.array([1 / 64, 1 / 16, 1 / 4, 1, 4])[:, None]
_PSEUDO_COUNT = 0.2
_CUTOFFS = np.arange(1, 6, 0.25)  # stages before the latest row
_MEMORY = 2.5  # stages in which a backtest's weight halves
_STRICTEST_FILTER = 20  # if even the rarest item has more users, the catalogue is just small
_RIDGE = 1e-3
# Where the past says little, the forecast stays near counts that halve in a quarter of a stage.
_PRIOR = np.eye(2 * len(_HALF_LIVES) + 2)[2]
_MAX_STEPS, _LONGEST_STEP, _SETTLED = 40, 0.4, 1e-4


class _Backtest(NamedTuple):
    """Traits x items at a past moment, and the items' shares of the stage that followed it."""

    traits: Array
    shares: Array
    weight: float


def learned_forecast(stages: Stages) -> Array:
    """A multinomial regression of the next stage's rows on each item's decayed counts and age."""
    order = np.argsort(stages.times, kind="stable")
    times, items, n_items = -stages.ages[order], stages.pairs.items[order], stages.pairs.n_items
    cutoffs = _CUTOFFS[times[0] + 1 <= -_CUTOFFS]
    ends = np.unique([*np.searchsorted(times, 1e-9 - cutoffs, "right"), len(times)])
    # A filter on counts has chosen the items, so at each past moment the same filter must.
    least = min(stages.pairs.item_counts.min(), _STRICTEST_FILTER)
    backtests = []
    for end, (traits, counts) in zip(ends, _traits_at(ends, times, items, n_items), strict=True):
        now, known = times[end - 1], counts >= least
        next_stage = items[end : np.searchsorted(times, now + 1 + 1e-9, "right")]
        later = np.bincount(next_stage, minlength=n_items)[known]
        if later.any():
            backtests.append(_Backtest(traits[:, known], later / later.sum(), 2 ** (now / _MEMORY)))
    logits = _regress(backtests) @ traits
    return np.exp(logits - logits.max())


def _traits_at(
    ends: Array, times: Array, items: Array, n_items: int
) -> Iterator[tuple[Array, Array]]:
    """The items' traits and their counts, from the rows before each of the `ends`."""
    born = np.zeros(n_items)
    np.minimum.at(born, items, times)
    decayed, counts = np.zeros((len(_HALF_LIVES), n_items)), np.zeros(n_items, np.int64)
    start, before = 0, times[0]
    for end in ends:
        now, new = times[end - 1], items[start:end]
        decayed *= np.exp2((before - now) / _HALF_LIVES)
        for row, half_life in zip(decayed, _HALF_LIVES, strict=True):
            row += np.bincount(new, np.exp2((times[start:end] - now) / half_life), n_items)
        counts += np.bincount(new, minlength=n_items)
        age = np.log(np.maximum(now - born, 0) + _HALF_LIVES[0])
        plain = np.vstack([np.log(decayed + _PSEUDO_COUNT), age])
        # The same counts mean something else for a young item than for an old one.
        yield np.vstack([plain, plain * age / 5]).astype(np.float32), counts
        start, before = end, now


def _regress(backtests: list[_Backtest]) -> Array:
    """Newton's method on the backtests' weighted log-likelihood."""
    weights, total = _PRIOR.copy(), sum(backtest.weight for backtest in backtests)
    for _ in range(_MAX_STEPS):
        slope, curvature = _RIDGE * (_PRIOR - weights), _RIDGE * np.eye(len(weights))
        for traits, shares, weight in backtests:
            logits = weights @ traits
            expected = np.exp(logits - logits.max())
            expected /= expected.sum()
            centred = traits - (traits @ expected)[:, None]
            slope += weight / total * (centred @ shares)
            curvature += weight / total * ((centred * expected) @ centred.T)
        step = np.linalg.solve(curvature, slope)
        size = np.abs(step).max()
        weights += step * _LONGEST_STEP / max(size, _LONGEST_STEP)
        if size < _SETTLED:
            break
    return weights
