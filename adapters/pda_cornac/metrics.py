"""Our metrics in Cornac's result table."""

from functools import partial
from typing import Any, TypeVar

import numpy as np
from cornac.data import Dataset
from cornac.eval_methods import BaseMethod
from cornac.metrics import RankingMetric

from pda_cornac.dataset import ids_of, is_copy, source_log, to_log
from pda_cornac.scoring import as_recommender
from pda_plugins.adapter import Evaluation, InputError, check_k, evaluate, find, lookup

Method = TypeVar("Method", bound=BaseMethod)


class BiasMetric(RankingMetric):
    """One of our metrics by name, such as `BiasMetric("ARP", k=20)`, for `Experiment`."""

    def __init__(self, metric: str, k: int = 20) -> None:
        check_k(k)
        self.metric = metric
        super().__init__(f"{metric}@{k}", k, lookup("metric", metric).higher_is_better)

    def reports(self, name: str) -> bool:
        """Whether a figure of this name, such as "PL_recent@20", belongs to this metric."""
        figure, _, k = name.partition("@")
        return k == str(self.k) and (figure == self.metric or figure.startswith(f"{self.metric}_"))

    def compute(self, **_: Any) -> float:
        raise InputError(
            f"Cornac gives a metric neither the user nor the training set, so {self.name} needs a "
            "pass of its own: evaluate with StageSplit, or with with_bias_metrics(your_method)."
        )


def with_bias_metrics(method: Method, repeats: bool | None = None) -> Method:
    """Let one of Cornac's evaluation methods compute `BiasMetric`s beside its own figures.

    For these, a test row that repeats an earlier pair is left out. With `repeats` it is a hit like
    any other, and the lists keep seen items.
    """
    method.eval = partial(evaluate_with_bias, repeats=repeats)
    return method


def evaluate_with_bias(
    model: Any,
    train_set: Dataset,
    test_set: Dataset,
    val_set: Dataset | None,
    rating_threshold: float,
    ranking_metrics: list[Any],
    repeats: bool | None = None,
    **others: Any,
) -> Any:
    """`BaseMethod.eval`, plus one pass over all users' lists for our metrics."""
    ours = [metric for metric in ranking_metrics if isinstance(metric, BiasMetric)]
    if is_copy(val_set, test_set):
        val_set = None
    source, seen = source_log(train_set), [train_set, val_set]
    if source is not None and source.repeats:
        seen = [_without_rows(train_set), None]
    elif source is not None:
        seen = [_all_positive(dataset, rating_threshold) for dataset in seen]
    if repeats is None:
        repeats = source is not None and bool(source.repeats)
    if repeats and getattr(getattr(model, "best_model", model), "repeats", None) is False:
        raise InputError(
            f"{model.name} has repeats=False, and the evaluation has repeats=True, under which "
            "Cornac ranks seen items too. Leave the model's option out."
        )
    result = BaseMethod.eval(
        model=model,
        train_set=seen[0],
        test_set=test_set,
        val_set=seen[1],
        rating_threshold=rating_threshold,
        ranking_metrics=[metric for metric in ranking_metrics if metric not in ours],
        **others,
    )
    if ours:
        evaluation = _evaluate(model, train_set, test_set, val_set, rating_threshold, ours, repeats)
        users = find(ids_of(test_set.uid_map), evaluation.per_user["user"])
        for name, value in evaluation.summary.items():
            if any(metric.reports(name) for metric in ours):
                # Cornac's Recall, for one, can differ from ours. It keeps its column.
                column = f"pda_{name}" if name in result.metric_avg_results else name
                result.metric_avg_results[column] = value
                values = evaluation.per_user.get(name)
                per_user = {} if values is None else dict(zip(users.tolist(), values, strict=True))
                result.metric_user_results[column] = per_user
    return result


def _without_rows(dataset: Dataset) -> Dataset:
    """A training set by which Cornac hides nothing."""
    shape = (dataset.num_users, dataset.num_items, dataset.uid_map, dataset.iid_map)
    empty = Dataset(*shape, dataset.uir_tuple)  # its constructor needs rows
    empty.uir_tuple = tuple(column[:0] for column in dataset.uir_tuple)
    return empty


def _all_positive(dataset: Dataset | None, threshold: float) -> Dataset | None:
    """Cornac hides only the items rated at or above the threshold, so raise the others to it."""
    if dataset is None or dataset.min_rating >= threshold:
        return dataset
    users, items, ratings = dataset.uir_tuple
    shape = (dataset.num_users, dataset.num_items, dataset.uid_map, dataset.iid_map)
    return Dataset(*shape, (users, items, np.maximum(ratings, threshold)))


def _evaluate(
    model: Any,
    train_set: Dataset,
    test_set: Dataset,
    val_set: Dataset | None,
    min_rating: float | None,
    metrics: list[BiasMetric],
    repeats: bool,
) -> Evaluation:
    scores, test = as_recommender(model, train_set), to_log(test_set)
    validation = None if val_set is None else to_log(val_set)
    if test.ratings is None and min_rating is not None and min_rating <= 1:
        min_rating = None  # to Cornac, each of these rows has the rating 1
    k = [metric.k for metric in metrics]
    lists = scores.recommend(
        test.user_ids,
        max(k),
        exclude_seen=not repeats,
        unknown="skip",
        exclude=None if repeats else validation,
    )
    names = [metric.metric for metric in metrics]
    return evaluate(
        lists,
        scores.log,
        test,
        k,
        validation=validation,
        min_rating=min_rating,
        metrics=names,
        repeats=repeats,
    )
