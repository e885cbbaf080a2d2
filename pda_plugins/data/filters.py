"""Keeping part of a log."""

from typing import Any

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_count
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import ANY_RATING, Data, read_interactions, read_log
from pda_plugins.data.times import Moment, show_moment, to_moment


def k_core(data: Data, min_count: int) -> Interactions:
    """Drop users and items with fewer than `min_count` distinct partners, until none is left."""
    log = read_interactions(data)
    core = core_rows(log, log.first_rows(), min_count)
    return log.take(within(log, core, np.arange(len(log))))


def core_rows(log: Interactions, rows: Array, min_count: int) -> Array:
    """Those of `rows`, which must be distinct pairs, that survive the `min_count` filter."""
    check_count("min_count", min_count)
    while min_count > 1:
        users, items = log.users[rows], log.items[rows]
        keep = (np.bincount(users) >= min_count)[users] & (np.bincount(items) >= min_count)[items]
        if not keep.any():
            raise InputError(
                f"No rows are left once every user and item must have {min_count}. "
                "Lower min_count (--min-count)."
            )
        if keep.all():
            break
        rows = rows[keep]
    return rows


def within(log: Interactions, known: Array, rows: Array) -> Array:
    """Those of `rows` whose user and item both occur in the `known` rows."""
    users, items = np.zeros(log.n_users, bool), np.zeros(log.n_items, bool)
    users[log.users[known]], items[log.items[known]] = True, True
    return rows[users[log.users[rows]] & items[log.items[rows]]]


def keeping_all_ratings(options: dict[str, Any]) -> dict[str, Any]:
    """The reader's options for rows that may be held out, which `min_train_rating` must not thin.

    The zeros of a column of 0 and 1 still go, unless the threshold lets them train.
    """
    threshold = options.get("min_train_rating")
    zeros_train = threshold is not None and threshold <= 0
    return options | {"min_train_rating": ANY_RATING if zeros_train else None}


def read_held_out(data: Data, options: dict[str, Any]) -> Interactions:
    """Test or validation rows, under the training rows' options. They need no times or ratings."""
    if isinstance(data, Interactions):
        return data
    return read_log(data, {}, **keeping_all_ratings(options))[0]


def date_range(data: Data, start: Moment | None = None, end: Moment | None = None) -> Interactions:
    """The rows from `start` up to, but not including, `end`: timestamps or ISO dates (UTC)."""
    log = read_interactions(data)
    times = log.times("A date range")
    low = -np.inf if start is None else to_moment(start, times)
    high = np.inf if end is None else to_moment(end, times)
    keep = (times >= low) & (times < high)
    if not keep.any():
        raise InputError(
            f"No rows lie between {start or 'the start'} and {end or 'the end'}. The log runs from "
            f"{show_moment(times.min())} to {show_moment(times.max())}."
        )
    return log.take(keep)
