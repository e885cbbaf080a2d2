"""Going through a log's own past, with the evidence as it would have stood at each moment."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.growth import append_rows
from pda_plugins.data.interactions import Interactions
from pda_plugins.models.contract.record import Task
from pda_plugins.models.parts.learned.evidence import Evidence
from pda_plugins.models.parts.learned.examples import Examples, examples_at
from pda_plugins.models.parts.learned.regression import fit_weights
from pda_plugins.models.parts.learned.weights import Weights
from pda_plugins.popularity.filtering import least_count
from pda_plugins.popularity.stages import Stages

_MOST_MOMENTS, _FEWEST_MOMENTS = 20, 8
_ROWS_TO_PASS = 40_000_000  # a moment costs a pass over the log, so a large log gets fewer
_LEAST_REACH, _WANTED_ROWS = 0.1, 20_000  # the moments reach back over this share, or these rows
_LEAST_PAST = 0.5  # of the rows come before the first moment
_WIDEST_SPACING = 0.125  # stages
_FEWEST_ROWS_AHEAD = 200  # a horizon with fewer is stretched
_HELD_OUT = 0.1
_MOST_EXAMPLES = 8_000  # users, over all moments

Learn = Callable[[Stages], Evidence]


class Moment(NamedTuple):
    """`n_left` counts this one and those still to come."""

    evidence: Evidence
    ahead: Interactions
    n_left: int


def learn_weights(
    stages: Stages, task: Task, horizon: float, learn: Learn, options: Any
) -> tuple[Weights, dict[str, float] | None]:
    """The weights that explain the past best, and what they rely on. `horizon` is in stages."""
    prior, rng = Weights.prior(task.has_future), np.random.default_rng([options.seed, 2])
    if task.has_future:
        moments = moments_in_time(stages, horizon, learn, task.repeats)
        least = least_count(stages)
    else:
        moments, least = moment_apart(stages, learn, task.repeats, options.seed), 1
    parts: list[Examples] = []
    for evidence, ahead, n_left in moments:
        room = (_MOST_EXAMPLES - sum(len(part.shares) for part in parts)) // n_left
        parts += examples_at(evidence, ahead, prior, least, room, rng, options.threads)
    if not parts:
        return prior, None
    return fit_weights(parts, prior, task.has_future, options.threads)


def moments_in_time(
    stages: Stages, horizon: float, learn: Learn, repeats: bool
) -> Iterator[Moment]:
    """Each with the rows of the `horizon` after it, which is in stages.

    The evidence is learned before the first, and then updated as that of a model in use would be.
    """
    log, end = replace(stages.log, disliked=None), stages.period.last
    all_times = log.times("A learned ranking")
    times = np.sort((log if repeats else stages.log.distinct).times("A learned ranking"))
    times = times[times <= end]  # strays after it are left out
    length = horizon * stages.length
    cuts = _cuts(times, length, stages.length)
    if not len(cuts):
        return
    evidence = learn(stages.until(log.at(all_times <= cuts[0])))
    later = log.at((cuts[0] < all_times) & (all_times <= end))
    later_times = later.times("A learned ranking")
    for n, cut in enumerate(cuts):
        if n:
            rows = later.at((cuts[n - 1] < later_times) & (later_times <= cut))
            growth = append_rows(evidence.stages.log, rows.at(rows.pair_order()))
            evidence = evidence.after(growth, evidence.stages.after(growth), by_stage=True)
        n_with_enough = np.searchsorted(times, cut, "right") + _FEWEST_ROWS_AHEAD
        enough = times[min(n_with_enough, len(times)) - 1]
        ahead = later.at((cut < later_times) & (later_times <= max(cut + length, enough)))
        yield Moment(evidence, ahead, len(cuts) - n)


def _cuts(times: Array, horizon: float, stage: float) -> Array:
    """Rising times of rows, the last of which leaves room for a horizon."""
    n_rows = len(times)
    n_moments = int(np.clip(_ROWS_TO_PASS // n_rows, _FEWEST_MOMENTS, _MOST_MOMENTS))
    earliest = int(_LEAST_PAST * n_rows)
    last = min(np.searchsorted(times, times[-1] - horizon, "right"), n_rows - _FEWEST_ROWS_AHEAD)
    last = max(last, earliest)
    spacing = min(horizon, _WIDEST_SPACING * stage)
    by_time = np.searchsorted(times, times[last] - n_moments * spacing)
    by_rows = last - max(_LEAST_REACH * n_rows, _WANTED_ROWS)
    first = max(min(by_time, by_rows), earliest)
    cuts = np.unique(times[np.linspace(first, last, n_moments).astype(int) - 1])
    return cuts[cuts < times[-1]]


def moment_apart(stages: Stages, learn: Learn, repeats: bool, seed: int) -> Iterator[Moment]:
    """Where time is not what is tested: a random tenth of the rows is ahead of the others."""
    log = stages.log if repeats else stages.log.distinct
    is_ahead = np.random.default_rng([seed, 1]).random(len(log)) < _HELD_OUT
    if is_ahead.any() and not is_ahead.all():
        yield Moment(learn(Stages(log.at(~is_ahead), stages.edges)), log.at(is_ahead), 1)
