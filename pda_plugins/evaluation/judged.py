"""Ranked lists beside the data that they are judged by: all that a metric sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.popularity.groups import HEAD, HEAD_AND_TAIL_CUTS, TAIL, item_groups

EMPTY, UNKNOWN = -1, -2


@dataclass(frozen=True)
class JudgedLists:
    """Arrays with a row per judged user. Items are codes: positions in the training items.

    - `items`: users x k or fewer; EMPTY past the end of a list, UNKNOWN for an item that training
      lacks.
    - `hits`: of the same shape, whether the entry is a relevant test item, which may be one that
      training lacks.
    - `seen`: of the same shape, whether the user had the item before. It is a hit only with
      `repeats`.
    - `n_relevant`: each user's relevant test items; NaN where accuracy is undefined. The user had
      `n_repeated` of them before.
    - `popularity`: per training item.
    - `profiles`, `hidden`, `relevant`: training, validation and relevant test items, of which the
      judged users' rows are `users`.
    - `item_places`: each training item's place in the order of the ids.
    """

    k: int
    items: Array
    hits: Array
    n_relevant: Array
    popularity: Array
    users: Array
    profiles: Rows
    hidden: Rows
    relevant: Rows
    seen: Array
    n_repeated: Array
    repeats: bool
    item_places: Array | None = None

    @classmethod
    def of_codes(
        cls,
        items: Array,
        users: Array,
        profiles: Rows,
        relevant: Rows,
        n_relevant: Array,
        **other_fields: Any,
    ) -> Self:
        """For lists in which no item stands twice. A code past the training items is unknown."""
        from pda_plugins.engine.lookup import among

        n_items = len(other_fields["popularity"])
        items = np.ascontiguousarray(np.where(items < n_items, items, UNKNOWN))
        n_repeated: Array = np.zeros(len(users))
        seen = np.zeros(items.shape, bool)
        if other_fields["repeats"]:
            seen = among(items, users, profiles, n_items)
            owners, wanted = relevant.pairs_of(users)
            n_repeated = np.bincount(owners, profiles.locate(users[owners], wanted)[1], len(users))
        return cls(
            items=items,
            users=users,
            profiles=profiles,
            relevant=relevant,
            n_relevant=n_relevant,
            hits=among(items, users, relevant, n_items),
            hidden=Rows.empty(len(profiles.starts) - 1),
            seen=seen,
            n_repeated=n_repeated,
            **other_fields,
        )

    @cached_property
    def _lists(self) -> Rows:
        known = self.items >= 0
        if known.all():
            return Rows(np.arange(len(known) + 1) * known.shape[1], self.items.ravel())
        return Rows(np.append(0, np.cumsum(known.sum(axis=1))), self.items[known])

    @cached_property
    def lengths(self) -> Array:
        """The length of each list."""
        return np.count_nonzero(self.items != EMPTY, axis=1)

    @cached_property
    def hit_entries(self) -> tuple[Array, Array]:
        """The row and the column of every hit."""
        return np.divmod(np.flatnonzero(self.hits), self.hits.shape[1])

    @cached_property
    def hit_items(self) -> Array:
        """The item of every hit on a training item."""
        items = self.items[self.hit_entries]
        return items[items >= 0]

    @cached_property
    def n_hits(self) -> Array:
        """Each user's hits; NaN where accuracy is undefined."""
        return np.bincount(self.hit_entries[0], minlength=len(self.hits)) + 0 * self.n_relevant

    @cached_property
    def exposure(self) -> Array:
        """The times that each training item is recommended."""
        from pda_plugins.engine.lookup import count_items

        return count_items(self._lists.items, len(self.popularity))

    def list_sum(self, values: Array) -> Array:
        """For each user, the sum of the items' `values` over their list."""
        return _sum(self._lists, np.arange(len(self.items), dtype=np.int32), values)

    def user_sum(self, rows: Rows, values: Array) -> Array:
        """For each user, the sum of the items' `values` over their part of `rows`."""
        return _sum(rows, self.users, values)

    @cached_property
    def profile_lengths(self) -> Array:
        return self.profiles.lengths[self.users]

    @cached_property
    def list_popularity(self) -> Array:
        """Each list's mean popularity, in which an unknown item has 0; NaN for an empty list."""
        return ratio(self.list_sum(self.popularity), self.lengths)

    @cached_property
    def profile_popularity(self) -> Array:
        """The mean popularity of each user's training items; NaN where there are none."""
        return ratio(self.user_sum(self.profiles, self.popularity), self.profile_lengths)

    @cached_property
    def users_by_profile(self) -> Array:
        """The rows of the users who have a profile, from the least popular profile up."""
        order = np.argsort(self.profile_popularity, kind="stable")
        return order[: np.count_nonzero(self.profile_lengths)]

    @cached_property
    def thirds(self) -> Array:
        """Each item's group: HEAD, MIDDLE or TAIL, with 20%, 60% and 20% of all popularity."""
        return item_groups(self.popularity, HEAD_AND_TAIL_CUTS, self.item_places)

    @cached_property
    def list_thirds(self) -> Array:
        """Users x 3: the head, middle and tail items in each list."""
        return self._thirds(self._lists, np.arange(len(self.items), dtype=np.int32))

    @cached_property
    def profile_thirds(self) -> Array:
        """Users x 3: the head, middle and tail items in each profile."""
        return self._thirds(self.profiles, self.users)

    def _thirds(self, rows: Rows, users: Array) -> Array:
        head, tail = (_sum(rows, users, self.thirds == group) for group in (HEAD, TAIL))
        return np.column_stack([head, rows.lengths[users] - head - tail, tail])


def _sum(rows: Rows, users: Array, values: Array) -> Array:
    from pda_plugins.engine.lookup import sum_by_user

    return sum_by_user(rows, users, np.asarray(values, float))


def ratio(numerator: Array | float, denominator: Array | float) -> Array:
    """The quotient, or NaN where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def defined_mean(values: Array) -> float:
    """The mean of the values that are not NaN; NaN if there are none."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan
