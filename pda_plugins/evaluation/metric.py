"""What a metric is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pda_plugins.data.arrays import Array

if TYPE_CHECKING:
    from pda_plugins.evaluation.judged import JudgedLists


@dataclass(frozen=True)
class Metric:
    """`compute` returns a value per user (NaN leaves a user out of the mean), or one number.

    A metric with `parts` returns one number for each, and each part is appended to its name.
    `higher_is_better` is the direction for tuners. With `also_recent`, a split in time reports the
    metric a second time, by the last stage's popularity.
    """

    compute: Callable[["JudgedLists"], Array | float]
    higher_is_better: bool = False
    needs_test: bool = False
    also_recent: bool = False
    parts: tuple[str, ...] = ()


Metrics = Mapping[str, Metric]
