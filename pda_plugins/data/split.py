"""A split: its three parts, and the check of one that comes ready-made."""

from dataclasses import replace
from typing import Self

import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import held_apart
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.strays import time_between

UNJUDGED = "held out with a new user or item"


class Split:
    """Training, validation (or None) and test rows.

    A held-out row whose user-item pair is in an earlier part is left out, unless `repeats` is True.
    Parts that share whole rows are refused as a leak, unless `repeats=False` leaves those out too.

    A splitter also fills in `description`, `dropped` (rows by cause) and `rows` (the positions in
    the log of the three parts' rows). One of several folds has its number in `fold`.
    """

    def __init__(
        self, train: Data, validation: Data | None, test: Data, *, repeats: bool | None = None
    ) -> None:
        training, given_test = read_interactions(train), read_interactions(test)
        earlier: dict[str, Interactions | None] = {"training": training}
        n_given, validating = len(given_test), None
        if validation is not None:
            validating = read_interactions(validation)
            n_given += len(validating)
            validating = held_apart("validation", validating, earlier, repeats)
        testing = held_apart("test", given_test, earlier | {"validation": validating}, repeats)
        cut_in_time, horizon = training.precedes(testing), None
        if cut_in_time:
            horizon = time_between(training.times("A cut"), testing.times("A cut"))
        training = replace(training, cut_in_time=cut_in_time, horizon=horizon, repeats=repeats)
        self._hold(training, validating, testing)
        self.dropped["repeated"] = n_given - len(testing) - len(validating or ())

    @classmethod
    def of_checked_parts(
        cls, train: Interactions, validation: Interactions | None, test: Interactions
    ) -> Self:
        """For splitters, whose parts are apart by construction."""
        split = cls.__new__(cls)
        split._hold(train, validation, test)
        return split

    def _hold(
        self, train: Interactions, validation: Interactions | None, test: Interactions
    ) -> None:
        self.train, self.validation, self.test = train, validation, test
        self.description = "given split"
        self.fold: int | None = None
        self.dropped: dict[str, int] = {}
        self.rows: tuple[Array, ...] = ()

    @property
    def test_users(self) -> pd.Index:
        return self.test.user_ids

    @property
    def share_judged(self) -> float:
        """The share of the held-out rows that training knows the user and the item of."""
        n_kept = len(self.test) + len(self.validation or ())
        return n_kept / (n_kept + self.dropped.get(UNJUDGED, 0))

    def __repr__(self) -> str:
        validating = 0 if self.validation is None else self.validation.n_users
        dropped = ", ".join(f"{count:,} {cause}" for cause, count in self.dropped.items() if count)
        text = (
            f"{self.description}: {len(self.train):,} training rows ({self.train.n_users:,} users, "
            f"{self.train.n_items:,} items), {validating:,} validation users, "
            f"{self.test.n_users:,} test users. Dropped rows: {dropped or 'none'}."
        )
        if self.train.cut_in_time and UNJUDGED in self.dropped:
            text += f" It judges {self.share_judged:.0%} of the held-out rows."
        if self.train.repeats:
            text += " Repeats count as hits."
        return text
