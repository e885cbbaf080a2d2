"""Signs that a model's lists say nothing about the model: the tie rule or popularity made them."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import run_starts
from pda_plugins.data.ids import find
from pda_plugins.data.interactions import Interactions
from pda_plugins.evaluation.evaluator import Evaluation
from pda_plugins.models.families.popular import MostPop

NEARLY_ALL = 0.9


def with_signs(
    result: Evaluation,
    lists: pd.DataFrame,
    train: Interactions,
    hidden: Interactions | None,
    k: int,
) -> Evaluation:
    """The result, with two more counts at its largest `k`.

    `share_tied` is the share of the entries that have the same score as the last of their list.
    `share_as_mostpop` is the share of the exposure that MostPop would have given the same items.
    """
    users = pd.Index(result.per_user["user"])
    popular = MostPop().fit(train).recommend(users, k, unknown="popular", exclude=hidden)
    expected = np.bincount(find(train.item_ids, popular["item"]), minlength=train.n_items)
    exposure = result.per_item[f"recommended@{k}"].to_numpy()
    # Lists that hold a fair part of the catalogue cannot help agreeing.
    is_telling = 4 * k <= train.n_items and exposure.any()
    shared = np.minimum(exposure, expected).sum() / exposure.sum() if is_telling else 0
    signs = {"share_tied": _share_tied(lists, k), "share_as_mostpop": float(shared)}
    return replace(result, counts=result.counts | signs)


def _share_tied(lists: pd.DataFrame, k: int) -> float:
    if "score" not in lists or not len(lists):
        return 0.0
    users, scores = pd.factorize(lists["user"])[0], lists["score"].to_numpy()
    is_same_user = users[1:] == users[:-1]
    if (users[1:] < users[:-1]).any() or (is_same_user & (scores[1:] > scores[:-1])).any():
        order = np.lexsort((-scores, users))
        users, scores = users[order], scores[order]
    starts = run_starts(users)
    lengths = np.minimum(np.diff(starts, append=len(users)), k)
    is_shown = np.arange(len(users)) - starts[users] < k
    as_last = is_shown & (scores == scores[starts + lengths - 1][users])
    tied = np.bincount(users, as_last)
    return float(tied[tied > 1].sum() / lengths.sum())


def degeneracy(result: Evaluation, k: int, is_personalised: bool) -> str | None:
    """Why these lists should stand in no ranking of models, if there is a reason."""
    counts = result.counts
    if counts["empty_lists"] > counts["users"] / 2:
        return f"{counts['empty_lists'] / counts['users']:.0%} of its lists are empty"
    tied = counts.get("share_tied", 0)
    if tied >= NEARLY_ALL or (tied >= 0.25 and counts.get("share_cut_in_tie", 0) >= NEARLY_ALL):
        return f"its lists end in a tie, and the tie rule picks {tied:.0%} of their items"
    if is_personalised and counts.get("share_as_mostpop", 0) >= NEARLY_ALL:
        share = counts["share_as_mostpop"]
        return f"it is MostPop in effect, with {share:.0%} of its recommendations the same"
    if f"Recall@{k}" in result.per_user:
        recall, chance = result.summary[f"Recall@{k}"], k / len(result.per_item)
        error = result.per_user[f"Recall@{k}"].sem()
        if chance < 0.25 and math.isfinite(error) and recall < chance + min(2 * error, chance):
            return f"its Recall@{k} of {recall:.4f} is no better than chance ({chance:.4f})"
    return None
