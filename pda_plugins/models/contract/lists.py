"""From users' ids to a table of ranked lists."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, Rows
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions, joined_pairs
from pda_plugins.data.reading import read_columns
from pda_plugins.engine.topk import Ranking, Request

if TYPE_CHECKING:
    from pda_plugins.models.contract.recommender import Recommender


def candidates_of(model: "Recommender", items: Any, exclude_items: Any, is_strict: bool) -> Array:
    """The codes of `items`, or of all items, without the excluded ones."""
    item_ids = model.log.item_ids
    if items is None:
        codes = model.item_codes()
    else:
        codes = model.item_codes(items) if is_strict else find(item_ids, items)
        codes = np.unique(codes[codes >= 0])
    if exclude_items is None:
        return codes
    if isinstance(exclude_items, pd.DataFrame):
        columns, *_ = read_columns(exclude_items, {"item": None}, required=["item"])
        exclude_items = columns["item"]
    is_excluded = np.zeros(len(item_ids) + 1, bool)  # the spare place takes unknown items
    is_excluded[find(item_ids, exclude_items)] = True
    return codes[~is_excluded[codes]]


def make_lists(
    model: "Recommender",
    users: pd.Index,
    candidates: Array,
    k: int,
    exclude_seen: bool,
    exclude: Interactions | None,
    ties: str,
    fall_back: bool,
) -> pd.DataFrame:
    """Lists in the order of `users`. Unknown ones get popular items if `fall_back`, else none."""
    log, audience, options = model.log, model.audience, model.options

    disliked = audience.disliked if exclude_seen else None

    def excluded(user_ids: pd.Index) -> Rows:
        if exclude is None and disliked is not None and user_ids is audience.user_ids:
            return audience.disliked_by_user  # which is kept from call to call
        pairs = joined_pairs(exclude, disliked)
        return Rows.empty(len(user_ids)) if pairs is None else pairs.recoded(user_ids, log.item_ids)

    codes = find(audience.user_ids, users)
    known = codes >= 0
    seen = audience.by_user if exclude_seen else Rows.empty(audience.n_users)
    hidden = (seen, excluded(audience.user_ids))
    request = Request(
        codes[known], candidates, log.n_items, k, hidden, options.seed, options.threads
    )
    if ties == "id":
        request = replace(request, tie_seed=None, item_places=log.item_places)
    ranking = model.rank(request)
    if fall_back and not known.all():
        new = users[~known]
        hidden = (Rows.empty(len(new)), excluded(new))
        # With no seed for ties, a new user's list does not depend on who else was asked for.
        positions = np.arange(len(new), dtype=np.int32)
        request = replace(request, users=positions, hidden=hidden, tie_seed=None)
        popular = model.rank_strangers(request, new)
        popular.scores[:] = np.nan
        back = np.argsort(np.argsort(~known, kind="stable"))
        ranking = Ranking(
            *(np.concatenate(both)[back] for both in zip(ranking, popular, strict=True))
        )
    else:
        users = users[known]
    return as_table(ranking, users, log.item_ids)


def as_table(ranking: Ranking, users: pd.Index, item_ids: pd.Index) -> pd.DataFrame:
    filled = ranking.items >= 0
    lengths = filled.sum(axis=1)
    ranks = np.broadcast_to(np.arange(1, filled.shape[1] + 1), filled.shape)
    columns = {
        "user": users.repeat(lengths),
        "item": item_ids.take(ranking.items[filled]),
        "rank": ranks[filled],
        "score": ranking.scores[filled],
    }
    lists = pd.DataFrame(columns, copy=False)
    lists.attrs["cut_in_tie"] = int(ranking.cut_in_tie.sum()) / max(int((lengths > 0).sum()), 1)
    return lists
