"""Splitting a log into training, validation and test rows.

Every splitter first keeps each user-item pair's earliest row or, with `repeats`, all rows. It then
filters the training rows to `min_count`, and drops the held-out rows of users and items that
training lacks. A pair gets its latest rating, except in a cut in time, where that could come from
the future.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError, check_choice, check_count, check_share
from pda_plugins.data.filters import core_rows, within
from pda_plugins.data.horizons import Horizon, in_unit_of
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.split import UNJUDGED, Split
from pda_plugins.data.strays import running_period, time_between
from pda_plugins.data.timeline import DEFAULT_STAGES, cut_stages, is_lopsided, stage_of
from pda_plugins.data.times import Moment, show_moment, to_moment

MAX_STEPS = 1_000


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
    # A time on an edge closes the earlier step, as the log's last time closes the last.
    edges = np.nextafter(period.last - length * np.arange(n, -1, -1.0), np.inf)
    by_pair, splits = _counted(log, repeats), []
    for step, (start, end) in enumerate(pairwise(edges), 1):
        split = _cut(log, by_pair, start, end, min_count, seed, validation_share, repeats)
        split.description, split.fold = "rolling steps", step
        split.train = replace(split.train, horizon=float(length))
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
    horizon = time_between(all_times[earlier], all_times[later])
    ahead = {"horizon": horizon, "repeats": repeats}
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
    # Of two equal rows, one could otherwise be tested while the other is trained on.
    is_copy = (np.diff(log.pair_keys[rows]) == 0) & (np.diff(times[rows]) == 0)
    rows = rows[np.append(True, ~is_copy)]
    users = log.users[rows]
    starts = np.searchsorted(users, np.arange(log.n_users + 1))
    latest_first = np.lexsort((_rng(seed).random(len(rows)), -times[rows], users))
    part = np.empty(len(rows), int)
    part[latest_first] = np.arange(len(rows)) - starts[users]
    held_out = part < np.minimum(1 + validation, np.diff(starts)[users] - 1)
    part = np.where(held_out, part, 2)
    return _by_row(log, rows, part, min_count, "last item left out", repeats)


def _counted(log: Interactions, repeats: bool) -> Array:
    """The positions of the rows that a split deals out, by user, then item."""
    return log.pair_order() if repeats else log.first_rows()


def _core(log: Interactions, rows: Array, min_count: int, repeats: bool) -> Array:
    """Those of `rows` that survive the `min_count` filter, in which a pair counts once."""
    if not repeats:
        return core_rows(log, rows, min_count)
    return within(log, core_rows(log, rows[log.at(rows).first_rows()], min_count), rows)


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
    dropped[UNJUDGED] = sum(map(len, held_out)) - sum(map(len, kept))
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
