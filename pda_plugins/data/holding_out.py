"""Rows for a model to choose its options on, where it is given none."""

from dataclasses import replace

import numpy as np

from pda_plugins.data.interactions import Interactions
from pda_plugins.data.splits import leave_last_out, random_split, time_split
from pda_plugins.data.strays import running_period

_HELD_OUT, _LEAST_HELD_OUT = 0.1, 0.02  # shares of the rows that a model chooses its options on


def hold_out(log: Interactions, seed: int) -> tuple[Interactions, Interactions]:
    """Hold out rows that are like those ahead of the log, to choose options on.

    These are its latest tenth, or less for a short horizon. Where time is not what is tested, they
    are a random tenth.
    """
    repeats = bool(log.repeats)
    if log.timestamps is None or log.cut_in_time is False:
        if repeats and log.timestamps is not None:
            split = leave_last_out(log, seed=seed, validation=False, repeats=True)
        else:
            split = random_split(log, _HELD_OUT, validation_share=0, seed=seed)
        return split.train, split.test
    times = (log if repeats else log.distinct).times("Holding out rows")
    cut, latest_cut = np.quantile(times, [1 - _HELD_OUT, 1 - _LEAST_HELD_OUT])
    if log.horizon is not None:
        cut = np.clip(running_period(times).last - log.horizon, cut, latest_cut)
    split = time_split(log, float(cut), validation_share=0, repeats=repeats)
    return replace(split.train, horizon=log.horizon), split.test
