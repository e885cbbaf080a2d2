"""Lengths of time, as people write them."""

import re
from datetime import timedelta
from numbers import Real

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.times import ticks_per_second

Horizon = float | str | timedelta
_SECONDS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3_600, "hour": 3_600}
_SECONDS |= {"d": 86_400, "day": 86_400, "w": 604_800, "week": 604_800}
_WRITTEN = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*")


def checked_horizon(horizon: object) -> float | str:
    """A number in the log's unit, or text with a unit of its own."""
    if isinstance(horizon, timedelta):
        horizon = f"{horizon.total_seconds():f}s"
    amount, unit = _parts(horizon)
    return str(horizon) if unit else amount


def in_unit_of(times: Array, horizon: Horizon) -> float:
    """The horizon as a difference of two of these timestamps."""
    amount, unit = _parts(checked_horizon(horizon))
    if not unit:
        return amount
    latest = times.max()
    if latest < 1e7:
        raise InputError(
            f"horizon={horizon!r} needs dates, and the log's times are numbers up to "
            f"{latest:.15g}. Give the horizon as such a number."
        )
    return amount * _SECONDS[unit] * ticks_per_second(times[:: len(times) // 1000 + 1])


def _parts(horizon: object) -> tuple[float, str]:
    amount, unit = 0.0, ""
    if isinstance(horizon, Real) and not isinstance(horizon, bool):
        amount = float(horizon)
    elif isinstance(horizon, str) and (written := _WRITTEN.fullmatch(horizon.lower())):
        amount, unit = float(written[1]), written[2]
        if len(unit) > 3:
            unit = unit.removesuffix("s")
    if not 0 < amount < float("inf") or (unit and unit not in _SECONDS):
        raise InputError(
            "Write a horizon as a number above 0 in the log's unit, or with one of the units s, "
            f"min, h, d and w, as in '7d'; not as {horizon!r}."
        )
    return amount, unit
