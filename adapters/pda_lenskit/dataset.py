"""LensKit's data as our logs, and back."""

from typing import Any

import numpy as np
import pandas as pd
from lenskit.data import Dataset, ItemList, ItemListCollection, RecQuery, from_interactions_df

from pda_plugins.adapter import Interactions, has_refusals, read_interactions, ticks_per_second

_NAMES = {"user_id": "user", "item_id": "item", "rating": "rating", "timestamp": "timestamp"}


def to_log(data: Dataset | ItemListCollection, keep_refusals: bool = False) -> Interactions:
    """As in a file, the zeros among ratings of 0 and 1 are refusals, and not interactions."""
    if isinstance(data, ItemListCollection):
        frame = data.to_df()
    else:
        frame = data.interaction_table(format="pandas", original_ids=True)
    return _read(frame, keep_refusals)


def history_log(history: ItemList, user_id: Any) -> Interactions:
    """A query's history, with whatever ratings and times it has for all of its items."""
    fields = history.to_df().drop(columns=["item_id", "user_id"], errors="ignore").dropna(axis=1)
    user = "the query's user" if user_id is None else user_id
    return _read(fields.assign(user_id=user, item_id=history.ids()), keep_refusals=True)


def has_refused_rows(data: Dataset) -> bool:
    if "rating" not in data.interactions().attribute_names:
        return False
    return has_refusals(data.interaction_table(format="pandas")["rating"])


def without_refusals(query: RecQuery) -> RecQuery:
    history = query.query_items
    if history is None or history.field("rating") is None:
        return query
    return RecQuery(user_id=query.user_id, history_items=history[history.field("rating") > 0])


def _read(frame: pd.DataFrame, keep_refusals: bool) -> Interactions:
    frame = frame[[name for name in _NAMES if name in frame]].rename(columns=_NAMES)
    lowest = float(frame["rating"].min()) if keep_refusals and "rating" in frame else None
    # Whatever LensKit has as an id is one, also if it reads "NA".
    return read_interactions(frame, min_train_rating=lowest, missing_ids="keep")


def to_dataset(log: Interactions) -> Dataset:
    """The distinct pairs, with our codes as their ids."""
    log = log.distinct
    columns = {"user_id": log.users.astype(np.int64), "item_id": log.items.astype(np.int64)}
    if log.ratings is not None:
        columns["rating"] = log.ratings
    if log.timestamps is not None:
        seconds = log.timestamps // ticks_per_second(log.timestamps)
        columns["timestamp"] = seconds.astype(np.int64).astype("datetime64[s]")
    return from_interactions_df(pd.DataFrame(columns))
