"""Cornac's data sets as our logs, and back."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from cornac.data import Dataset

from pda_plugins.adapter import Array, Interactions, find, has_refusals, read_interactions


def ids_of(id_map: Mapping[Any, int]) -> pd.Index:
    """The raw id of each of Cornac's indices."""
    return pd.Index(sorted(id_map, key=id_map.__getitem__), tupleize_cols=False)


def is_copy(val_set: Dataset | None, test_set: Dataset) -> bool:
    """Whether validation repeats the test rows, as in each fold of Cornac's CrossValidation."""
    if val_set is None or val_set is test_set:
        return False
    if val_set.num_ratings != test_set.num_ratings:
        return False
    return np.array_equal(_sorted_pairs(val_set), _sorted_pairs(test_set))


def _sorted_pairs(dataset: Dataset) -> Array:
    users, items, _ = dataset.uir_tuple
    return np.stack([users, items])[:, np.lexsort((items, users))]


def is_part_of_split(dataset: Dataset) -> bool:
    """Whether an evaluation method made this set. Only those call its `add_modalities`."""
    return hasattr(dataset, "user_feature")


def source_log(dataset: Dataset) -> Interactions | None:
    """The log from which we made this set. It has the repeats, and says what lies ahead."""
    return getattr(dataset, "pda_log", None)


def to_log(dataset: Dataset, keep_refusals: bool = False) -> Interactions:
    """As in a file, the zeros among ratings of 0 and 1 are refusals, and not interactions."""
    source = source_log(dataset)
    if source is not None:  # any zeros in it are there by the user's choice
        return source
    users, items, ratings = dataset.uir_tuple
    log = Interactions.from_codes(
        users,
        items,
        ids_of(dataset.uid_map),
        ids_of(dataset.iid_map),
        ratings=ratings,
        timestamps=dataset.timestamps,
    )
    if keep_refusals or not has_refusals(ratings):
        return log
    return read_interactions(log, min_train_rating=1)


def to_dataset(source: Interactions, train: Interactions, seed: int | None) -> Dataset:
    """The distinct pairs whose user and item `train` has, indexed by the codes of `train`."""
    log = source.distinct
    users = find(train.user_ids, log.user_ids)[log.users].astype(np.int64)
    items = find(train.item_ids, log.item_ids)[log.items].astype(np.int64)
    known = (users >= 0) & (items >= 0)
    ratings = np.ones(len(log)) if log.ratings is None else log.ratings
    dataset = Dataset(
        train.n_users,
        train.n_items,
        OrderedDict(zip(train.user_ids, range(train.n_users), strict=True)),
        OrderedDict(zip(train.item_ids, range(train.n_items), strict=True)),
        (users[known], items[known], ratings[known]),
        None if log.timestamps is None else log.timestamps[known],
        seed,
    )
    dataset.add_modalities()
    dataset.pda_log = source
    return dataset
