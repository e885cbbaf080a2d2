"""A forecast that learns from the log's own past how popularity rises and fades.

It is a multinomial regression. At several past moments, each item's share of the users who came
within the horizon is explained by its decayed counts and its age at that moment. Times here are in
stages, with the end of the log at 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.popularity.filtering import least_count
from pda_plugins.popularity.stages import Stages, Trend

_HALF_LIVES = np.array([1 / 64, 1 / 16, 1 / 4, 1, 4])
_PSEUDO_COUNT = 0.2
_N_CUTOFFS, _WIDEST_SPACING = 20, 0.25
_MEMORY = 10  # cut-offs after which a backtest's weight has halved
_FEWEST_TARGET_ROWS = 200  # a horizon with fewer is stretched, to a stage at most
_RIDGE = 1e-3
# Where the past says little, the forecast stays near counts that halve in a quarter of a stage.
_PRIOR = np.eye(2 * len(_HALF_LIVES) + 2)[2]
_MAX_STEPS, _LONGEST_STEP, _SETTLED = 40, 0.4, 1e-4
_ROUNDING = 1e-9


class _Backtest(NamedTuple):
    """Traits x items at a past moment, and the items' shares of the horizon that followed it."""

    traits: Array
    shares: Array
    weight: float


class _Timeline(NamedTuple):
    """The rows in order of time. `previous` is that of a pair's row before, or minus infinity."""

    times: Array
    previous: Array
    items: Array


def learned_forecast(stages: Stages, horizon: float) -> Array:
    """Expected popularity over the next `horizon` stages, scaled to a maximum of 1."""
    if horizon not in stages.trends:
        stages.trends[horizon] = Trend(len(stages.log), _regress(list(_backtests(stages, horizon))))
    decayed = np.array([stages.decayed(half_life) for half_life in _HALF_LIVES])
    logits = stages.trends[horizon].weights @ _traits(decayed, stages.ages(stages.births))
    return np.exp(logits - logits.max())


def _traits(decayed: Array, ages: Array) -> Array:
    log_age = np.log(np.maximum(ages, 0) + _HALF_LIVES[0])
    plain = np.vstack([np.log(decayed + _PSEUDO_COUNT), log_age])
    # The same counts mean something else for a young item than for an old one.
    return np.vstack([plain, plain * log_age / 5]).astype(np.float32)


def _backtests(stages: Stages, horizon: float) -> Iterator[_Backtest]:
    timeline, n_items = _in_order_of_time(stages), stages.log.n_items
    times = timeline.times
    # Even under a short horizon, the cut-offs reach back over a tenth of the rows.
    spacing = min(max(horizon, -times[-len(times) // 10] / _N_CUTOFFS), _WIDEST_SPACING)
    cutoffs = -horizon - spacing * np.arange(_N_CUTOFFS)
    cutoffs = cutoffs[cutoffs >= times[0] + 1]
    ends = np.unique(np.searchsorted(times, cutoffs + _ROUNDING, "right"))
    # A filter on counts has chosen the items, so at each past moment the same filter must.
    least = least_count(stages)
    births = -stages.ages(stages.births)
    for end, decayed, counts in _counts_at(ends, timeline, n_items):
        now, known = times[end - 1], counts >= least
        enough = min(times[min(end + _FEWEST_TARGET_ROWS, len(times)) - 1], now + 1)
        ahead = slice(end, np.searchsorted(times, max(now + horizon, enough) + _ROUNDING, "right"))
        visits = timeline.items[ahead][timeline.previous[ahead] <= now]
        later = np.bincount(visits, minlength=n_items)[known]
        if later.any():
            traits = _traits(decayed[:, known], now - births[known])
            yield _Backtest(traits, later / later.sum(), 2 ** ((now + horizon) / spacing / _MEMORY))


def _in_order_of_time(stages: Stages) -> _Timeline:
    previous = np.full(len(stages.log), -np.inf)
    previous[stages.log.returns.rows] = -stages.ages(stages.previous_times)
    order = np.argsort(stages.times, kind="stable")
    return _Timeline(-stages.ages(stages.times[order]), previous[order], stages.log.items[order])


def _counts_at(
    ends: Array, timeline: _Timeline, n_items: int
) -> Iterator[tuple[int, Array, Array]]:
    """For the rows before each of the `ends`: the items' decayed counts, and their users."""
    decayed, counts = np.zeros((len(_HALF_LIVES), n_items)), np.zeros(n_items, np.int64)
    start, before = 0, timeline.times[0]
    for end in ends:
        times, previous, items = (column[start:end] for column in timeline)
        now, is_repeat = times[-1], previous > -np.inf
        for row, half_life in zip(decayed, _HALF_LIVES, strict=True):
            weights = np.exp2((times - now) / half_life)
            weights[is_repeat] -= np.exp2((previous[is_repeat] - now) / half_life)
            row *= np.exp2((before - now) / half_life)
            row += np.bincount(items, weights, n_items)
        counts += np.bincount(items[~is_repeat], minlength=n_items)
        yield end, decayed, counts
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
