"""Choosing among candidates by held-out rows: epochs, exponents, half-lives or a tuner's trials."""

import math
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

import numpy as np

from pda_plugins.data.arrays import Array

T = TypeVar("T")


class Best(Generic[T]):
    """The best of the candidates offered so far, and the earliest among equals.

    If `cautious`, the first candidate is a default, and another must beat it by a standard error.
    """

    candidate: T

    def __init__(self, cautious: bool = False) -> None:
        self.trials, self.value = 0, math.nan
        self._cautious, self._merit = cautious, -math.inf
        self._default: Array | None = None

    @property
    def is_found(self) -> bool:
        return not math.isnan(self.value)

    def offer(self, candidate: T, values: Array | float) -> bool:
        """Whether this one is the best now. `values` has a figure, or one for each user."""
        self.trials += 1
        values = np.atleast_1d(values)
        merit = values.mean()
        if self._cautious:
            self._default = values if self._default is None else self._default
            gains = values - self._default
            merit = gains.mean() - gains.std() / np.sqrt(len(gains))
        if not merit > self._merit:  # nor is NaN ever the best
            return False
        self.candidate, self.value, self._merit = candidate, float(values.mean()), merit
        return True


def choose(
    candidates: Iterable[T], values_of: Callable[[T], Array | float], cautious: bool = False
) -> Best[T]:
    best: Best[T] = Best(cautious)
    for candidate in candidates:
        best.offer(candidate, values_of(candidate))
    return best
