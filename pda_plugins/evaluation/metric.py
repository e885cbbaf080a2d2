"""What a metric is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pda_plugins import plugins
from pda_plugins.data.arrays import Array
from pda_plugins.evaluation.judged import JudgedLists


@dataclass(frozen=True)
class Metric:
    """`compute` returns a value per user (NaN leaves a user out of the mean), or one number.

    A metric with `parts` returns one number for each, and each part is appended to its name.
    `higher_is_better` is the direction for tuners. With `also_recent`, a split in time reports the
    metric a second time, by the last stage's popularity. A metric that can err to either side has
    an `unbiased` value, and tuners then seek the figure nearest to it.
    """

    compute: Callable[[JudgedLists], Array | float]
    higher_is_better: bool = False
    needs_test: bool = False
    also_recent: bool = False
    parts: tuple[str, ...] = ()
    unbiased: float | None = None
    needs_repeats: bool = False  # whether it has a meaning only where repeats count as hits

    def result_names(self, name: str) -> list[str]:
        """What a summary can hold of this metric before its "@k", if `name` is its own."""
        names = [f"{name}_{part}" for part in self.parts] or [name]
        return [*names, *(f"{own}_recent" for own in names)] if self.also_recent else names

    def of_codes(self, **lists: Any) -> Array:
        """Its values for lists that are still codes; see `JudgedLists.of_codes`.

        This lets a model measure its own lists exactly as the evaluator will.
        """
        return np.asarray(self.compute(JudgedLists.of_codes(**lists)), float)


Metrics = Mapping[str, Metric]


def by_result_name() -> dict[str, Metric]:
    """The metric behind each name that a summary can hold before its "@k"."""
    found: dict[str, Metric] = {}
    for name, metric in plugins.registered("metric").items():
        found |= dict.fromkeys(metric.result_names(name), metric)
    return found
