"""Matching lists with the data: whose lists count, which entries are hits, and what is amiss."""

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.errors import InputError, examples
from pda_plugins.data.ids import find, id_text
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.lookup import among, repeats
from pda_plugins.evaluation.grid import ListGrid
from pda_plugins.evaluation.judged import EMPTY, UNKNOWN, JudgedLists


class Judge:
    """Judges the test users' lists or, without test rows, all lists."""

    def __init__(
        self,
        grid: ListGrid,
        train: Interactions,
        validation: Interactions | None,
        test: Interactions | None,
        min_rating: float | None,
    ) -> None:
        self.user_ids = grid.user_ids if test is None else test.user_ids
        self.items = grid.of(self.user_ids)
        _check_overlap(grid, train, self.user_ids, self.items)
        self._train, self._unknown_ids = train, grid.unknown_ids

        # Judged users that training lacks are numbered after its own, with empty profiles.
        self._users = find(train.user_ids, self.user_ids)
        new = self._users < 0
        self._users[new] = train.n_users + np.arange(new.sum())
        everyone = train.user_ids
        if new.any():
            everyone = id_text(everyone).append(id_text(self.user_ids[new]))
        starts, own_items = train.by_user
        self._profiles = Rows(np.pad(starts, (0, new.sum()), "edge"), own_items)
        self._hidden = self._relevant = Rows.empty(len(everyone))
        self._n_relevant = np.full(len(self.user_ids), np.nan)
        self._counts = {"users": len(self.user_ids), "users_not_in_training": int(new.sum())}
        if validation is not None:
            self._hidden = validation.recoded(everyone, train.item_ids)
        if test is not None:
            self._read_test(_relevant_rows(test, min_rating), everyone)

        n_items = train.n_items
        self._seen = among(self.items, self._users, self._profiles, n_items)
        if validation is not None:
            self._seen |= among(self.items, self._users, self._hidden, n_items)
        self._repeated = repeats(self.items, n_items)
        self._hits = among(self.items, self._users, self._relevant, n_items)
        self._hits &= ~(self._seen | self._repeated)

    def _read_test(self, relevant: Interactions, everyone: pd.Index) -> None:
        self._relevant = relevant.recoded(everyone, self._train.item_ids)
        self._n_relevant[find(self.user_ids, relevant.user_ids)] = relevant.by_user.lengths
        unknown = find(self._train.item_ids, relevant.item_ids) < 0
        self._counts |= {
            "users_without_relevant_items": len(self.user_ids) - relevant.n_users,
            "test_rows_with_unknown_items": int(relevant.item_counts[unknown].sum()),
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
        )

    def counts(self, lists: JudgedLists) -> dict[str, int]:
        """What is amiss in the longest `lists`, and in the data."""
        return self._counts | {
            "empty_lists": int((lists.lengths == 0).sum()),
            "short_lists": int(((lists.lengths > 0) & (lists.lengths < lists.k)).sum()),
            "seen_items": int(np.count_nonzero(self._seen)),
            "repeated_items": int(np.count_nonzero(self._repeated)),
            "unknown_items": int(np.count_nonzero(self.items == UNKNOWN)),
        }

    def examples(self, kind: str) -> str:
        """Some of the "seen", "repeated" or "unknown" items in the lists."""
        if kind == "unknown":
            return examples(self._unknown_ids)
        codes = pd.unique(self.items[self._seen if kind == "seen" else self._repeated])
        return examples(self._train.item_ids[codes])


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
