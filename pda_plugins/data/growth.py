"""Appending rows to a log, at a cost that grows with the new rows and with one copy of the old."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows, run_starts
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import append_ids
from pda_plugins.data.interactions import Interactions, Returns, joined_pairs
from pda_plugins.data.limits import check_rows
from pda_plugins.data.times import show_moment, ticks_per_second

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Growth:
    """How the log `before` became `log`, in which every user and item keeps its code.

    `rows` are the new ones, by user, item and time, in the codes of `log`. For each, `places` has
    the position of its pair in `log.by_user.items`, and `is_first` whether the pair is new with it.
    """

    before: Interactions
    log: Interactions
    rows: Interactions
    places: Array
    is_first: Array

    def widened(self, values: Array) -> Array:
        """A copy of one value for each old pair, with 0 in the places of the new pairs."""
        new_places = self.places[self.is_first]
        return np.insert(values, new_places - np.arange(len(new_places)), 0)


def grow(log: Interactions, new_rows: Interactions) -> Growth:
    """Append the rows that the log does not have yet. If they have no ratings, it loses its own."""
    new_rows = new_rows.take(np.arange(len(new_rows)))  # only ids with rows join the catalogue
    if not len(new_rows):
        return append_rows(log, replace(log.at(np.arange(0)), disliked=new_rows.disliked))
    _check_times(log, new_rows)
    check_rows(len(log) + len(new_rows), "The updated log")
    user_codes, user_ids = append_ids(log.user_ids, new_rows.user_ids)
    item_codes, item_ids = append_ids(log.item_ids, new_rows.item_ids)
    rows = Interactions(
        user_codes[new_rows.users],
        item_codes[new_rows.items],
        user_ids,
        item_ids,
        None if log.ratings is None else new_rows.ratings,
        None if log.timestamps is None else new_rows.timestamps,
        disliked=new_rows.disliked,
    )
    return append_rows(log, _without_known_rows(log, rows.at(rows.pair_order())))


def grow_catalogue(log: Interactions, item_ids: pd.Index) -> Growth:
    """Add items that have no rows yet."""
    no_rows = log.at(np.empty(0, np.int64))
    return append_rows(
        log, replace(no_rows, disliked=None, item_ids=append_ids(log.item_ids, item_ids)[1])
    )


def _check_times(log: Interactions, rows: Interactions) -> None:
    if log.timestamps is not None and rows.timestamps is None:
        raise InputError("The model's log has timestamps, and the new rows have none. Add them.")
    if log.timestamps is not None and rows.timestamps is not None:
        old, new = np.median(log.timestamps[:: len(log) // 1000 + 1]), np.median(rows.timestamps)
        if ticks_per_second(old) != ticks_per_second(new) or min(old, new) < 1e6 < 1e8 < max(
            old, new
        ):
            raise InputError(
                f"The new rows have times such as {new:.15g} ({show_moment(new)}), and the model's "
                f"log such as {old:.15g} ({show_moment(old)}). Give both in one unit."
            )


def _without_known_rows(log: Interactions, rows: Interactions) -> Interactions:
    """So that rows which are sent twice, or the whole log with its new end, count once."""
    if log.timestamps is None or rows.timestamps is None:
        return rows
    may_be_known = rows.timestamps <= log.timestamps.max()
    places, is_seen = log.by_user.locate(rows.users[may_be_known], rows.items[may_be_known])
    times = rows.timestamps[may_be_known]
    is_seen[is_seen] = times[is_seen] <= log.last_times[places[is_seen]]
    may_be_known[may_be_known] = is_seen
    if not may_be_known.any():
        return rows
    old = log.at(np.flatnonzero(log.timestamps >= rows.timestamps[may_be_known].min()))
    if rows.ratings is None:
        old = replace(old, ratings=None)
    doubtful = rows.at(np.flatnonzero(may_be_known))
    is_known = may_be_known.copy()
    is_known[may_be_known] = _as_index(doubtful).isin(_as_index(old))
    if is_known.any():
        logger.info("The model knows %s of the rows already.", f"{is_known.sum():,}")
    return rows.at(np.flatnonzero(~is_known))


def _as_index(rows: Interactions) -> pd.MultiIndex:
    columns = (rows.users, rows.items, rows.timestamps, rows.ratings)
    return pd.MultiIndex.from_arrays([column for column in columns if column is not None])


def append_rows(before: Interactions, rows: Interactions) -> Growth:
    """`rows` are in pair order, and have the ids of the grown log."""
    log = replace(
        before,
        users=np.concatenate([before.users, rows.users]),
        items=np.concatenate([before.items, rows.items]),
        user_ids=rows.user_ids,
        item_ids=rows.item_ids,
        ratings=_joined(before.ratings, rows.ratings),
        timestamps=_joined(before.timestamps, rows.timestamps),
        stage_edges=None,
        disliked=joined_pairs(before.disliked, rows.disliked),
    )
    seen = before.by_user.padded(log.n_users)
    old_places, is_seen = seen.locate(rows.users, rows.items)
    opens_pair = np.zeros(len(rows), bool)
    opens_pair[run_starts(rows.pair_keys)] = True
    is_first = opens_pair & ~is_seen
    # A pair moves back by one place for each new pair that is put before it.
    places = old_places + np.cumsum(is_first) - ~is_seen
    growth = Growth(before, log, rows, places, is_first)

    new_items = rows.items[is_first]
    added = np.cumsum(np.bincount(rows.users[is_first], minlength=log.n_users))
    by_user = Rows(
        seen.starts + np.append(0, added), np.insert(seen.items, old_places[is_first], new_items)
    )
    item_counts = np.bincount(new_items, minlength=log.n_items)
    item_counts[: before.n_items] += before.item_counts
    # The log would otherwise work these out by sorting all of its rows.
    known: dict[str, Any] = {"by_user": by_user, "item_counts": item_counts}
    if rows.timestamps is not None:
        known["last_times"], known["returns"] = _pair_times(growth, rows.timestamps, opens_pair)
    vars(log).update(known)
    return growth


def _pair_times(growth: Growth, times: Array, opens_pair: Array) -> tuple[Array, Returns]:
    before, places = growth.before, growth.places
    last_times = growth.widened(
        before.last_times.astype(np.result_type(before.last_times, times), copy=False)
    )
    last_times[places[growth.is_first]] = times[growth.is_first]
    previous = last_times[places]
    previous[~opens_pair] = np.maximum(previous, np.roll(times, 1))[~opens_pair]
    np.maximum.at(last_times, places, times)
    # A row that comes late, after a later one of its pair, adds no user to any stage.
    previous = np.minimum(previous, times)
    again = np.flatnonzero(~growth.is_first)
    old = before.returns
    rows = np.append(old.rows, len(before) + again)
    return last_times, Returns(rows, np.append(old.previous_times, previous[again]))


def _joined(old: Array | None, new: Array | None) -> Array | None:
    return None if old is None or new is None else np.concatenate([old, new])
