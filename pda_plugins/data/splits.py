"""Splitting a log into training, validation and test rows.

Every splitter first keeps each user-item pair's earliest row. It then filters the training rows to
`min_count`, and drops the held-out rows of users and items that training lacks. A pair gets its
latest rating, except in a cut in time, where that could come from the future.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_choice, check_count, check_share
from pda_plugins.data.filters import core_rows, within
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import without_seen_pairs
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.strays import running_period
from pda_plugins.data.timeline import DEFAULT_STAGES, cut_stages, is_lopsided, stage_of
from pda_plugins.data.times import Moment, show_moment, to_moment

_HELD_OUT = 0.1


class Split:
    """Training, validation (or None) and test rows.

    A held-out row whose user-item pair is in an earlier part is left out, as no list may show it.
    Parts that share whole rows are refused as a leak, unless `overlap` is "drop".

    A splitter also fills in `description`, `dropped` (rows by cause) and `rows` (the positions in
    the log of the three parts' rows). One of several folds has its number in `fold`.
    """

    def __init__(
        self, train: Data, validation: Data | None, test: Data, *, overlap: str = "error"
    ) -> None:
        training, given_test = read_interactions(train), read_interactions(test)
        earlier: dict[str, Interactions | None] = {"training": training}
        n_given, validating = len(given_test), None
        if validation is not None:
            validating = read_interactions(validation)
            n_given += len(validating)
            validating = without_seen_pairs("validation", validating, earlier, overlap)
        testing = without_seen_pairs(
            "test", given_test, earlier | {"validation": validating}, overlap
        )
        training = replace(training, cut_in_time=training.precedes(testing))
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

    def __repr__(self) -> str:
        validating = 0 if self.validation is None else self.validation.n_users
        dropped = ", ".join(f"{count:,} {cause}" for cause, count in self.dropped.items() if count)
        return (
            f"{self.description}: {len(self.train):,} training rows ({self.train.n_users:,} users, "
            f"{self.train.n_items:,} items), {validating:,} validation users, "
            f"{self.test.n_users:,} test users. Dropped rows: {dropped or 'none'}."
        )


def stage_split(
    data: Data,
    n_stages: int = DEFAULT_STAGES,
    min_count: int = 1,
    seed: int = 0,
    *,
    validation_share: float = 0.3,
    stage_by: str = "time",
    filter_on: str = "train",
) -> Split:
    """Hold out the last of `n_stages` equal spans of time, as Zhang et al. (2021) do.

    `validation_share` of its users validate and the others test. `stage_by="size"` cuts stages of
    equal size. `filter_on="all"` filters before it cuts, as the paper does; this leaks, because an
    item can then survive by its future rows alone.
    """
    check_count("n_stages", n_stages, least=2)
    check_choice("filter_on", filter_on, ("train", "all"))
    log = read_interactions(data)
    times, by_pair = log.times("The stage split", "Or split at random."), log.first_rows()
    rows = _in_log_order(by_pair, log)
    dropped = {"repeated": len(log) - len(rows)}
    if filter_on == "all":
        core = core_rows(log, rows, min_count)
        dropped["below min_count"], rows, min_count = len(rows) - len(core), core, 1
    times = times[rows]
    edges = cut_stages(times, n_stages, stage_by)
    n_stages = len(edges) - 1
    description = f"{n_stages} stages of equal {stage_by}"
    if filter_on == "all":
        description += ", filtered on all rows (which leaks)"
    stages = stage_of(times, edges)
    sizes = np.bincount(stages, minlength=n_stages)
    if is_lopsided(sizes) or (stage_by == "time" and running_period(times).is_stretched_by(times)):
        listing = "".join(
            f"\n  from {show_moment(edge)}: {size:,}"
            for edge, size in zip(edges[:-1], sizes, strict=True)
        )
        raise InputError(
            "Some stages are almost empty, as a few stray timestamps can leave them. "
            f"Rows per stage:{listing}\nKeep a date range with date_range (--start, --end), "
            "or cut stages of equal size with stage_by='size' (--stage-by size)."
        )
    last = stages == n_stages - 1
    parts = _by_user(log, rows[~last], rows[last], min_count, validation_share, seed, dropped)
    parts = _in_order_of(by_pair, parts, log)
    return _assemble(log, parts, description, dropped, cut_in_time=True, edges=edges[:-1])


def time_split(
    data: Data, at: Moment, min_count: int = 1, seed: int = 0, *, validation_share: float = 0.3
) -> Split:
    """Hold out the rows from `at` on. `validation_share` of their users validate."""
    log = read_interactions(data)
    times, by_pair = log.times("A split in time"), log.first_rows()
    rows, cut = _in_log_order(by_pair, log), to_moment(at, times)
    later = times[rows] >= cut
    if later.all() or not later.any():
        raise InputError(
            f"A cut at {at} leaves one side empty. The log runs from "
            f"{show_moment(times.min())} to {show_moment(times.max())}."
        )
    dropped = {"repeated": len(log) - len(rows)}
    parts = _by_user(log, rows[~later], rows[later], min_count, validation_share, seed, dropped)
    parts = _in_order_of(by_pair, parts, log)
    return _assemble(log, parts, f"cut at {show_moment(cut)}", dropped, cut_in_time=True)


def random_split(
    data: Data,
    test_share: float = 0.2,
    validation_share: float = 0.1,
    min_count: int = 1,
    seed: int = 0,
) -> Split:
    """Hold out these shares of the user-item pairs, drawn at random."""
    check_share("test_share", test_share)
    check_share("validation_share", validation_share)
    check_share("test_share + validation_share", test_share + validation_share)
    log = read_interactions(data)
    rows = log.first_rows()
    place = (_rng(seed).permutation(len(rows)) + 0.5) / len(rows)
    part = np.searchsorted([test_share, test_share + validation_share], place)
    return _by_row(log, rows, part, min_count, "random split")


def leave_last_out(
    data: Data, min_count: int = 1, seed: int = 0, *, validation: bool = True
) -> Split:
    """Test on each user's last item and validate on the one before, keeping one to train on.

    The seed orders a user's rows that share a timestamp.
    """
    log = read_interactions(data)
    times, rows = log.times("Leaving the last item out"), log.first_rows()
    users = log.users[rows]
    starts = log.by_user.starts
    latest_first = np.lexsort((_rng(seed).random(len(rows)), -times[rows], users))
    part = np.empty(len(rows), int)
    part[latest_first] = np.arange(len(rows)) - starts[users]
    held_out = part < np.minimum(1 + validation, np.diff(starts)[users] - 1)
    return _by_row(log, rows, np.where(held_out, part, 2), min_count, "last item left out")


def hold_out(log: Interactions, seed: int) -> tuple[Interactions, Interactions]:
    """Hold out the log's latest tenth, or a random tenth where time is not what is tested."""
    times = log.distinct.timestamps
    if times is None or log.cut_in_time is False:
        split = random_split(log, _HELD_OUT, validation_share=0, seed=seed)
    else:
        split = time_split(log, float(np.quantile(times, 1 - _HELD_OUT)), validation_share=0)
    return split.train, split.test


def _rng(seed: int) -> np.random.Generator:
    check_count("seed", seed, least=0)
    return np.random.default_rng(seed)


def _in_log_order(rows: Array, log: Interactions) -> Array:
    """In this order, looking rows up walks through memory and does not jump about in it."""
    return np.arange(len(log)) if len(rows) == len(log) else np.sort(rows)


def _in_order_of(rows: Array, parts: list[Array], log: Interactions) -> list[Array]:
    numbers = np.zeros(len(log), np.uint8)
    for number, part in enumerate(parts, 1):
        numbers[part] = number
    numbers = numbers[rows]
    return [rows[numbers == number] for number in range(1, len(parts) + 1)]


def _filter(
    log: Interactions, train: Array, held_out: list[Array], min_count: int, dropped: dict[str, int]
) -> list[Array]:
    core = core_rows(log, train, min_count)
    kept = [within(log, core, rows) for rows in held_out]
    dropped["below min_count"] = dropped.get("below min_count", 0) + len(train) - len(core)
    dropped["held out with a new user or item"] = sum(map(len, held_out)) - sum(map(len, kept))
    return [core, *kept]


def _by_user(
    log: Interactions,
    train: Array,
    later: Array,
    min_count: int,
    validation_share: float,
    seed: int,
    dropped: dict[str, int],
) -> list[Array]:
    """Give each held-out user to validation or to test."""
    check_share("validation_share", validation_share)
    train, later = _filter(log, train, [later], min_count, dropped)
    # Shuffling the training users keeps a user's side all but independent of the held-out rows.
    shuffled = _rng(seed).permutation(np.flatnonzero(np.bincount(log.users[train])))
    held_out = shuffled[np.isin(shuffled, log.users[later])]
    n_validating = min(round(validation_share * len(held_out)), len(held_out) - 1)
    validates = np.isin(log.users[later], held_out[:n_validating])
    return [train, later[validates], later[~validates]]


def _by_row(log: Interactions, rows: Array, part: Array, min_count: int, description: str) -> Split:
    """Split by `part`: 0 for test, 1 for validation, 2 for training."""
    dropped = {"repeated": len(log) - len(rows)}
    parts = _filter(log, rows[part == 2], [rows[part == 1], rows[part == 0]], min_count, dropped)
    return _assemble(log.with_latest_ratings(rows), parts, description, dropped, cut_in_time=False)


def _assemble(
    log: Interactions,
    parts: list[Array],
    description: str,
    dropped: dict[str, int],
    cut_in_time: bool,
    edges: Array | None = None,
) -> Split:
    train, validation, test = parts
    if not len(test):
        raise InputError(
            f"The split ({description}) leaves no test row whose user and item occur in training. "
            "Lower min_count, or choose another split."
        )
    log = replace(log, stage_edges=None, cut_in_time=None)
    training = replace(log.take(train), stage_edges=edges, cut_in_time=cut_in_time)
    validating = log.take(validation) if len(validation) else None
    split = Split.of_checked_parts(training, validating, log.take(test))
    split.description, split.dropped, split.rows = description, dropped, tuple(parts)
    return split
