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
    cuts = _cuts(stages, horizon, task.repeats) if task.has_future else np.empty((0, 2))
    if len(cuts):
        moments, least = moments_in_time(stages, cuts, learn), least_count(stages)
    else:
        moments, least = moment_apart(stages, learn, task, options.seed), 1
    parts: list[Examples] = []
    for evidence, ahead, n_left in moments:
        room = (_MOST_EXAMPLES - sum(len(part.shares) for part in parts)) // n_left
        parts += examples_at(evidence, ahead, prior, least, room, rng, options.threads)
    if not parts:
        return prior, None
    return fit_weights(parts, prior, task.has_future, options.threads)


def moments_in_time(stages: Stages, cuts: Array, learn: Learn) -> Iterator[Moment]:
    """The evidence is learned before the first, and then updated as that of a model in use is."""
    log, first = replace(stages.log, disliked=None), cuts[0, 0]
    times = log.times("A learned ranking")
    evidence = learn(stages.until(log.at(times <= first)))
    later, times = log.at(times > first), times[times > first]
    for n, (cut, end) in enumerate(cuts):
        if n:
            rows = later.at((cuts[n - 1, 0] < times) & (times <= cut))
            growth = append_rows(evidence.stages.log, rows.at(rows.pair_order()))
            evidence = evidence.after(growth, evidence.stages.after(growth), by_stage=True)
        yield Moment(evidence, later.at((cut < times) & (times <= end)), len(cuts) - n)


def _cuts(stages: Stages, horizon_in_stages: float, repeats: bool) -> Array:
    """A row for each moment, earliest first: its time, and the end of the horizon after it."""
    times = np.sort((stages.log if repeats else stages.log.distinct).times("A learned ranking"))
    times = times[times <= stages.period.last]  # strays after it are left out
    n_rows, horizon = len(times), horizon_in_stages * stages.length
    n_moments = int(np.clip(_ROWS_TO_PASS // n_rows, _FEWEST_MOMENTS, _MOST_MOMENTS))
    earliest = int(_LEAST_PAST * n_rows)
    last = min(np.searchsorted(times, times[-1] - horizon, "right"), n_rows - _FEWEST_ROWS_AHEAD)
    last = max(last, earliest)
    spacing = min(horizon, _WIDEST_SPACING * stages.length)
    by_time = np.searchsorted(times, times[last] - n_moments * spacing)
    by_rows = last - max(_LEAST_REACH * n_rows, _WANTED_ROWS)
    first = max(min(by_time, by_rows), earliest)
    cuts = np.unique(times[np.linspace(first, last, n_moments).astype(int) - 1])
    cuts = cuts[cuts < times[-1]]
    n_with_enough = np.searchsorted(times, cuts, "right") + _FEWEST_ROWS_AHEAD
    enough = times[np.minimum(n_with_enough, n_rows) - 1]
    return np.column_stack([cuts, np.clip(cuts + horizon, enough, times[-1])])


def moment_apart(stages: Stages, learn: Learn, task: Task, seed: int) -> Iterator[Moment]:
    """Where no one time parts past and future: a tenth of the rows is ahead of the others.

    These are each user's latest if the rows to predict are too, and otherwise random ones.
    """
    log = stages.log if task.repeats else stages.log.distinct
    draws = np.random.default_rng([seed, 1]).random(len(log))
    is_ahead = draws < _HELD_OUT
    if task.follows_each_user:
        order = np.lexsort((draws, log.times("A learned ranking"), log.users))
        lengths = np.bincount(log.users)
        n_later = np.cumsum(lengths)[log.users[order]] - 1 - np.arange(len(log))
        is_ahead[order] = n_later < (_HELD_OUT * (lengths - 1))[log.users[order]]
    if is_ahead.any() and not is_ahead.all():
        yield Moment(learn(Stages(log.at(~is_ahead), stages.edges)), log.at(is_ahead), 1)
