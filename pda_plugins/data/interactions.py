"""The log that everything else works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows, run_starts, sort_with_order
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import compact, encode, find, id_text, recode


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Rows of user, item and, where known, rating and timestamp. `read_interactions` makes one.

    `users` and `items` hold codes: positions in `user_ids` and `item_ids`, which are sorted and
    list only ids that occur. The training rows of a split also carry what models need to know
    about it: its `stage_edges`, and whether it is one `cut_in_time` (None where unknown).
    """

    users: Array
    items: Array
    user_ids: pd.Index
    item_ids: pd.Index
    ratings: Array | None = None
    timestamps: Array | None = None
    stage_edges: Array | None = None
    cut_in_time: bool | None = None

    @classmethod
    def from_codes(
        cls, users: Array, items: Array, user_ids: Any, item_ids: Any, **other_fields: Any
    ) -> Self:
        """Build a log from another system's numbering, in which user `u` is `user_ids[u]`."""
        user_codes, sorted_users = encode(pd.Index(user_ids, tupleize_cols=False))
        item_codes, sorted_items = encode(pd.Index(item_ids, tupleize_cols=False))
        users, sorted_users = compact(recode(users, user_codes), sorted_users)
        items, sorted_items = compact(recode(items, item_codes), sorted_items)
        return cls(users, items, sorted_users, sorted_items, **other_fields)

    def __len__(self) -> int:
        return len(self.users)

    def __repr__(self) -> str:
        return f"Interactions({len(self):,} rows, {self.n_users:,} users, {self.n_items:,} items)"

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    def to_frame(self) -> pd.DataFrame:
        """The rows as columns user, item, and rating and timestamp where present."""
        columns = {
            "user": self.user_ids.take(self.users),
            "item": self.item_ids.take(self.items),
            "rating": self.ratings,
            "timestamp": self.timestamps,
        }
        return pd.DataFrame({name: data for name, data in columns.items() if data is not None})

    def take(self, rows: Array) -> Self:
        """The rows at these positions, or under this mask."""
        users, user_ids = compact(self.users[rows], self.user_ids)
        items, item_ids = compact(self.items[rows], self.item_ids)
        return replace(
            self,
            users=users,
            items=items,
            user_ids=user_ids,
            item_ids=item_ids,
            ratings=None if self.ratings is None else self.ratings[rows],
            timestamps=None if self.timestamps is None else self.timestamps[rows],
        )

    def times(self, needed_by: str, remedy: str = "") -> Array:
        """The timestamps, or an error that says who needs them."""
        if self.timestamps is None:
            raise InputError(
                f"{needed_by} needs timestamps, and the data has none. Add a 'timestamp' column, "
                f"or name yours with timestamp= (--timestamp). {remedy}".strip()
            )
        return self.timestamps

    def precedes(self, other: "Interactions") -> bool | None:
        """Whether the other log starts no earlier than this one ends; None without timestamps.

        A hundredth of each log's rows may lie on the wrong side, so that strays do not decide.
        """
        if self.timestamps is None or other.timestamps is None:
            return None
        if self.timestamps.max() <= other.timestamps.min():
            return True
        end = np.quantile(self.timestamps, 0.99, method="higher")
        return bool(end <= np.quantile(other.timestamps, 0.01, method="lower"))

    @property
    def pair_keys(self) -> Array:
        """A number for each row's user-item pair, which orders pairs by user, then item."""
        return self.users.astype(np.int64) * self.n_items + self.items

    def has_pairs_of(self, other: "Interactions") -> bool:
        """Whether both logs have the same users and items, row by row."""
        return (
            id_text(self.user_ids).equals(id_text(other.user_ids))
            and id_text(self.item_ids).equals(id_text(other.item_ids))
            and np.array_equal(self.users, other.users)
            and np.array_equal(self.items, other.items)
        )

    def first_rows(self) -> Array:
        """The position of each user-item pair's earliest row, ordered by user, then item."""
        pairs = self.pair_keys
        if (pairs[1:] > pairs[:-1]).all():
            return np.arange(len(self))
        pairs, order = sort_with_order(pairs)
        if (pairs[1:] > pairs[:-1]).all():
            return order
        starts = run_starts(pairs)
        if self.timestamps is not None:
            times = self.timestamps[order]
            sizes = np.diff(starts, append=len(order))
            order[times > np.repeat(np.minimum.reduceat(times, starts), sizes)] = len(order)
        return np.minimum.reduceat(order, starts)

    def last_rows(self) -> Array:
        """The same for each pair's latest row; without timestamps, its last."""
        times = None if self.timestamps is None else -self.timestamps[::-1]
        mirrored = replace(self, users=self.users[::-1], items=self.items[::-1], timestamps=times)
        return len(self) - 1 - mirrored.first_rows()

    def with_latest_ratings(self, first_rows: Array) -> Self:
        """The log in which each pair's first row has the rating of its latest."""
        if self.ratings is None or len(first_rows) == len(self):
            return self
        ratings = self.ratings.copy()
        ratings[first_rows] = self.ratings[self.last_rows()]
        return replace(self, ratings=ratings)

    @property
    def distinct(self) -> Self:
        """Each pair once, at its earliest time and with its latest rating, by user, then item."""
        return self._distinct or self

    @cached_property
    def _distinct(self) -> Self | None:
        # None stands for this log itself: holding it would make a cycle that delays freeing it.
        rows = self.first_rows()
        if np.array_equal(rows, np.arange(len(self))):
            return None
        return self.with_latest_ratings(rows).take(rows)

    @cached_property
    def by_user(self) -> Rows:
        """Each user's distinct items. Entry `n` belongs to row `n` of `distinct`."""
        pairs = self.distinct
        codes = np.arange(self.n_users + 1, dtype=np.int32)
        return Rows(np.searchsorted(pairs.users, codes), pairs.items)

    @cached_property
    def item_counts(self) -> Array:
        """The number of users of each item."""
        return np.bincount(self.distinct.items, minlength=self.n_items)

    def recoded(self, user_ids: pd.Index, item_ids: pd.Index) -> Rows:
        """Each user's distinct items in another numbering, without the pairs that it lacks."""
        pairs = self.distinct
        users = find(user_ids, self.user_ids)[pairs.users]
        return Rows.group(users, find(item_ids, self.item_ids)[pairs.items], len(user_ids))
