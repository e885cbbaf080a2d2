"""The log that everything else works on."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows, run_starts, sort_with_order
from pda_plugins.data.errors import InputError
from pda_plugins.data.ids import append_ids, compact, encode, find, id_text, recode


class Returns(NamedTuple):
    """The `rows` that repeat a user-item pair, and for each the time of the pair's row before."""

    rows: Array
    previous_times: Array


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Rows of user, item and, where known, rating and timestamp. `read_interactions` makes one.

    `users` and `items` hold codes: positions in `user_ids` and `item_ids`. These are sorted when a
    log is read. As it grows, new ids come after them, so that no code ever shifts.

    The training rows of a split also tell a model what lies ahead: the split's `stage_edges`,
    whether it is one `cut_in_time`, the `horizon` that its held-out rows span, and whether
    `repeats` count there. Each is None where it is unknown.

    `disliked` has the rows below `min_rating`. They teach nothing, but count as seen.
    """

    users: Array
    items: Array
    user_ids: pd.Index
    item_ids: pd.Index
    ratings: Array | None = None
    timestamps: Array | None = None
    stage_edges: Array | None = None
    cut_in_time: bool | None = None
    horizon: float | None = None
    repeats: bool | None = None
    min_rating: float | None = None
    disliked: "Interactions | None" = None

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

    def at(self, rows: Array) -> Self:
        """The rows at these positions, or under this mask, with the same ids and codes."""
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            ratings=None if self.ratings is None else self.ratings[rows],
            timestamps=None if self.timestamps is None else self.timestamps[rows],
        )

    def take(self, rows: Array) -> Self:
        """The same rows as `at` gives, as a log that lists only the ids that occur in them."""
        taken = self.at(rows)
        users, user_ids = compact(taken.users, self.user_ids)
        items, item_ids = compact(taken.items, self.item_ids)
        return replace(taken, users=users, items=items, user_ids=user_ids, item_ids=item_ids)

    def shallow_copy(self) -> Self:
        """Another object, which shares the arrays and all that has been worked out from them."""
        return copy.copy(self)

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

    def pair_order(self) -> Array:
        """The positions of the rows by user, then item, then time."""
        if not len(self):
            return np.arange(0)
        pairs, order = sort_with_order(self.pair_keys)
        if self.timestamps is not None:
            # Only the rows of repeated pairs are left to sort, which spares most of the cost.
            is_same = pairs[1:] == pairs[:-1]
            repeated = np.flatnonzero(np.append(is_same, False) | np.append(False, is_same))
            rows = order[repeated]
            order[repeated] = rows[np.lexsort((self.timestamps[rows], pairs[repeated]))]
        return order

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
        return self.with_latest_ratings(rows).at(rows)

    @property
    def ordered(self) -> Self:
        """Every row, by user, item and time. Sums over it do not depend on the order of a file."""
        return self._ordered or self

    @cached_property
    def _ordered(self) -> Self | None:
        if len(self.distinct) == len(self):
            return self._distinct
        order = self.pair_order()
        if np.array_equal(order, np.arange(len(self))):
            return None
        ordered = self.at(order)
        vars(ordered).update(_distinct=self._distinct, _ordered=None)
        return ordered

    @cached_property
    def returns(self) -> Returns:
        times = self.times("Counting repeats")
        if len(self.by_user.items) == len(self):
            return Returns(np.empty(0, np.int64), times[:0])
        order = np.arange(len(self)) if self.ordered is self else self.pair_order()
        pairs = self.pair_keys[order]
        later = np.flatnonzero(pairs[1:] == pairs[:-1]) + 1
        return Returns(order[later], times[order[later - 1]])

    @cached_property
    def last_times(self) -> Array:
        """When each user last had each of their items, in the order of `by_user`."""
        ordered = self.ordered
        times = ordered.times("Counting repeats")
        return np.delete(times, ordered.returns.rows - 1) if len(ordered.returns.rows) else times

    @cached_property
    def item_places(self) -> Array:
        """Each item's place in the order of the ids, which differs from its code in a grown log."""
        return encode(self.item_ids)[0]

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

    @cached_property
    def disliked_by_user(self) -> Rows:
        if self.disliked is None:
            return Rows.empty(self.n_users)
        return self.disliked.recoded(self.user_ids, self.item_ids)

    def rated_from(self, min_rating: float, is_liked: Array) -> Self:
        """These rows, with the others as `disliked`."""
        disliked = None if is_liked.all() else replace(self, disliked=None).take(~is_liked)
        all_disliked = joined_pairs(self.disliked, disliked)
        return replace(self.take(is_liked), min_rating=float(min_rating), disliked=all_disliked)

    def recoded(self, user_ids: pd.Index, item_ids: pd.Index) -> Rows:
        """Each user's distinct items in another numbering, without the pairs that it lacks."""
        pairs = self.distinct
        users = find(user_ids, self.user_ids)[pairs.users]
        return Rows.group(users, find(item_ids, self.item_ids)[pairs.items], len(user_ids))


def joined_pairs(first: Interactions | None, second: Interactions | None) -> Interactions | None:
    """The users and items of both logs' rows, without ratings or times."""
    if first is None or second is None:
        return second if first is None else first
    user_codes, user_ids = append_ids(first.user_ids, second.user_ids)
    item_codes, item_ids = append_ids(first.item_ids, second.item_ids)
    users = np.append(first.users, user_codes[second.users])
    items = np.append(first.items, item_codes[second.items])
    return Interactions(users, items, user_ids, item_ids).distinct
