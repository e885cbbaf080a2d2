"""LensKit's data as our logs, and back."""

import numpy as np
import pandas as pd
from lenskit.data import Dataset, ItemListCollection, from_interactions_df

from pda_plugins import Interactions, read_interactions
from pda_plugins.data.times import ticks_per_second

_NAMES = {"user_id": "user", "item_id": "item", "rating": "rating", "timestamp": "timestamp"}


def to_log(data: Dataset | ItemListCollection, keep_refusals: bool = False) -> Interactions:
    """As in a file, the zeros among ratings of 0 and 1 are refusals, and not interactions."""
    if isinstance(data, ItemListCollection):
        frame = data.to_df()
    else:
        frame = data.interaction_table(format="pandas", original_ids=True)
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
