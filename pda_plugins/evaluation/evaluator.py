"""The evaluator. It needs only lists and data, so it judges every framework alike."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.data.columns import Column
from pda_plugins.data.errors import InputError, check_choice
from pda_plugins.data.ids import append_ids
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_k
from pda_plugins.data.overlap import held_apart
from pda_plugins.data.reading import Data, Table, read_interactions
from pda_plugins.evaluation.grid import ListGrid
from pda_plugins.evaluation.judged import JudgedLists, defined_mean
from pda_plugins.evaluation.matching import Matching, are_for_repeats, shares_pairs
from pda_plugins.evaluation.metric import Metric, Metrics
from pda_plugins.evaluation.ratings import rating_error
from pda_plugins.evaluation.user_bias import USER_GROUPS, user_groups
from pda_plugins.popularity.stages import Stages
from pda_plugins.popularity.supplied import ItemValues, align, as_item_values

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """`summary` maps names such as "Recall@20" to figures; NaN where one is undefined.

    `per_user` and `per_item` have a row for each judged user and each training item. `counts`
    tells what is amiss at the largest k: empty and short lists; seen, repeated and unknown items.
    """

    summary: dict[str, float]
    per_user: pd.DataFrame
    per_item: pd.DataFrame
    counts: dict[str, float]


def evaluate(
    lists: Table,
    train: Data,
    test: Data | None = None,
    k: int | Iterable[int] = 20,
    *,
    validation: Data | None = None,
    predictions: Table | Array | None = None,
    min_rating: float | None = None,
    popularity: str | ItemValues = "train",
    metrics: Iterable[str] | None = None,
    rank: Column = None,
    score: Column = None,
    repeats: bool | None = None,
) -> Evaluation:
    """Measure the accuracy and the popularity bias of ranked lists (user, item, rank or score).

    With `test` rows only their users' lists are judged; without, accuracy is left out. A user's
    `validation` items count as seen. `min_rating` is the lowest test rating that is a hit, and
    `predictions` add RMSE. `popularity` is "train", "recent" (the last training stage) or your own
    values by item. `metrics` names those to compute, by default all. `rank` or `score` names the
    column that orders the lists, as in `read_lists`.

    With `repeats`, a test item that the user had before is a hit like any other. Without, such rows
    are left out. By default the split decides or, failing that, whether the lists show seen items.
    """
    cutoffs = _cutoffs(k)
    train = read_interactions(train)
    test = None if test is None else read_interactions(test)
    validation = None if validation is None else read_interactions(validation)
    values = _popularity(train, popularity)
    recent = None
    if isinstance(popularity, str) and popularity == "train" and _is_cut_in_time(train, test):
        recent = _popularity(train, "recent")

    grid = ListGrid(lists, _catalogue(train, test), cutoffs[-1], rank, score)
    repeats = train.repeats if repeats is None else repeats
    given_test = test
    if test is not None:
        if repeats is None and are_for_repeats(grid, train, test):
            logger.info("The lists show users their own items, so repeats count as hits.")
            repeats = True
        for name, part in {"training": train, "validation": validation}.items():
            if part is not None and shares_pairs(part, test):
                test = held_apart("test", test, {name: part}, repeats)
    chosen = _choose_metrics(metrics, has_test=test is not None, repeats=bool(repeats))
    matching = Matching(grid, train, validation, test, min_rating, bool(repeats))
    summary: dict[str, float] = {}
    per_user: dict[str, Array] = {}
    per_item = {"item": train.item_ids, "popularity": values}
    if recent is not None:
        per_item["popularity_recent"] = recent
    for cutoff in cutoffs:
        judged = matching.at(cutoff, values)
        results = _compute(chosen, judged, f"@{cutoff}")
        if recent is not None:
            again = {name: metric for name, metric in chosen.items() if metric.also_recent}
            results |= _compute(again, matching.at(cutoff, recent), f"_recent@{cutoff}")
        summary |= {name: defined_mean(np.atleast_1d(value)) for name, value in results.items()}
        per_user |= {name: value for name, value in results.items() if value.ndim}
        per_item[f"recommended@{cutoff}"] = judged.exposure
        if test is not None:
            per_item[f"hits@{cutoff}"] = np.bincount(judged.hit_items, minlength=train.n_items)
    if predictions is not None:
        summary |= rating_error(predictions, given_test)

    counts: dict[str, float] = dict(matching.counts(judged))
    if given_test is not None and test is not None and len(test) < len(given_test):
        counts["repeated_test_rows_left_out"] = len(given_test) - len(test)
    if isinstance(lists, pd.DataFrame) and "cut_in_tie" in lists.attrs:
        counts["share_cut_in_tie"] = lists.attrs["cut_in_tie"]
    for kind in ("seen", "repeated", "unknown"):
        if count := counts[f"{kind}_items"]:
            message = "%s list entries are %s items: %s"
            logger.warning(message, f"{count:,}", kind, matching.examples(kind))
    users = {
        "user": matching.user_ids,
        "group": pd.Categorical.from_codes(user_groups(judged), USER_GROUPS),
        "profile_popularity": judged.profile_popularity,
    }
    per_item["group"] = pd.Categorical.from_codes(judged.thirds, ("head", "middle", "tail"))
    return Evaluation(summary, pd.DataFrame(users | per_user), pd.DataFrame(per_item), counts)


def lists_are_for_repeats(lists: Table, train: Interactions, test: Interactions, k: int) -> bool:
    """What `evaluate` would take them for, if nothing else says."""
    return are_for_repeats(ListGrid(lists, train.item_ids, k), train, test)


def _catalogue(train: Interactions, test: Interactions | None) -> pd.Index:
    return train.item_ids if test is None else append_ids(train.item_ids, test.item_ids)[1]


def _cutoffs(k: int | Iterable[int]) -> list[int]:
    cutoffs = list(k) if isinstance(k, Iterable) else [k]
    for cutoff in cutoffs or [None]:  # type: ignore[list-item]
        check_k(cutoff)
    return sorted(set(map(int, cutoffs)))


def _choose_metrics(names: Iterable[str] | None, has_test: bool, repeats: bool) -> Metrics:
    def lacking(metric: Metric) -> str | None:
        if metric.needs_test and not has_test:
            return "test rows"
        return "repeats=True" if metric.needs_repeats and not repeats else None

    if names is None:
        return {
            n: metric for n, metric in plugins.registered("metric").items() if not lacking(metric)
        }
    names = [names] if isinstance(names, str) else names
    chosen = {name: plugins.lookup("metric", name) for name in names}
    for name, metric in chosen.items():
        if lacking(metric):
            raise InputError(f"{name} needs {lacking(metric)}.")
    return chosen


def _is_cut_in_time(train: Interactions, test: Interactions | None) -> bool:
    if train.cut_in_time is None and test is not None:
        return bool(train.precedes(test))
    return bool(train.cut_in_time)


def _popularity(train: Interactions, popularity: str | ItemValues) -> Array:
    """Each item's users over all users, in all training rows or in their last stage."""
    if not isinstance(popularity, str):
        return align(as_item_values(popularity), train.item_ids)[0]
    check_choice("popularity", popularity, ("train", "recent"))
    if popularity == "train":
        return train.item_counts / train.n_users
    return Stages.of(train).latest_shares


def _compute(metrics: Metrics, lists: JudgedLists, suffix: str) -> dict[str, Array]:
    results: dict[str, Array] = {}
    for name, metric in metrics.items():
        value = np.asarray(metric.compute(lists), float)
        if metric.parts:
            results |= {f"{name}_{p}{suffix}": v for p, v in zip(metric.parts, value, strict=True)}
        else:
            results[name + suffix] = value
    return results
