"""From users' ids to a table of ranked lists."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.engine.topk import Ranking, Request, rank_shared

if TYPE_CHECKING:
    from pda_plugins.models.base import Recommender


def make_lists(
    model: "Recommender",
    users: pd.Index,
    candidates: Array,
    k: int,
    seen: Rows,
    exclude: Interactions | None,
    tie_seed: int | None,
    fall_back: bool,
) -> pd.DataFrame:
    """Lists in the order of `users`. Unknown ones get popular items if `fall_back`, else none."""
    train = model.train

    def excluded(user_ids: pd.Index) -> Rows:
        if exclude is None:
            return Rows.empty(len(user_ids))
        return exclude.recoded(user_ids, train.item_ids)

    codes = find(train.user_ids, users)
    known = codes >= 0
    hidden = (seen, excluded(train.user_ids))
    request = Request(
        codes[known], candidates, train.n_items, k, hidden, tie_seed, model.options.threads
    )
    ranking = model.rank(request)
    if fall_back and not known.all():
        new = users[~known]
        hidden = (Rows.empty(len(new)), excluded(new))
        request = replace(request, users=np.arange(len(new), dtype=np.int32), hidden=hidden)
        # By id, so that a new user's list does not depend on who else was asked for.
        popular = rank_shared(replace(request, tie_seed=None), train.item_counts)
        popular.scores[:] = np.nan
        back = np.argsort(np.argsort(~known, kind="stable"))
        ranking = Ranking(
            *(np.concatenate(both)[back] for both in zip(ranking, popular, strict=True))
        )
    else:
        users = users[known]

    filled = ranking.items >= 0
    lengths = filled.sum(axis=1)
    ranks = np.broadcast_to(np.arange(1, filled.shape[1] + 1), filled.shape)
    columns = {
        "user": users.repeat(lengths),
        "item": train.item_ids.take(ranking.items[filled]),
        "rank": ranks[filled],
        "score": ranking.scores[filled],
    }
    lists = pd.DataFrame(columns, copy=False)
    lists.attrs["cut_in_tie"] = int(ranking.cut_in_tie.sum()) / max(int((lengths > 0).sum()), 1)
    return lists
