"""Splitting a log into training, validation and test rows.

Every splitter first keeps each user-item pair's earliest row or, with `repeats`, all rows. It then
filters the training rows to `min_count`, and drops the held-out rows of users and items that
training lacks. A pair gets its latest rating, except in a cut in time, where that could come from
the future.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_choice, check_count, check_share
from pda_plugins.data.filters import core_rows, within
from pda_plugins.data.horizons import Horizon, in_unit_of
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.overlap import held_apart
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.strays import running_period
from pda_plugins.data.timeline import DEFAULT_STAGES, cut_stages, is_lopsided, stage_of
from pda_plugins.data.times import Moment, show_moment, to_moment

_HELD_OUT, _LEAST_HELD_OUT = 0.1, 0.02  # shares of the rows that a model chooses its options on
_UNJUDGED = "held out with a new user or item"
MAX_STEPS = 1_000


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
            horizon = _span(training, testing)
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
        return n_kept / (n_kept + self.dropped.get(_UNJUDGED, 0))

    def __repr__(self) -> str:
        validating = 0 if self.validation is None else self.validation.n_users
        dropped = ", ".join(f"{count:,} {cause}" for cause, count in self.dropped.items() if count)
        text = (
            f"{self.description}: {len(self.train):,} training rows ({self.train.n_users:,} users, "
            f"{self.train.n_items:,} items), {validating:,} validation users, "
            f"{self.test.n_users:,} test users. Dropped rows: {dropped or 'none'}."
        )
        if self.train.cut_in_time and _UNJUDGED in self.dropped:
            text += f" It judges {self.share_judged:.0%} of the held-out rows."
        if self.train.repeats:
            text += " Repeats count as hits."
        return text


def stage_split(
    data: Data,
    n_stages: int = DEFAULT_STAGES,
    min_count: int = 1,
    seed: int = 0,
    *,
    validation_share: float = 0.3,
    stage_by: str = "time",
    filter_on: str = "train",
    repeats: bool = False,
) -> Split:
    """Hold out the last of `n_stages` equal spans of time, as Zhang et al. (2021) do.

    `validation_share` of its users validate and the others test. `stage_by="size"` cuts stages of
    equal size. `filter_on="all"` filters before it cuts, as the paper does; this leaks, because an
    item can then survive by its future rows alone. With `repeats`, a pair can come again.
    """
    check_count("n_stages", n_stages, least=2)
    check_choice("filter_on", filter_on, ("train", "all"))
    log = read_interactions(data)
    times, by_pair = log.times("The stage split", "Or split at random."), _counted(log, repeats)
    rows = _in_log_order(by_pair, log)
    dropped = {"repeated": len(log) - len(rows)}
    if filter_on == "all":
        core = _core(log, rows, min_count, repeats)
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
    parts = _by_user(
        log, rows[~last], rows[last], min_count, validation_share, seed, dropped, repeats
    )
    parts = _in_order_of(by_pair, parts, log)
    ahead = {"stage_edges": edges[:-1], "horizon": float(edges[-1] - edges[-2]) or None}
    return _assemble(log, parts, description, dropped, cut_in_time=True, repeats=repeats, **ahead)


def time_split(
    data: Data,
    at: Moment,
    min_count: int = 1,
    seed: int = 0,
    *,
    validation_share: float = 0.3,
    repeats: bool = False,
) -> Split:
    """Hold out the rows from `at` on. `validation_share` of their users validate."""
    log = read_interactions(data)
    times = log.times("A split in time")
    cut = to_moment(at, times)
    return _cut(
        log, _counted(log, repeats), cut, np.inf, min_count, seed, validation_share, repeats
    )


def rolling_splits(
    data: Data,
    n: int = 5,
    horizon: Horizon | None = None,
    min_count: int = 1,
    seed: int = 0,
    *,
    validation_share: float = 0.3,
    repeats: bool = False,
) -> list[Split]:
    """Cut the end of the log into `n` steps of the length `horizon`, and hold each out in turn.

    Each split trains on all rows before its step. `horizon` is text such as "7d", or a number in
    the log's unit. By default the steps take up the last quarter of the log's time.
    """
    check_count("n", n, most=MAX_STEPS)
    log = read_interactions(data)
    times = log.times("A rolling split")
    period = running_period(times)
    length = period.length / 4 / n if horizon is None else in_unit_of(times, horizon)
    if not 0 < n * length < period.length:
        raise InputError(
            f"{n} steps of {horizon or 0} leave nothing to train on. The log runs from "
            f"{show_moment(period.first)} to {show_moment(period.last)}."
        )
    edges = period.last - length * np.arange(n, -1, -1.0)
    edges[-1] = np.nextafter(period.last, np.inf)
    by_pair, splits = _counted(log, repeats), []
    for step, (start, end) in enumerate(pairwise(edges), 1):
        split = _cut(log, by_pair, start, end, min_count, seed, validation_share, repeats)
        split.description, split.fold = "rolling steps", step
        splits.append(split)
    return splits


def _cut(
    log: Interactions,
    by_pair: Array,
    start: float,
    end: float,
    min_count: int,
    seed: int,
    validation_share: float,
    repeats: bool,
) -> Split:
    """Train on the rows before `start`, and hold out those from there up to `end`."""
    all_times, rows = log.times("A split in time"), _in_log_order(by_pair, log)
    times = all_times[rows]
    earlier, later = rows[times < start], rows[(times >= start) & (times < end)]
    if not len(earlier) or not len(later):
        raise InputError(
            f"A cut at {show_moment(start)} leaves one side empty. The log runs from "
            f"{show_moment(all_times.min())} to {show_moment(all_times.max())}."
        )
    dropped = {"repeated": int((all_times < end).sum()) - len(earlier) - len(later)}
    parts = _by_user(log, earlier, later, min_count, validation_share, seed, dropped, repeats)
    parts = _in_order_of(by_pair, parts, log)
    horizon = float(min(end, running_period(all_times[later]).last) - start)
    ahead = {"horizon": horizon if horizon > 0 else None, "repeats": repeats}
    return _assemble(log, parts, f"cut at {show_moment(start)}", dropped, cut_in_time=True, **ahead)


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
    data: Data, min_count: int = 1, seed: int = 0, *, validation: bool = True, repeats: bool = False
) -> Split:
    """Test on each user's last item and validate on the one before, keeping one to train on.

    The seed orders a user's rows that share a timestamp.
    """
    log = read_interactions(data)
    times, rows = log.times("Leaving the last item out"), _counted(log, repeats)
    users = log.users[rows]
    starts = np.searchsorted(users, np.arange(log.n_users + 1))
    latest_first = np.lexsort((_rng(seed).random(len(rows)), -times[rows], users))
    part = np.empty(len(rows), int)
    part[latest_first] = np.arange(len(rows)) - starts[users]
    held_out = part < np.minimum(1 + validation, np.diff(starts)[users] - 1)
    part = np.where(held_out, part, 2)
    return _by_row(log, rows, part, min_count, "last item left out", repeats)


def hold_out(log: Interactions, seed: int) -> tuple[Interactions, Interactions]:
    """Hold out rows that are like those ahead of the log, to choose options on.

    These are its latest tenth, or less for a short horizon. Where time is not what is tested, they
    are a random tenth.
    """
    repeats = bool(log.repeats)
    if log.timestamps is None or log.cut_in_time is False:
        if repeats and log.timestamps is not None:
            split = leave_last_out(log, seed=seed, validation=False, repeats=True)
        else:
            split = random_split(log, _HELD_OUT, validation_share=0, seed=seed)
        return split.train, split.test
    times = (log if repeats else log.distinct).times("Holding out rows")
    cut, latest_cut = np.quantile(times, [1 - _HELD_OUT, 1 - _LEAST_HELD_OUT])
    if log.horizon is not None:
        cut = np.clip(running_period(times).last - log.horizon, cut, latest_cut)
    split = time_split(log, float(cut), validation_share=0, repeats=repeats)
    return replace(split.train, horizon=log.horizon), split.test


def _counted(log: Interactions, repeats: bool) -> Array:
    """The positions of the rows that a split deals out, by user, then item."""
    return log.pair_order() if repeats else log.first_rows()


def _core(log: Interactions, rows: Array, min_count: int, repeats: bool) -> Array:
    """Those of `rows` that survive the `min_count` filter, in which a pair counts once."""
    if not repeats:
        return core_rows(log, rows, min_count)
    return within(log, core_rows(log, rows[log.at(rows).first_rows()], min_count), rows)


def _span(train: Interactions, test: Interactions) -> float | None:
    """The time from the end of the training rows to the end of the test rows."""
    ends = [running_period(part.times("A split in time")).last for part in (train, test)]
    return float(ends[1] - ends[0]) if ends[1] > ends[0] else None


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
    log: Interactions,
    train: Array,
    held_out: list[Array],
    min_count: int,
    dropped: dict[str, int],
    repeats: bool,
) -> list[Array]:
    core = _core(log, train, min_count, repeats)
    kept = [within(log, core, rows) for rows in held_out]
    dropped["below min_count"] = dropped.get("below min_count", 0) + len(train) - len(core)
    dropped[_UNJUDGED] = sum(map(len, held_out)) - sum(map(len, kept))
    return [core, *kept]


def _by_user(
    log: Interactions,
    train: Array,
    later: Array,
    min_count: int,
    validation_share: float,
    seed: int,
    dropped: dict[str, int],
    repeats: bool,
) -> list[Array]:
    """Give each held-out user to validation or to test."""
    check_share("validation_share", validation_share)
    train, later = _filter(log, train, [later], min_count, dropped, repeats)
    # Shuffling the training users keeps a user's side all but independent of the held-out rows.
    shuffled = _rng(seed).permutation(np.flatnonzero(np.bincount(log.users[train])))
    held_out = shuffled[np.isin(shuffled, log.users[later])]
    n_validating = min(round(validation_share * len(held_out)), len(held_out) - 1)
    validates = np.isin(log.users[later], held_out[:n_validating])
    return [train, later[validates], later[~validates]]


def _by_row(
    log: Interactions,
    rows: Array,
    part: Array,
    min_count: int,
    description: str,
    repeats: bool = False,
) -> Split:
    """Split by `part`: 0 for test, 1 for validation, 2 for training."""
    dropped = {"repeated": len(log) - len(rows)}
    parts = _filter(
        log, rows[part == 2], [rows[part == 1], rows[part == 0]], min_count, dropped, repeats
    )
    log = log.with_latest_ratings(rows)
    return _assemble(log, parts, description, dropped, cut_in_time=False, repeats=repeats)


def _assemble(
    log: Interactions,
    parts: list[Array],
    description: str,
    dropped: dict[str, int],
    **ahead: Any,
) -> Split:
    """`ahead` has the fields by which the training rows tell a model about the split."""
    train, validation, test = parts
    if not len(test):
        raise InputError(
            f"The split ({description}) leaves no test row whose user and item occur in training. "
            "Lower min_count, or choose another split."
        )
    log = replace(
        log, stage_edges=None, cut_in_time=None, horizon=None, repeats=None, disliked=None
    )
    training = replace(log.take(train), **ahead)
    validating = log.take(validation) if len(validation) else None
    split = Split.of_checked_parts(training, validating, log.take(test))
    split.description, split.dropped, split.rows = description, dropped, tuple(parts)
    return split
