"""Cross-validation folds, as lists of splits.

Folds serve rating prediction as well as ranking. So they keep test items that training lacks, which
the evaluator counts, and a pair that is rated twice has its latest rating.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array
from pda_plugins.data.columns import Column
from pda_plugins.data.errors import InputError, check_count, check_share
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.reading import Data, Table, read_interactions, read_log
from pda_plugins.data.split import Split
from pda_plugins.data.values import refuse, to_numbers

MAX_FOLDS = 1_000


def user_folds(data: Data, n_folds: int = 5, test_share: float = 0.2, seed: int = 0) -> list[Split]:
    """Deal the users into folds. In their own fold, `test_share` of a user's items are held out.

    The share is rounded, and leaves the user at least one item to train on.
    """
    check_count("n_folds", n_folds)
    check_share("test_share", test_share)
    check_count("seed", seed, least=0)
    log = read_interactions(data)
    pairs, rng = log.distinct, np.random.default_rng(seed)
    starts, lengths = pairs.by_user.starts, pairs.by_user.lengths
    n_held_out = np.minimum(np.round(lengths * test_share), lengths - 1)
    testable = np.flatnonzero(n_held_out)
    if n_folds > min(len(testable), MAX_FOLDS):
        raise InputError(
            f"{len(testable):,} users have enough items to hold out {test_share:g} of them. "
            f"n_folds ({n_folds:,}) can be at most that, and at most {MAX_FOLDS:,}."
        )
    fold_of_user = np.zeros(log.n_users, int)
    fold_of_user[rng.permutation(testable)] = np.arange(len(testable)) % n_folds + 1
    place = np.empty(len(pairs), int)
    place[np.lexsort((rng.random(len(pairs)), pairs.users))] = np.arange(len(pairs))
    held_out = place - starts[pairs.users] < n_held_out[pairs.users]
    return _folds(log, fold_of_user[pairs.users] * held_out, "user folds")


def column_folds(source: Table, column: Column, **columns: Any) -> list[Split]:
    """Folds in which `column` says where each row is tested: 1, 2, ..., or 0 or empty for never.

    The keywords are those of `read_interactions`.
    """
    return folds_by_number(*read_with_folds(source, column, **columns), column)


def read_with_folds(source: Table, column: Column, **options: Any) -> tuple[Interactions, Array]:
    """The log and each row's fold, read together so that they stay in step if rows are left out."""
    log, further = read_log(source, {"fold": column}, **options)
    cells, name = further["fold"], "The folds"
    numbers = np.zeros(len(cells))
    numbers[cells.notna()] = to_numbers(cells.dropna(), name)
    valid = (numbers == numbers.round()) & (numbers >= 0) & (numbers <= MAX_FOLDS)
    refuse(~valid, cells, name, f"is not a fold: use 1 to {MAX_FOLDS:,}, or 0 for never tested.")
    return log, numbers.astype(int)


def folds_by_number(log: Interactions, numbers: Array, column: Column) -> list[Split]:
    return _folds(log, numbers[log.last_rows()], f"folds by {column}")


def _folds(log: Interactions, fold_of_pair: Array, description: str) -> list[Split]:
    pairs, splits = replace(log.distinct, stage_edges=None, disliked=None), []
    for fold in np.sort(pd.unique(fold_of_pair[fold_of_pair > 0])):
        is_test = fold_of_pair == fold
        if is_test.all():
            raise InputError(f"Fold {fold} holds every row, which leaves none to train on.")
        split = Split(pairs.take(~is_test), None, pairs.take(is_test))
        split.description, split.fold = description, int(fold)
        split.dropped = {"repeated": len(log) - len(pairs)}
        splits.append(split)
    if not splits:
        raise InputError("No row belongs to a fold: every fold number is 0 or empty.")
    return splits
