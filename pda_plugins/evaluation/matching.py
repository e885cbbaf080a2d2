"""Matching lists with the data: whose lists count, which entries are hits, and what is amiss."""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import append_ids, find
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import pair_places
from pda_plugins.engine import lookup
from pda_plugins.engine.lookup import among
from pda_plugins.evaluation.grid import ListGrid
from pda_plugins.evaluation.judged import EMPTY, UNKNOWN, JudgedLists

_FEW_SEEN = 0.01  # lists with a smaller share of seen items meant to hide them


def shares_pairs(log: Interactions, rows: Interactions) -> bool:
    """Whether any of the rows has a pair of the log. This is quick, as mostly none has."""
    users = find(log.user_ids, rows.user_ids)[rows.users]
    items = find(log.item_ids, rows.item_ids)[rows.items]
    is_known = users >= 0
    return bool(lookup.has_pairs(log.by_user, users[is_known], items[is_known]).any())


def are_for_repeats(grid: ListGrid, train: Interactions, test: Interactions) -> bool:
    """Whether the test rows repeat training pairs, and the lists show users their own items."""
    if not shares_pairs(train, test):
        return False
    users = find(train.user_ids, grid.user_ids)
    items = grid.items[users >= 0]
    seen = among(items, users[users >= 0], train.by_user, len(grid.item_ids))
    return bool(seen.sum() > _FEW_SEEN * np.count_nonzero(items != EMPTY))


class Matching:
    """The test users' lists or, without test rows, all lists, beside those users' rows.

    The grid's items are those of training, and after them those that only the test rows have.
    """

    def __init__(
        self,
        grid: ListGrid,
        train: Interactions,
        validation: Interactions | None,
        test: Interactions | None,
        min_rating: float | None,
        repeats: bool,
    ) -> None:
        self.user_ids = grid.user_ids if test is None else test.user_ids
        listed, n_items = grid.of(self.user_ids), len(grid.item_ids)
        _check_overlap(grid, train, self.user_ids, listed)
        self._train, self._grid, self._listed, self._repeats = train, grid, listed, repeats
        self.items = listed
        if n_items > train.n_items:
            self.items = np.where(listed < train.n_items, listed, UNKNOWN)

        # Judged users that training lacks are numbered after its own, with empty profiles.
        self._users, everyone = append_ids(train.user_ids, self.user_ids)
        self._profiles = train.by_user.padded(len(everyone))
        self._hidden = self._relevant = Rows.empty(len(everyone))
        n_new = len(everyone) - train.n_users
        self._counts = {"users": len(self.user_ids), "users_not_in_training": n_new}
        self._seen = among(listed, self._users, self._profiles, n_items)
        if validation is not None:
            self._hidden = validation.recoded(everyone, train.item_ids)
            self._seen |= among(listed, self._users, self._hidden, n_items)
        self._twice = lookup.repeats(listed, n_items)

        self._n_relevant = np.full(len(self.user_ids), np.nan)
        self._n_repeated = np.zeros(len(self.user_ids))
        self._hits = np.zeros(listed.shape, bool)
        if test is not None:
            self._find_hits(_relevant_rows(test, min_rating), validation, everyone)

    def _find_hits(
        self, relevant: Interactions, validation: Interactions | None, everyone: pd.Index
    ) -> None:
        train, item_ids = self._train, self._grid.item_ids
        wanted = relevant.recoded(everyone, item_ids)
        self._hits = among(self._listed, self._users, wanted, len(item_ids)) & ~self._twice
        is_known = wanted.items < train.n_items
        self._relevant = Rows(
            np.append(0, np.cumsum(is_known))[wanted.starts], wanted.items[is_known]
        )
        rows = find(self.user_ids, relevant.user_ids)
        self._n_relevant[rows] = relevant.by_user.lengths
        if self._repeats:
            pairs = relevant.distinct
            had = pair_places(train, pairs)[1]
            if validation is not None:
                had |= pair_places(validation, pairs)[1]
            self._n_repeated[rows] = np.bincount(pairs.users, had, pairs.n_users)
        self._counts |= {
            "users_without_relevant_items": len(self.user_ids) - relevant.n_users,
            "test_rows_with_unknown_items": int(np.count_nonzero(~is_known)),
        }

    def at(self, k: int, popularity: Array) -> JudgedLists:
        """The lists cut to `k`."""
        return JudgedLists(
            k=k,
            items=np.ascontiguousarray(self.items[:, :k]),
            hits=self._hits[:, :k],
            n_relevant=self._n_relevant,
            popularity=popularity,
            users=self._users,
            profiles=self._profiles,
            hidden=self._hidden,
            relevant=self._relevant,
            seen=self._seen[:, :k],
            n_repeated=self._n_repeated,
            repeats=self._repeats,
            item_places=self._train.item_places,
        )

    def counts(self, lists: JudgedLists) -> dict[str, int]:
        """What is amiss in the longest `lists`, and in the data."""
        return self._counts | {
            "empty_lists": int((lists.lengths == 0).sum()),
            "short_lists": int(((lists.lengths > 0) & (lists.lengths < lists.k)).sum()),
            "seen_items": 0 if self._repeats else int(np.count_nonzero(self._seen)),
            "repeated_items": int(np.count_nonzero(self._twice)),
            "unknown_items": int(np.count_nonzero(self.items == UNKNOWN)),
        }

    def examples(self, kind: str) -> str:
        """Some of the "seen", "repeated" or "unknown" items in the lists."""
        if kind == "unknown" and len(self._grid.unknown_ids):
            return examples(self._grid.unknown_ids)
        entries = {"seen": self._seen, "repeated": self._twice, "unknown": self.items == UNKNOWN}
        return examples(self._grid.item_ids[pd.unique(self._listed[entries[kind]])])


def _relevant_rows(test: Interactions, min_rating: float | None) -> Interactions:
    if min_rating is None:
        return test
    if test.ratings is None:
        raise InputError("min_rating needs test rows with ratings.")
    if not test.ratings.max() >= min_rating:
        raise InputError(f"No test rating reaches {min_rating}; the top is {test.ratings.max():g}.")
    return test.take(test.ratings >= min_rating)


def _check_overlap(grid: ListGrid, train: Interactions, user_ids: pd.Index, items: Array) -> None:
    """Ids that never match are a mix-up, which must not pass as a score of 0."""
    if not len(user_ids):
        raise InputError("There are no lists to evaluate.")
    best = items.max()
    if not len(grid.user_ids) or best >= 0:
        return
    if (items == EMPTY).all():
        raise InputError(
            f"No test user has a list. The lists are for {examples(grid.user_ids)}, and the test "
            f"users are {examples(user_ids)}."
        )
    raise InputError(
        f"No listed item occurs in training. The lists hold {examples(grid.unknown_ids)}, and "
        f"training has {examples(train.item_ids)}."
    )
