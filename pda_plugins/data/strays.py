"""Finding the few rows whose times lie apart from the rest, so that they do not set the clock."""

import logging
from typing import NamedTuple

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import InputError
from pda_plugins.data.times import show_moment

_FEW = 0.02  # the largest share of the rows that can be strays, at each end
_NEIGHBOURS = 0.1  # the share of the rows, next to those, that shows the usual pace
_THINNING = 20  # strays come at least this many times more slowly than their neighbours
_NOTABLE = 0.25  # the share of a log's length from which strays distort its stages
logger = logging.getLogger(__name__)


class Period(NamedTuple):
    """The first and the last time at which a log was really running."""

    first: float
    last: float

    @property
    def length(self) -> float:
        return self.last - self.first

    def is_stretched_by(self, times: Array) -> bool:
        """Whether equal spans of these times would be much longer than those of the period."""
        return bool(np.ptp(times) > (1 + _NOTABLE) * self.length)

    def trusted(self, times: Array) -> Array:
        """The times, with each stray moved into the period.

        An early one goes to its start. A late one goes as far before its end as it lay after it:
        the further off its date is, the less it says about what is popular now.
        """
        if not len(times) or (self.first <= times.min() and times.max() <= self.last):
            return times
        mirrored = np.where(times > self.last, self.last - (times - self.last), times)
        return np.maximum(mirrored, self.first)

    def report_strays(self, times: Array) -> None:
        n_strays = np.count_nonzero(times < self.first) + np.count_nonzero(times > self.last)
        if n_strays:
            logger.log(
                logging.WARNING if self.is_stretched_by(times) else logging.INFO,
                "The log runs from %s to %s. Its %s rows outside count, but do not set the clock.",
                show_moment(self.first),
                show_moment(self.last),
                f"{n_strays:,}",
            )


def running_period(times: Array, first: float | None = None) -> Period:
    """From the first row to the last, leaving out strays. `first` may be known already."""
    n_few = int(_FEW * len(times))
    if n_few == 0:
        return Period(times.min(), times.max())
    n_outer = n_few + int(_NEIGHBOURS * len(times))
    last = _last_usual_time(_highest(times, n_outer), n_few)
    if first is None:
        first, earliest = -_last_usual_time(_highest(-times, n_outer), n_few), times.min()
        # Many logs start slowly, and their first rows matter only if they stretch the stages.
        if first - earliest <= _NOTABLE * (last - first):
            first = earliest
    return Period(first, last)


def _highest(values: Array, n: int) -> Array:
    """The `n` highest, in rising order. A sample tells roughly where they begin."""
    bound = np.quantile(
        values[:: len(values) // 10_000 + 1], 0.98 - n / len(values), method="lower"
    )
    high = values[values >= bound]
    return np.sort(high if len(high) >= n else values)[-n:]


def _last_usual_time(times: Array, n_few: int) -> float:
    """Where the pace of these rising times drops for good, looking among the last `n_few`."""
    neighbours = times[:-n_few]
    duration = neighbours[-1] - neighbours[0]
    if duration == 0:
        return times[-1]
    slowest_pace = len(neighbours) / duration / _THINNING
    # For each possible end: the rows that this pace would bring after it, less those that came.
    ends = times[-n_few - 1 :]
    shortfalls = slowest_pace * (times[-1] - ends) - np.arange(n_few, -1, -1)
    end = ends[np.argmax(shortfalls)]
    is_usual_pause = times[-1] - end <= 2 * np.diff(neighbours).max()  # a night, or a weekend
    return times[-1] if is_usual_pause else end


def time_between(earlier: Array, later: Array) -> float | None:
    """From the end of the earlier rows to the end of the later ones; None if that is nothing."""
    length = float(running_period(later).last - earlier.max())
    return length if length > 0 else None


def check_continues(times: Array, new_times: Array) -> None:
    """Refuse new rows that are too many to pass as strays, and too late to be believed."""
    if len(times) < 1 / _FEW or len(new_times) <= _FEW * len(times):
        return
    period = running_period(times)
    if period.length > 0 and new_times.min() > period.last + period.length:
        raise InputError(
            f"The new rows begin at {show_moment(new_times.min())}, and the model's log runs from "
            f"{show_moment(period.first)} to {show_moment(period.last)}. Check their dates. After "
            "so long a pause, fit the model anew."
        )
