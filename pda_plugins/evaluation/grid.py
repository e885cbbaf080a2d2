"""Laying a table of ranked lists out as a users x ranks array."""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, run_starts
from pda_plugins.data.columns import Column
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import encode, find
from pda_plugins.data.layouts import Form
from pda_plugins.data.reading import Table, list_columns, read_lists
from pda_plugins.data.sources import resolve
from pda_plugins.data.values import refuse, to_numbers
from pda_plugins.evaluation.judged import EMPTY, UNKNOWN


class ListGrid:
    """`items[n]` is the list of `user_ids[n]`, as codes of `item_ids`, cut to `k`.

    A list is ordered by its rank column, or else by falling score, or else as its rows stand.
    """

    def __init__(
        self, lists: Table, item_ids: pd.Index, k: int, rank: Column = None, score: Column = None
    ) -> None:
        lists, self.item_ids = resolve(lists), item_ids
        if not isinstance(lists, pd.DataFrame):
            lists, rank, score = read_lists(lists, rank=rank, score=score), None, None
        if not len(lists):
            self.user_ids, self.unknown_ids = pd.Index([]), pd.Index([])
            self.items = np.empty((0, 1), np.int32)
            return
        given = {"user": None, "item": None, "rank": rank, "score": score}
        columns, _ = list_columns(lists, given, Form())
        users, self.user_ids = _encode_runs(columns["user"])
        items = find(item_ids, columns["item"])
        unknown = np.flatnonzero(items < 0)
        strangers = columns["item"].iloc[unknown]
        refuse(strangers.isna().to_numpy(), strangers, "The lists", "is not an id.")
        items[unknown] = UNKNOWN
        self.unknown_ids = pd.Index(strangers.unique())

        starts = run_starts(users)
        key = _sort_key(columns)
        order: Array | slice = slice(None)
        if len(starts) > len(self.user_ids) or not _rises_within(key, starts):
            order = np.lexsort((key, users))
            users, starts = users[order], run_starts(users[order])
            if "rank" in columns and not _rises_within(key[order], starts):
                raise InputError(
                    "The lists give one user the same rank twice. If they hold several models or "
                    "folds, evaluate one at a time."
                )
        self._order, self._users, self._starts, self._k = order, users, starts, k
        self.items = self.laid_out(items, EMPTY)

    def laid_out(self, values: Array, empty: float) -> Array:
        """A value for each row of the table, in the places of `items`."""
        values, users, starts = values[self._order], self._users, self._starts
        lengths = np.diff(starts, append=len(users))
        width = min(self._k, int(lengths.max()))
        grid = np.full((len(starts), width), empty, values.dtype)
        if lengths.min() == lengths.max():
            grid[users[starts]] = values.reshape(len(starts), -1)[:, :width]
        else:
            places = np.arange(len(users)) - np.repeat(starts, lengths)
            kept = places < width
            grid[users[kept], places[kept]] = values[kept]
        return grid

    def of(self, user_ids: pd.Index) -> Array:
        """These users' lists; empty for a user who has none."""
        padded = np.pad(self.items, ((0, 1), (0, 0)), constant_values=EMPTY)
        return padded[find(self.user_ids, user_ids)]


def _encode_runs(column: pd.Series) -> tuple[Array, pd.Index]:
    """Encode a column in which equal values mostly stand together, looking each run up once."""
    try:
        starts = run_starts(column.to_numpy())
    except TypeError:  # pd.NA cannot be compared, and is refused below
        starts = np.arange(len(column))
    heads = column.iloc[starts]
    codes, ids = encode(heads)
    refuse(codes < 0, heads, "The lists", "is not an id.")
    return np.repeat(codes, np.diff(starts, append=len(column))), ids


def _sort_key(columns: dict[str, pd.Series]) -> Array:
    if "rank" in columns:
        ranks = columns["rank"]
        return ranks.to_numpy() if ranks.dtype == np.int64 else to_numbers(ranks, "The lists")
    if "score" in columns:
        return -to_numbers(columns["score"], "The lists")
    return np.arange(len(columns["user"]))


def _rises_within(key: Array, starts: Array) -> bool:
    rises = key[1:] > key[:-1]
    rises[starts[1:] - 1] = True
    return bool(rises.all())
