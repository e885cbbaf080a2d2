"""Reading rows that are to join a log, by the rules that the log itself was read with."""

from dataclasses import replace
from typing import Any

import numpy as np

from pda_plugins.data.interactions import Interactions, joined_pairs
from pda_plugins.data.reading import ANY_RATING, Data, read_interactions


def options_for(log: Interactions, options: dict[str, Any]) -> dict[str, Any]:
    """The reader's options. A few rows cannot tell clicks from low ratings, but their log can."""
    has_scale = log.ratings is not None or log.min_rating is not None
    if has_scale and options.get("min_train_rating") is None:
        return options | {"min_train_rating": ANY_RATING}
    return options


def read_new_rows(source: Data, log: Interactions) -> Interactions:
    """The rows that the log's own rules keep. The ids of the others stay, without rows."""
    rows = read_interactions(source, **options_for(log, {}))
    if rows.ratings is None:
        return rows
    if log.min_rating is not None:
        is_liked = rows.ratings >= log.min_rating
        disliked = None if is_liked.all() else rows.take(~is_liked)
        return replace(rows.at(is_liked), disliked=joined_pairs(rows.disliked, disliked))
    are_clicks = log.ratings is not None and log.ratings.min() == log.ratings.max() == 1
    if are_clicks and np.isin(rows.ratings, (-1, 0, 1)).all():
        return rows.at(rows.ratings == 1)
    return rows
