"""Item popularity stage by stage."""

import logging
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pda_plugins.data.arrays import Array, padded
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.limits import check_memory
from pda_plugins.data.reading import Data, read_interactions
from pda_plugins.data.strays import Period, running_period
from pda_plugins.data.timeline import DEFAULT_STAGES, MAX_STAGES, cut_stages, is_lopsided, stage_of

_SMALL_LOG, _GROWTH_OF_A_TREND = 100_000, 0.05
logger = logging.getLogger(__name__)
# Its stages hold a shallow copy of their log, so that the log itself can be freed.
_known: "WeakKeyDictionary[Interactions, dict[int | None, Stages]]" = WeakKeyDictionary()


class Trend(NamedTuple):
    """The weights of the learned forecast, and the size of the log that they were learned on."""

    n_rows: int
    weights: Array

    def holds_for(self, log: Interactions) -> bool:
        """A small log's are learned again at every update, which takes a moment."""
        return _SMALL_LOG < len(log) < self.n_rows * (1 + _GROWTH_OF_A_TREND)


@dataclass(frozen=True)
class Stages:
    """A `log` with timestamps, and the `edges` of the stages that its rows fall in.

    An item's count in a stretch of time is the number of users who had it then. So a user counts
    in every stage in which they had the item, and once in each.
    """

    log: Interactions
    edges: Array
    # What has been worked out so far, and can be carried on as the log grows.
    trends: dict[float, Trend] = field(default_factory=dict)  # by horizon
    _decayed: dict[float, Array] = field(default_factory=dict)  # counts, by half-life
    _counted: dict[int, Array] = field(default_factory=dict)  # counts, by stage

    @classmethod
    def of(cls, log: Interactions, n_stages: int | None = None) -> "Stages":
        """Cut `n_stages` stages or, if that is None, take those of the split that made the log."""
        # Every model and evaluation of one split asks for the same stages.
        log = log.ordered
        known = _known.setdefault(log, {})
        if n_stages not in known:
            known[n_stages] = cls._cut(log.shallow_copy(), n_stages)
        return known[n_stages]

    @classmethod
    def _cut(cls, log: Interactions, n_stages: int | None) -> Self:
        log.times("Popularity by stage")
        if n_stages is None and log.stage_edges is not None:
            return cls(log, log.stage_edges)
        uncut, n_stages = cls(log, np.empty(0)), n_stages or DEFAULT_STAGES
        times = uncut.times
        stages = uncut._with_edges(cut_stages(times, n_stages))
        sizes = stages.counts.sum(axis=1)
        if is_lopsided(sizes) and stages.period.length > 0:
            message = "Equal spans of time would hold %s rows. Using stages of equal size."
            logger.warning(message, ", ".join(map(str, sizes)))
            return uncut._with_edges(cut_stages(times, n_stages, "size"))
        return stages

    def _with_edges(self, edges: Array) -> Self:
        stages = replace(self, edges=edges, trends=dict(self.trends), _decayed={}, _counted={})
        vars(stages).update(period=self.period, times=self.times)
        return stages

    def after(self, growth: Growth) -> "Stages":
        """The stages of the grown log. They keep their length, and move on with its end."""
        trends = {h: trend for h, trend in self.trends.items() if trend.holds_for(growth.log)}
        grown = Stages(growth.log, self.edges, trends)
        all_times = growth.log.times("Popularity by stage")
        if (all_times[len(self.log) :] >= self.period.first).all():
            vars(grown)["period"] = running_period(all_times, self.period.first)
        shift = max(grown.period.last - self.period.last, 0)
        edges = self.edges[: self.latest + 2] + shift
        n_missing = int(np.ceil((edges[0] - grown.period.first) / self.length - 1e-9))
        n_missing = min(max(n_missing, 0), MAX_STAGES + 1 - len(edges))
        grown = grown._with_edges(
            np.append(edges[0] - self.length * np.arange(n_missing, 0, -1), edges)
        )
        # Where strays were moved, old rows may now count at other times, and all is counted again.
        n_old, n_items = len(self.log), growth.log.n_items
        if (
            np.array_equal(grown.times[:n_old], self.times)
            and grown.period.last >= self.period.last
        ):
            for half_life, counts in self._decayed.items():
                faded = padded(counts, n_items) * 2 ** (-shift / self.length / half_life)
                grown._decayed[half_life] = faded + grown._decayed_from(n_old, half_life)
            if "births" in vars(self):
                births = padded(self.births, n_items, np.inf)
                np.minimum.at(births, growth.rows.items, grown.times[n_old:])
                vars(grown)["births"] = births
        return grown

    def until(self, earlier: Interactions) -> "Stages":
        """The stages of the log's earlier rows. They keep their length, and end with those rows."""
        stages = Stages(earlier, self.edges)
        edges = self.edges[: self.latest + 2] - (self.period.last - stages.period.last)
        n_empty = np.count_nonzero(edges[1:-1] <= stages.period.first)
        return stages._with_edges(edges[n_empty:])

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def period(self) -> Period:
        return running_period(self.log.times("Popularity by stage"))

    @cached_property
    def times(self) -> Array:
        """Of the log's rows, with strays moved into the period in which it ran."""
        times = self.log.times("Popularity by stage")
        self.period.report_strays(times)
        return self.period.trusted(times)

    @cached_property
    def previous_times(self) -> Array:
        """For each row that repeats a pair, the time of the pair's row before it."""
        returns = self.log.returns
        return np.minimum(self.period.trusted(returns.previous_times), self.times[returns.rows])

    @cached_property
    def of_pairs(self) -> Array:
        """The stage in which each distinct pair first occurs."""
        first_times = self.log.distinct.times("Popularity by stage")
        return stage_of(self.period.trusted(first_times), self.edges)

    @cached_property
    def latest(self) -> int:
        """The last stage that has rows."""
        return int(stage_of(np.array([self.period.last]), self.edges)[0])

    @property
    def length(self) -> float:
        """That of the latest stage, which is the unit of half-lives and of horizons."""
        return float(self.edges[self.latest + 1] - self.edges[self.latest]) or 1.0

    def ages(self, times: Array) -> Array:
        """How many stages before the end of the log these times lie."""
        return (self.period.last - times) / self.length

    @cached_property
    def counts(self) -> Array:
        """Stages x items."""
        log, returning = self.log, self.log.returns.rows
        job = f"Counting {log.n_items:,} items in {len(self):,} stages"
        check_memory(32 * len(self) * log.n_items, job, "Lower n_stages, or raise min_count.")
        stages = stage_of(self.times, self.edges)
        cells = stages.astype(np.int64) * log.n_items + log.items
        is_again = stage_of(self.previous_times, self.edges) == stages[returning]
        counts = np.bincount(cells, minlength=len(self) * log.n_items)
        np.subtract.at(counts, cells[returning[is_again]], 1)
        return counts.reshape(len(self), log.n_items)

    @cached_property
    def popularity(self) -> Array:
        """The counts over their stage's largest. Not smoothed: an absent item has exactly 0."""
        return over_largest(self.counts)

    @property
    def shares(self) -> Array:
        """The counts over their stage's sum."""
        totals = np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return np.divide(self.counts, totals, dtype=np.float32)

    def counts_in(self, stage: int) -> Array:
        """One row of `counts`, at the cost of that row alone."""
        if "counts" in vars(self):
            return self.counts[stage]
        if stage not in self._counted:
            start = self.edges[stage] if stage > 0 else -np.inf
            end = self.edges[stage + 1] if stage < self.latest else np.inf
            self._counted[stage] = self.counts_between(start, end)
        return self._counted[stage]

    def counts_between(self, start: float, end: float) -> Array:
        """Each item's users from `start` up to, but not including, `end`."""
        log, returning = self.log, self.log.returns.rows
        if self.times.dtype.kind == "i":  # comparing with a float would convert every time
            start, end = (bound if np.isinf(bound) else math.ceil(bound) for bound in (start, end))
        is_inside = self.times >= start if start > -np.inf else np.ones(len(log), bool)
        if end < np.inf:
            is_inside &= self.times < end
        is_inside[returning[self.previous_times >= start]] = False
        return np.bincount(log.items[is_inside], minlength=log.n_items)

    @cached_property
    def latest_shares(self) -> Array:
        """Each item's users in the latest stage over all users in it."""
        users = np.bincount(self.log.users[stage_of(self.times, self.edges) == self.latest])
        return self.counts_in(self.latest) / np.count_nonzero(users)

    def decayed(self, half_life: float) -> Array:
        """Each item's users, whose weight halves every `half_life` stages since they had it."""
        if half_life not in self._decayed:
            self._decayed[half_life] = self._decayed_from(0, half_life)
        return np.maximum(self._decayed[half_life], 0)

    def _decayed_from(self, first_row: int, half_life: float) -> Array:
        """What the rows from this one on add. A repeat takes the place of its pair's last row."""
        weights = np.exp2(self.ages(self.times[first_row:]) / -half_life)
        returning = self.log.returns.rows
        is_later = returning >= first_row
        replaced = np.exp2(self.ages(self.previous_times[is_later]) / -half_life)
        weights[returning[is_later] - first_row] -= replaced
        return np.bincount(self.log.items[first_row:], weights, self.log.n_items)

    @cached_property
    def births(self) -> Array:
        """The time of each item's first row; infinite if it has none."""
        births = np.full(self.log.n_items, np.inf)
        np.minimum.at(births, self.log.items, self.times.astype(float))
        return births


def over_largest(values: Array) -> Array:
    """Scale each row to a maximum of 1. A row of zeros stays so."""
    largest = values.max(axis=-1, keepdims=True)
    return values / np.where(largest > 0, largest, 1)


def stage_popularity(data: Data, n_stages: int | None = None) -> pd.DataFrame:
    """Items x stages, numbered from 1: an item's count over the stage's largest count."""
    stages = Stages.of(read_interactions(data), n_stages)
    return pd.DataFrame(
        stages.popularity.T,
        index=stages.log.item_ids.rename("item"),
        columns=pd.RangeIndex(1, len(stages) + 1, name="stage"),
    )
