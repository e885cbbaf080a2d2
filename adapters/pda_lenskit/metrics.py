"""Our metrics in LensKit's analysis."""

import math
from typing import Any

import numpy as np
import pandas as pd
from lenskit.data import ItemList, ItemListCollection
from lenskit.metrics import Metric
from lenskit.splitting import TTSplit

from pda_lenskit.dataset import to_log
from pda_plugins.adapter import (
    Evaluation,
    InputError,
    by_result_name,
    check_count,
    lists_are_for_repeats,
    lookup,
    registered,
)
from pda_plugins.adapter import evaluate as evaluate_lists

_UserList = tuple[Any, Any]
_ALSO_IN_LENSKIT = ("Recall", "Precision", "NDCG")


def evaluate(
    outputs: ItemListCollection, split: TTSplit, n: Any = 20, **options: Any
) -> Evaluation:
    """`pda_plugins.evaluate` on LensKit's lists, with values per user and per item."""
    return _evaluate([(key.user_id, items.ids()) for key, items in outputs], split, n, **options)


def _evaluate(lists: list[_UserList], split: TTSplit, n: Any, **options: Any) -> Evaluation:
    filled = [(user, items) for user, items in lists if len(items)]
    table = {
        "user": pd.Index([user for user, _ in filled]).repeat([len(items) for _, items in filled]),
        "item": np.concatenate([items for _, items in filled] or [[]]),
        "rank": np.concatenate([np.arange(len(items)) for _, items in filled] or [np.arange(0)]),
    }
    train, test = to_log(split.train), to_log(split.test)
    frame = pd.DataFrame(table)
    if options.get("repeats") is None and (train.timestamps is None or test.timestamps is None):
        # LensKit's splitters deal each row out once, so a pair in both parts came again.
        longest = max((len(items) for _, items in filled), default=1)
        options["repeats"] = lists_are_for_repeats(frame, train, test, longest)
    return evaluate_lists(frame, train, test, n, **options)


class BiasMetric(Metric):
    """One of our metrics by name, for `RunAnalysis` or `MeasurementCollector`, on `split.test`.

    Its summary is `name@n.value`, or a value for each part of a metric that has several. A name
    such as "DeltaGAP_niche" picks one part. Where LensKit has a metric of the same name, our label
    starts with "pda_". `repeats` is as in `pda_plugins.evaluate`.
    """

    def __init__(
        self, metric: str, split: TTSplit, n: int = 20, repeats: bool | None = None
    ) -> None:
        check_count("n", n)
        self._whole = _whole_metric(metric)
        self.metric, self.split, self.n, self.repeats = metric, split, n, repeats
        # LensKit tells a metric the test list and not the user, so the list has to name them.
        self._tests = list(split.test)
        self._users = {id(items): key.user_id for key, items in self._tests}

    @property
    def label(self) -> str:
        prefix = "pda_" if self.metric in _ALSO_IN_LENSKIT else ""
        return f"{prefix}{self.metric}@{self.n}"

    def measure_list(self, output: ItemList, test: ItemList, /) -> _UserList | None:
        if id(test) in self._users:
            return self._users[id(test)], output.ids()[: self.n]
        if len(test):
            raise InputError(f"{self.label} must be measured against its own split's test lists.")
        return None

    def figures(self, values: list[_UserList | None]) -> dict[str, float]:
        """The figure of each part, where "value" is that of the metric itself."""
        lists = [value for value in values if value is not None]
        summary = _evaluate(
            lists, self.split, self.n, metrics=[self._whole], repeats=self.repeats
        ).summary
        by_name = {name.partition("@")[0]: figure for name, figure in summary.items()}
        if self.metric != self._whole:
            return {"value": by_name.get(self.metric, math.nan)}
        return {
            name.removeprefix(self.metric).lstrip("_") or "value": figure
            for name, figure in by_name.items()
        }

    def summarize(self, values: list[_UserList | None], /) -> dict[str, float]:
        """For LensKit 2025, whose `RunAnalysis` shows the first figure as the whole metric's."""
        return {"value": math.nan} | self.figures(values)

    def create_accumulator(self) -> "_Accumulator":
        """How LensKit 2026 gets to `figures`."""
        return _Accumulator(self)


def _whole_metric(name: str) -> str:
    """The registered metric that `name` is, or is a part of."""
    if name not in registered("metric") and name in by_result_name():
        return name.rpartition("_")[0]
    lookup("metric", name)
    return name


class _Accumulator:
    def __init__(self, metric: BiasMetric) -> None:
        self._metric = metric
        self._values: list[_UserList | None] = []

    def add(self, value: _UserList | None) -> None:
        self._values.append(value)

    def accumulate(self) -> dict[str, float]:
        return self._metric.figures(self._values)
