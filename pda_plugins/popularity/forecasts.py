"""Forecasts of each item's popularity in the stage to come."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.plugins import hookimpl, lookup
from pda_plugins.popularity.backtests import learned_forecast
from pda_plugins.popularity.stages import Stages, over_largest

FLOOR = 1e-9


@dataclass(frozen=True)
class ForecastSettings:
    """`half_life` and `horizon` are in stages."""

    alpha: float = 0.5
    n_substages: int = 4
    half_life: float = 0.25
    horizon: float = 1.0

    @classmethod
    def for_horizon(cls, horizon: float) -> "ForecastSettings":
        return cls(half_life=cls.half_life * horizon, horizon=horizon)


Forecast = Callable[[Stages, ForecastSettings], Array]


def last(stages: Stages, settings: ForecastSettings) -> Array:
    """The last stage's popularity."""
    return over_largest(stages.counts_in(stages.latest))


def linear(stages: Stages, settings: ForecastSettings) -> Array:
    """last + alpha * (last - previous): equation 8 of Zhang et al. (2021)."""
    now, previous = (
        last(stages, settings),
        over_largest(stages.counts_in(max(stages.latest - 1, 0))),
    )
    return np.clip(now + settings.alpha * (now - previous), 0, 1)


def substage(stages: Stages, settings: ForecastSettings) -> Array:
    """Counts in the last of the last stage's `n_substages` equal parts."""
    start = stages.period.last - stages.length / settings.n_substages
    return over_largest(stages.counts_between(start, np.inf))


def decay(stages: Stages, settings: ForecastSettings) -> Array:
    """Counts in which a user's weight halves every `half_life` stages."""
    return over_largest(stages.decayed(settings.half_life))


def learned(stages: Stages, settings: ForecastSettings) -> Array:
    """What decayed counts and an item's age foretold in the log's own past."""
    return learned_forecast(stages, settings.horizon)


def history(stages: Stages, settings: ForecastSettings) -> Array:
    """Counts over all training rows."""
    return over_largest(stages.log.item_counts)


@hookimpl
def pda_forecasts() -> dict[str, Forecast]:
    return {f.__name__: f for f in (last, linear, substage, decay, learned, history)}


def run_forecast(name: str, stages: Stages, settings: ForecastSettings) -> Array:
    """The named forecast, checked, with a maximum of at most 1."""
    values = np.asarray(lookup("forecast", name)(stages, settings), float)
    if values.shape != (stages.log.n_items,) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"The forecast {name!r} must give each item a finite value of 0 or more.")
    return values / max(values.max(), 1)
